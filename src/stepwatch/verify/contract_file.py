"""`stepwatch.toml`: reading it, and writing a first one."""

import json
import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from stepwatch.model.contract import FILE, Check, Origin, free_name
from stepwatch.model.text import one_line
from stepwatch.store.toml_file import Table, TomlFile

PROFILES = ("guarded", "strict", "stepwise", "research", "observe")
TOP_KEYS = ("check", "fresh", "wrap", "hidden", "protect", "profile")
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
    "hidden",
)
_USUAL = Check("", "")


@dataclass(frozen=True)
class Written:
    checks: tuple[Check, ...] = ()
    hidden: dict[str, Path] = field(default_factory=dict)
    """By the name of the check that runs them; under "", for the first that runs tests."""
    fresh: bool = False
    wrap: str = ""
    protect: tuple[str, ...] = ()
    profile: str = ""


def parse(data: bytes, root: Path) -> Written:
    top = TomlFile.parse(FILE, data).top(TOP_KEYS)
    fresh, wrap = top.flag("fresh"), _wrap(top, "")
    checks, hidden = list[Check](), {"": folder} if (folder := _hidden(top, root)) else {}
    for table in top.tables("check", CHECK_KEYS):
        run, name = table.text("run"), one_line(table.text("name"), 60)
        if not run.strip():
            raise table.error("run", "this [[check]] has no command", 'add: run = "make test"')
        if name and any(check.name == name for check in checks):
            raise table.error("name", f'two checks are named "{name}"', "rename one of them")
        timeout = table.duration("timeout", _USUAL.timeout, bare=True)
        if timeout <= 0:
            raise table.error("timeout", '"timeout" cannot be 0', 'give a time, such as "10m"')
        check = Check(
            name or free_name("check", tuple(checks)),
            run,
            timeout,
            table.number("weight", _USUAL.weight),
            Origin.FILE,
            table.text("setup"),
            table.text("junit"),
            table.flag("fresh", fresh),
            _wrap(table, wrap),
            done=table.flag("done"),
        )
        checks.append(check)
        hidden |= {check.name: folder} if (folder := _hidden(table, root)) else {}
    return Written(
        tuple(checks), hidden, fresh, wrap, top.texts("protect"), top.choice("profile", PROFILES)
    )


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


def first_text(checks: tuple[Check, ...]) -> str:
    lines = ['# What "done" means here. stepwatch runs these on a clean copy, in this order.']
    for check in checks or (Check("tests", "make test"),):
        block = ["[[check]]", f"name = {_quoted(check.name)}", f"run = {_quoted(check.run)}"]
        block += ['timeout = "10m"', "weight = 1", *(["done = true"] * check.done)]
        lines += ["", *(line if checks else f"# {line}" for line in block)]
    return "\n".join([*lines, ""])
