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
_BREAKPOINT_KINDS = ("step", "path", "command")
_BRACKETS = re.compile(r"\\.|\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]])*\]")
_BACKSLASH_AS_SLASH = re.compile(r"\\[\w*]*(?:\\|\w)|\\\*\*|\\$")
_MISPLACED_STARS = re.compile(r"\*{3}|\*\*[^/*]|[^/*]\*\*")
_T = TypeVar("_T")


def checked_glob(glob: str) -> str:
    """Gives a path's pattern as `.gitignore` would take it, or raises if it is mistyped.

    Git lets a wrong pattern match nothing, which here would leave files unprotected.
    """
    pattern = glob[1:] if glob.startswith("./") else glob
    if hint := _hint_for_mistake(glob, pattern):
        raise StepwatchError(f'"{one_line(glob, 60)}" is not a valid pattern', hint)
    if pattern.startswith("#"):  # It would be a comment.
        return f"\\{pattern}"
    return pattern


def _hint_for_mistake(glob: str, pattern: str) -> str:
    """Says how to mend a pattern, which was typed as `glob`. Empty if it is right."""
    outside_brackets = _BRACKETS.sub("", pattern)
    ranges = (found for part in _BRACKETS.findall(glob) for found in re.findall(r"(\w)-(\w)", part))
    if not glob.strip() or "\n" in glob or "\0" in glob:
        return 'name a file or a folder, such as "tests/**"'
    if "[" in outside_brackets:
        return "close the [, or write \\[ for the sign itself"
    if any(low > high for low, high in ranges):
        return "a range runs upwards, as in [a-z]"
    if re.search(r"\{[^}]*,[^}]*\}", outside_brackets):
        return "braces are not expanded: list each pattern by itself"
    if _BACKSLASH_AS_SLASH.search(glob):
        with_slashes = glob.replace("\\", "/")
        return f'did you mean "{with_slashes}"?'
    if ".." in glob.split("/") or glob.startswith("~"):
        return "patterns start at the project's root, and stay inside it"
    if _MISPLACED_STARS.search(outside_brackets):
        mended = re.sub(r"\*{3,}", "**", glob)
        mended = re.sub(r"(?<=[^/*])\*\*", "/**", mended)
        mended = re.sub(r"\*\*(?=[^/])", "**/*", mended)
        return f'did you mean "{mended}"?'
    return ""


def parse_breakpoint(text: str) -> Breakpoint:
    """Reads `step:12` or just `12`, `path:GLOB`, or `command:GLOB`."""
    kind, colon, value = text.partition(":")
    if not colon:
        kind, value = "step", text
    kind, value = kind.strip().lower(), value.strip()
    if kind == "step" and value.isascii() and value.isdigit() and 0 < int(value[:12]) < 10**9:
        return Breakpoint(step=int(value))
    if kind == "path":
        return Breakpoint(Pattern(path=checked_glob(value)))
    if kind == "command" and value:
        return Breakpoint(Pattern(command=value))
    hint = "write step:12, path:GLOB or command:GLOB"
    near = get_close_matches(kind, _BREAKPOINT_KINDS, 1)
    if near and near[0] != kind:
        hint = f'did you mean "{near[0]}"?'
    raise StepwatchError(f'"{one_line(text, 60)}" is not a breakpoint', hint)


def globs(table: Table, key: str) -> tuple[str, ...]:
    return _each(table, key, checked_glob)


def breakpoints(top: Table) -> tuple[Breakpoint, ...]:
    return _each(top, "breakpoints", parse_breakpoint)


def _each(table: Table, key: str, parse: Callable[[str], _T]) -> tuple[_T, ...]:
    """Parses each text of a list. An error names the line of the text that is at fault."""
    found = []
    for text in table.texts(key):
        try:
            found.append(parse(text))
        except StepwatchError as error:
            raise table.error(key, error.message, error.hint, text) from None
    return tuple(found)


def limits(top: Table) -> RunLimits:
    table = top.table("limits", LIMIT_KEYS)
    minutes = table.number("minutes", 0) if "minutes" in table.data else None
    return RunLimits(
        table.whole("unverified"), table.whole("steps"), minutes, table.whole("tokens")
    )


def gates(top: Table) -> tuple[GateRule, ...]:
    return tuple(_gate(table, n) for n, table in enumerate(top.tables("gate", GATE_KEYS), 1))


def _pattern(table: Table) -> Pattern:
    """Reads which calls a gate is about."""
    path = table.text("path")
    if path and not path.startswith("~/"):
        path = globs(table, "path")[0]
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
    return pattern


def _gate(table: Table, number: int) -> GateRule:
    pattern = _pattern(table)
    script = table.text("script").strip()
    then = table.choice("then", list(Decision))
    if not script and pattern == Pattern():
        hint = "give it a path, a command, matches, a tool or a script"
        raise table.error("then", "this [[gate]] would match every call", hint)
    if script and then:
        raise table.error("then", "a gate with a script decides by that", 'leave out "then"')
    timeout = table.duration("timeout", GateRule("").timeout, bare=True)
    if timeout <= 0:
        raise table.error("timeout", '"timeout" cannot be 0', 'give a time, such as "10s"')
    names = table.text("name"), pattern.command, pattern.path, script, f"gate {number}"
    name = next(one_line(name, 40) for name in names if name.strip())
    return GateRule(name, pattern, Decision(then or "ask"), table.text("reason"), script, timeout)
