"""The part of `stepwatch.toml` that says when to hold: limits, gates and breakpoints."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from typing import TypeVar

from stepwatch.errors import StepwatchError
from stepwatch.model.calls import Action
from stepwatch.model.policy import Breakpoint, Decision, GateRule, Pattern, RunLimits
from stepwatch.model.text import one_line
from stepwatch.store.toml_file import Table

LIMIT_KEYS = ("unverified", "steps", "minutes", "tokens")
GATE_KEYS = ("name", "path", "command", "matches", "tool", "then", "reason", "script", "timeout")
_BREAKS = ("step", "path", "command")
_BRACKETS = re.compile(r"\\.|\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]])*\]")
_T = TypeVar("_T")


def checked_glob(glob: str) -> str:
    """For a path, as in `.gitignore`, where a pattern that is wrong just matches nothing."""
    mended = glob[1:] if glob.startswith("./") else glob
    bare, hint = _BRACKETS.sub("", mended), ""
    if not glob.strip() or "\n" in glob or "\0" in glob:
        hint = 'name a file or a folder, such as "tests/**"'
    elif "[" in bare:
        hint = "close the [, or write \\[ for the sign itself"
    elif any(
        low > high for one in _BRACKETS.findall(glob) for low, high in re.findall(r"(\w)-(\w)", one)
    ):
        hint = "a range runs upwards, as in [a-z]"
    elif re.search(r"\{[^}]*,[^}]*\}", bare):
        hint = "braces are not expanded: list each pattern by itself"
    elif re.search(r"\\[\w*]*(?:\\|\w)|\\\*\*|\\$", glob):
        hint = f'did you mean "{glob.replace(chr(92), "/")}"?'
    elif ".." in glob.split("/") or glob.startswith("~"):
        hint = "patterns start at the project's root, and stay inside it"
    elif re.search(r"\*{3}|\*\*[^/*]|[^/*]\*\*", bare):
        near = re.sub(r"\*{3,}", "**", glob)
        near = re.sub(r"\*\*(?=[^/])", "**/*", re.sub(r"(?<=[^/*])\*\*", "/**", near))
        hint = f'did you mean "{near}"?'
    if hint:
        raise StepwatchError(f'"{one_line(glob, 60)}" is not a valid pattern', hint)
    return f"\\{mended}" if mended.startswith("#") else mended


def parse_breakpoint(text: str) -> Breakpoint:
    """`step:12` or just `12`, `path:GLOB`, or `command:GLOB`."""
    kind, has_kind, value = (part.strip() for part in text.partition(":"))
    kind, value = (kind.lower(), value) if has_kind else ("step", kind)
    if kind == "step" and value.isascii() and value.isdigit() and 0 < int(value[:12]) < 10**9:
        return Breakpoint(step=int(value))
    if kind == "path":
        return Breakpoint(Pattern(path=checked_glob(value)))
    if kind == "command" and value:
        return Breakpoint(Pattern(command=value))
    near = get_close_matches(kind, _BREAKS, 1) if kind not in _BREAKS else []
    hint = f'did you mean "{near[0]}"?' if near else "write step:12, path:GLOB or command:GLOB"
    raise StepwatchError(f'"{one_line(text, 60)}" is not a breakpoint', hint)


def globs(table: Table, key: str) -> tuple[str, ...]:
    return _each(table, key, checked_glob)


def breakpoints(top: Table) -> tuple[Breakpoint, ...]:
    return _each(top, "breakpoints", parse_breakpoint)


def _each(table: Table, key: str, parse: Callable[[str], _T]) -> tuple[_T, ...]:
    """An error names the line of the text that is at fault."""
    found = []
    for text in table.texts(key):
        try:
            found.append(parse(text))
        except StepwatchError as error:
            raise table.error(key, error.message, error.hint, text) from None
    return tuple(found)


def bounds(top: Table) -> RunLimits:
    table = top.table("limits", LIMIT_KEYS)
    minutes = table.number("minutes", 0) if "minutes" in table.data else None
    return RunLimits(
        table.whole("unverified"), table.whole("steps"), minutes, table.whole("tokens")
    )


def gates(top: Table) -> tuple[GateRule, ...]:
    return tuple(_gate(table, n) for n, table in enumerate(top.tables("gate", GATE_KEYS), 1))


def _gate(table: Table, number: int) -> GateRule:
    path = table.text("path")
    path = path if not path or path.startswith("~/") else globs(table, "path")[0]
    pattern = Pattern(path, table.text("command"), table.text("matches"), table.text("tool"))
    try:
        re.compile(pattern.matches)
    except (re.error, RecursionError, OverflowError) as error:
        problem = f'"matches" is not a valid regular expression: {error}'
        raise table.error("matches", problem, "single quotes keep a backslash as it is") from None
    if re.search(r" (?:\|\|?|&&) |; ", pattern.command):
        problem = '"command" is matched with each command of a line by itself'
        raise table.error("command", problem, 'use "matches" for a whole line')
    near = get_close_matches(pattern.tool, list(Action), 1, 0.8)
    if near and pattern.tool.isalpha() and pattern.tool.islower() and pattern.tool != near[0]:
        raise table.error("tool", f'unknown tool "{pattern.tool}"', f'did you mean "{near[0]}"?')
    script, then = table.text("script").strip(), table.choice("then", list(Decision))
    if not script and pattern == Pattern():
        hint = "give it a path, a command, matches, a tool or a script"
        raise table.error("then", "this [[gate]] would match every call", hint)
    if script and then:
        raise table.error("then", "a gate with a script decides by that", 'leave out "then"')
    timeout = table.duration("timeout", GateRule("").timeout, bare=True)
    if timeout <= 0:
        raise table.error("timeout", '"timeout" cannot be 0', 'give a time, such as "10s"')
    name = (
        one_line(table.text("name"), 40)
        or one_line(pattern.command or path or script, 40)
        or f"gate {number}"
    )
    return GateRule(name, pattern, Decision(then or "ask"), table.text("reason"), script, timeout)
