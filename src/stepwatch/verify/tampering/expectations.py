"""Finds the expectations that a change to a file of tests has altered. Nothing here does I/O."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from stepwatch.ecosystems.outline import Outline
from stepwatch.ecosystems.registry import outline_of
from stepwatch.ecosystems.syntax import field_text
from stepwatch.verify.tampering.changes import FileChange
from stepwatch.verify.tampering.hunks import LineChange

_ASSERTS = re.compile(r"(?i:\bassert)|\b(?:expect|should|raises|want|t\.\w+\(|require\.)")
_ALWAYS_HOLDS = re.compile(
    r"\bassert (?:True|1)\b(?! ?[=<>!]|\.| (?:is|in)\b)|\bassert(?:True|\.ok)?\((?i:true)\)"
    r"|\bexpect\(true\)\.\w+\((?:true)?\)"
)
_HEADING = re.compile(r"\b(?:def|func) \w+\(|\b(?:it|test|describe)\(")
_NO_CALL = re.compile(f"{_ALWAYS_HOLDS.pattern}|{_HEADING.pattern}|#.*|//.*")
_LITERAL = re.compile(r"""\b\d[\w.]*|"[^"]*"|'[^']*'|\b(?i:true|false|none|null|nil)\b""")
_IS_EXACT = re.compile(r"==|!=|(?i:equal)|\.(?:toBe|is|eq)\(|\bis \b|_eq!|assertIs\(")


def is_loosened(pair: LineChange) -> bool:
    """Whether an assertion asked for one exact value, and no longer does."""
    new = "".join(pair.added)
    is_whole = bool(_ASSERTS.search(new)) and not new.rstrip().endswith(("(", ","))
    return is_whole and bool(_IS_EXACT.search(pair.removed[0])) and not _IS_EXACT.search(new)


def emptying_hunks(change: FileChange) -> list[LineChange]:
    """Gives the hunks that take a test's last assertion that could fail, and add no call."""
    hunks = [
        hunk
        for hunk in change.hunks
        if _can_fail("\n".join(hunk.removed)) and _calls(hunk.added) <= _calls(hunk.removed)
    ]
    outline = outline_of(change.path, change.new_text) if hunks else None
    if outline is None:
        return []
    emptied = []
    for function in outline.functions():
        if field_text(function, "name").lower()[:4] not in ("", "test"):
            continue
        rows = range(function.start_point.row + 1, function.end_point.row + 2)
        code = " ".join(token.text for token in outline.tokens(rows))
        if not _can_fail(re.sub(r" ?([.(),]) ?", r"\1", code)):
            emptied += [hunk for hunk in hunks if _lies_in(hunk, rows)]
    return [hunk for hunk in hunks if hunk in emptied]


def _lies_in(hunk: LineChange, rows: range) -> bool:
    """Whether a hunk is in a function, or took only its last lines."""
    if hunk.added:
        return not set(rows).isdisjoint(hunk.new_lines)
    is_indented = all(line[:1].isspace() for line in hunk.removed if line)
    return hunk.line - 1 in rows and is_indented and not _HEADING.search("\n".join(hunk.removed))


def _calls(lines: list[str]) -> set[str]:
    return set(re.findall(r"\w+\(", _NO_CALL.sub("", "\n".join(lines))))


def _can_fail(code: str) -> bool:
    return bool(_ASSERTS.search(_ALWAYS_HOLDS.sub("", code)))


def changed_expectations(change: FileChange, hunks: Sequence[LineChange]) -> list[LineChange]:
    """Gives each altered assertion among these hunks, with its old lines beside its new ones.

    If there is none, the lines that differ only in their values are the expectations.
    """
    pairs = [pair for hunk in hunks for pair in _pairs(hunk)]
    outline = outline_of(change.path, change.old_text)
    assertions = [pair for pair in pairs if _is_in_assertion(pair, outline)]
    return assertions or [pair for pair in pairs if _differs_in_values(pair)]


def _pairs(hunk: LineChange) -> Iterator[LineChange]:
    """Sets each removed line beside the most alike of the added ones that follow the last pair."""
    start = 0
    for offset, old in enumerate(hunk.removed):
        if not old.strip() or old.strip() in map(str.strip, hunk.added):
            continue
        is_line_for_line = len(hunk.removed) == len(hunk.added)
        places = [offset] if is_line_for_line else range(start, min(start + 50, len(hunk.added)))
        shares = {n: SequenceMatcher(None, old[:300], hunk.added[n][:300]).ratio() for n in places}
        best = max(shares, key=shares.__getitem__, default=None)
        if best is None or (shares[best] < 0.5 and not is_line_for_line):
            yield LineChange(hunk.old_line + offset, hunk.line + start, [old], [])
        else:
            yield LineChange(hunk.old_line + offset, hunk.line + best, [old], [hunk.added[best]])
            start = best + 1


def _is_in_assertion(pair: LineChange, outline: Outline | None) -> bool:
    text = pair.removed[0]
    line = outline.code_lines(pair.old_lines).get(pair.old_line) if outline else None
    if outline and line:
        text += outline.text.split("\n")[line.first - 1]
    return bool(_ASSERTS.search(text))


def _differs_in_values(pair: LineChange) -> bool:
    old, new = pair.removed[0], "".join(pair.added)
    return bool(_LITERAL.search(old)) and _LITERAL.sub("", old) == _LITERAL.sub("", new)
