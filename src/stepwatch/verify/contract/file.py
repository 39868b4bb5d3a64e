"""`stepwatch.toml`: reading it, and writing a first one."""

import json
import os
import shlex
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
    "fresh",
    "wrap",
    "guard",
    "hidden",
)


@dataclass(frozen=True)
class ContractFile:
    checks: tuple[Check, ...] = ()
    hidden: dict[str, Path] = field(default_factory=dict)
    """By the name of the check that runs them; under "", for the first that runs tests."""
    fresh: bool = False
    wrap: str = ""
    protect: tuple[str, ...] = ()
    profile: str = ""
    when: When | None = None
    bounds: RunLimits = field(default_factory=RunLimits)
    gates: tuple[GateRule, ...] = ()
    breakpoints: tuple[Breakpoint, ...] = ()
    stages: tuple[Stage, ...] = ()
    guard: bool = True


def parse(data: bytes, root: Path) -> ContractFile:
    top = TomlFile.parse(CONTRACT_FILE, data).top(TOP_KEYS)
    usual = Check(
        "", "", fresh=top.flag("fresh"), wrap=_wrap(top, ""), guard=top.flag("guard", True)
    )
    checks, hidden = list[Check](), {"": folder} if (folder := _hidden(top, root)) else {}
    for table in top.tables("check", CHECK_KEYS):
        checks.append(check := _check(table, "check", checks, usual))
        hidden |= {check.name: folder} if (folder := _hidden(table, root)) else {}
    stages, taken = [], list(checks)
    for number, table in enumerate(top.tables("stage", STAGE_KEYS), 1):
        stages.append(_stage(table, number, taken, usual))
    when = top.choice("when", list(When))
    return ContractFile(
        tuple(checks),
        hidden,
        usual.fresh,
        usual.wrap,
        policy.globs(top, "protect"),
        top.choice("profile", list(PROFILES)),
        When(when) if when else None,
        policy.bounds(top),
        policy.gates(top),
        policy.breakpoints(top),
        tuple(stages),
        usual.guard,
    )


def _check(table: Table, stem: str, others: list[Check], usual: Check) -> Check:
    run, name = table.text("run"), one_line(table.text("name"), 60)
    if not run.strip():
        raise table.error("run", f"this {table.title} has no command", 'add: run = "make test"')
    if len(run) > MAX_TEXT_LENGTH:
        raise table.error(
            "run", f"a command is over {MAX_TEXT_LENGTH:,} characters", "put it in a script"
        )
    if len(others) == MAX_TABLES:
        raise table.error("run", f"there are over {MAX_TABLES:,} checks", "keep fewer")
    if name and stem == "check" and any(check.name == name for check in others):
        raise table.error("name", f'two checks are named "{name}"', "rename one of them")
    timeout = table.duration("timeout", usual.timeout, bare=True)
    if timeout <= 0:
        raise table.error("timeout", '"timeout" cannot be 0', 'give a time, such as "10m"')
    return Check(
        free_name(name or stem, tuple(others)),
        run,
        timeout,
        table.number("weight", usual.weight),
        CheckOrigin.FILE,
        table.text("setup"),
        table.text("junit"),
        table.flag("fresh", usual.fresh),
        _wrap(table, usual.wrap),
        done=table.flag("done"),
        guard=table.flag("guard", usual.guard),
    )


def _stage(table: Table, number: int, taken: list[Check], usual: Check) -> Stage:
    """Adds its checks to `taken`."""
    name, prompt = one_line(table.text("name"), 40) or f"stage {number}", table.text("prompt")
    if not prompt.strip():
        raise table.error("prompt", "this [[stage]] has no prompt", 'add: prompt = "What to do."')
    first = len(taken)
    for one in table.tables("check", [key for key in CHECK_KEYS if key not in ("done", "hidden")]):
        check = _check(one, name, taken, usual)
        taken.append(replace(check, origin=CheckOrigin.STAGE, done=True))
    sign_off, retries = table.flag("sign_off"), table.whole("retries")
    if not (taken[first:] or sign_off):
        hint = "give it a [[stage.check]], or sign_off = true"
        raise table.error("prompt", "nothing could tell that this [[stage]] is done", hint)
    retries = Stage("", "").retries if retries is None else min(retries, 100)
    checks = tuple(taken[first:])
    return Stage(name, prompt.strip(), checks, sign_off, retries, table.flag("roll_back"))


def _wrap(table: Table, default: str) -> str:
    if isinstance(table.data.get("wrap"), list):
        return shlex.join(table.texts("wrap"))
    return table.text("wrap", default).strip()


def _hidden(table: Table, root: Path) -> Path | None:
    if not (name := table.text("hidden")):
        return None
    folder = Path(os.path.realpath(root / os.path.expanduser(name)))
    hint = "name a folder of tests outside the project; a relative path starts at the project"
    if folder.is_relative_to(root) or root.is_relative_to(folder):
        problem = f"the hidden tests at {folder} overlap the project, where the agent sees them"
        raise table.error("hidden", problem, hint)
    if not (folder.is_dir() and any(folder.iterdir())):
        raise table.error("hidden", f"there is no folder with hidden tests at {folder}", hint)
    return folder


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def first_file_text(checks: tuple[Check, ...], profile: str) -> str:
    lines = [f"# This profile {PROFILES[profile].summary}.", f'profile = "{profile}"', ""]
    lines += ['# What "done" means here. stepwatch runs these on a clean copy, in this order.']
    for check in checks or (Check("tests", "make test"),):
        block = ["[[check]]", f"name = {_quoted(check.name)}", f"run = {_quoted(check.run)}"]
        block += ['timeout = "10m"', "weight = 1", *(["done = true"] * check.done)]
        lines += ["", *(line if checks else f"# {line}" for line in block)]
    return "\n".join([*lines, ""])
