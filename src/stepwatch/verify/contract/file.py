"""`stepwatch.toml`: reading it, and writing a first one."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from stepwatch.model.contract import CONTRACT_FILE, Check, CheckOrigin, Stage, When, free_name
from stepwatch.model.policy import PROFILES, Breakpoint, GateRule, RunLimits
from stepwatch.model.text import MAX_TEXT_LENGTH, one_line
from stepwatch.store.toml_file import MAX_TABLES, Table, TomlFile
from stepwatch.verify.contract import policy

TOP_KEYS = (
    "check",
    "fresh",
    "wrap",
    "guard",
    "hidden",
    "when",
    "protect",
    "profile",
    "limits",
    "gate",
    "breakpoints",
    "stage",
    "require_proof",
)
STAGE_KEYS = ("name", "prompt", "check", "sign_off", "retries", "roll_back")
CHECK_KEYS = (
    "name",
    "run",
    "timeout",
    "weight",
    "setup",
    "done",
    "junit",
    "coverage",
    "fresh",
    "wrap",
    "guard",
    "hidden",
)
_MAX_RETRIES = 100


@dataclass(frozen=True)
class ContractFile:
    """What a `stepwatch.toml` says."""

    checks: tuple[Check, ...] = ()
    hidden: dict[str, Path] = field(default_factory=dict)
    """By the name of the check that runs them; under "", for the first that runs tests."""
    fresh: bool = False
    wrap: str = ""
    protect: tuple[str, ...] = ()
    profile: str = ""
    when: When | None = None
    limits: RunLimits = field(default_factory=RunLimits)
    gates: tuple[GateRule, ...] = ()
    breakpoints: tuple[Breakpoint, ...] = ()
    stages: tuple[Stage, ...] = ()
    guard: bool = True
    require_proof: bool = False


def parse(data: bytes, root: Path) -> ContractFile:
    """Reads a project's `stepwatch.toml`. An error names the line that is at fault."""
    top = TomlFile.parse(CONTRACT_FILE, data).top(TOP_KEYS)
    defaults = Check(
        "", "", fresh=top.flag("fresh"), wrap=_wrap(top, ""), guard=top.flag("guard", True)
    )
    checks: list[Check] = []
    hidden = {"": _hidden_folder(top, root)}
    for table in top.tables("check", CHECK_KEYS):
        check = _check(table, "check", checks, defaults)
        checks.append(check)
        hidden[check.name] = _hidden_folder(table, root)
    stages: list[Stage] = []
    checks_so_far = list(checks)
    for number, table in enumerate(top.tables("stage", STAGE_KEYS), 1):
        stages.append(_stage(table, number, checks_so_far, defaults))
        checks_so_far += stages[-1].checks
    when = top.choice("when", list(When))
    return ContractFile(
        checks=tuple(checks),
        hidden={name: folder for name, folder in hidden.items() if folder},
        fresh=defaults.fresh,
        wrap=defaults.wrap,
        guard=defaults.guard,
        protect=policy.globs(top, "protect"),
        profile=top.choice("profile", list(PROFILES)),
        when=When(when) if when else None,
        limits=policy.limits(top),
        gates=policy.gates(top),
        breakpoints=policy.breakpoints(top),
        stages=tuple(stages),
        require_proof=top.flag("require_proof"),
    )


def _check(table: Table, default_name: str, others: list[Check], defaults: Check) -> Check:
    """Reads one check, and gives it a name that none of the others has."""
    run = table.text("run")
    name = one_line(table.text("name"), 60)
    if not run.strip():
        raise table.error("run", f"this {table.title} has no command", 'add: run = "make test"')
    if len(run) > MAX_TEXT_LENGTH:
        raise table.error(
            "run", f"a command is over {MAX_TEXT_LENGTH:,} characters", "put it in a script"
        )
    if len(others) == MAX_TABLES:
        raise table.error("run", f"there are over {MAX_TABLES:,} checks", "keep fewer")
    if name and default_name == "check" and any(check.name == name for check in others):
        raise table.error("name", f'two checks are named "{name}"', "rename one of them")
    timeout = table.duration("timeout", defaults.timeout, bare=True)
    if timeout <= 0:
        raise table.error("timeout", '"timeout" cannot be 0', 'give a time, such as "10m"')
    return Check(
        free_name(name or default_name, tuple(others)),
        run,
        timeout,
        table.number("weight", defaults.weight),
        CheckOrigin.FILE,
        setup=table.text("setup"),
        junit=table.text("junit"),
        coverage=table.text("coverage"),
        fresh=table.flag("fresh", defaults.fresh),
        wrap=_wrap(table, defaults.wrap),
        done=table.flag("done"),
        guard=table.flag("guard", defaults.guard),
    )


def _stage(table: Table, number: int, others: list[Check], defaults: Check) -> Stage:
    """Reads one stage, whose checks get names that none of the others has."""
    name = one_line(table.text("name"), 40) or f"stage {number}"
    prompt = table.text("prompt").strip()
    if not prompt:
        raise table.error("prompt", "this [[stage]] has no prompt", 'add: prompt = "What to do."')
    checks: list[Check] = []
    for one in table.tables("check", [key for key in CHECK_KEYS if key not in ("done", "hidden")]):
        check = _check(one, name, others + checks, defaults)
        checks.append(replace(check, origin=CheckOrigin.STAGE, done=True))
    sign_off = table.flag("sign_off")
    retries = table.whole("retries")
    if not (checks or sign_off):
        hint = "give it a [[stage.check]], or sign_off = true"
        raise table.error("prompt", "nothing could tell that this [[stage]] is done", hint)
    stage = Stage(name, prompt, tuple(checks), sign_off, roll_back=table.flag("roll_back"))
    if retries is None:
        return stage
    return replace(stage, retries=min(retries, _MAX_RETRIES))


def _wrap(table: Table, default: str) -> str:
    """Reads `wrap`, which is a command line or a list of its words."""
    if isinstance(table.data.get("wrap"), list):
        return shlex.join(table.texts("wrap"))
    return table.text("wrap", default).strip()


def _hidden_folder(table: Table, root: Path) -> Path | None:
    """Reads where the hidden tests are, which must be out of the agent's sight."""
    name = table.text("hidden")
    if not name:
        return None
    folder = Path(os.path.realpath(root / os.path.expanduser(name)))
    hint = "name a folder of tests outside the project; a relative path starts at the project"
    if folder.is_relative_to(root) or root.is_relative_to(folder):
        problem = f"the hidden tests at {folder} overlap the project, where the agent sees them"
        raise table.error("hidden", problem, hint)
    if not (folder.is_dir() and any(folder.iterdir())):
        raise table.error("hidden", f"there is no folder with hidden tests at {folder}", hint)
    return folder


def first_file_text(checks: tuple[Check, ...], profile: str, left_out: Sequence[Check] = ()) -> str:
    """Gives the text that `init` writes. Checks that are left out, or an example, are comments."""
    lines = [f"# This profile {PROFILES[profile].summary}.", f'profile = "{profile}"', ""]
    lines.append('# What "done" means here. stepwatch runs these on a clean copy, in this order.')
    for check in checks:
        lines += ["", *_check_lines(check)]
    if not checks:
        lines += ["", *(f"# {line}" for line in _check_lines(Check("tests", "make test")))]
    if left_out:
        lines += ["", "# The project also declares these. Take the # away to choose one."]
    for check in left_out:
        lines += ["", *(f"# {line}" for line in _check_lines(check))]
    return "\n".join([*lines, ""])


def _check_lines(check: Check) -> list[str]:
    import tomlkit  # Slow to load, and only `init` writes.

    table = {"name": check.name, "run": check.run, "timeout": "10m", "weight": 1}
    if check.done:
        table["done"] = True
    return tomlkit.dumps({"check": [table]}).removesuffix("\n").split("\n")
