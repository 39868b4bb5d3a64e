"""Finds a secret where code uses it: compares it, types it into a form or inserts it in a table."""

import re
from collections.abc import Iterator

from stepwatch.sharing.redaction.hits import Hit
from stepwatch.sharing.redaction.literals import LiteralRole, judge_literal
from stepwatch.sharing.redaction.names import SecretName, kind_of_name
from stepwatch.sharing.redaction.scan import NEXT_LINE, ScannedText, ValueSpan
from stepwatch.sharing.redaction.values import words_of

_LITERAL_NEXT = r"(?=[bru]?[\"'`])"
_COMPARED = re.compile(
    rf"(?:[\"'][\])]|\(\))?(?: ?[=!]==? ?|\.(?:equals|Equals|eql\?)\(){_LITERAL_NEXT}"
)
_COMPARED_BEFORE = re.compile(r"([\"'])([^\"'\s\\]{4,150})\1(?: ?[=!]==? ?|\.equals\()[\w.$]*\Z")
_TYPE_OF = re.compile(r"typeof[ (][\w.?]*\Z")
_TYPED = re.compile(
    r"(?:[^\n;(),]{0,40}?(?:, ?\{[^{}\n]{0,60}\})?\){0,3}"
    rf"{NEXT_LINE}?(?:\.(?:clear|first|last|click)(?:\(\))?{NEXT_LINE}?){{0,2}}"
    r"\.(?i:fill|type|send_?keys|set_?value|type_?text|press_?sequentially)(?:Async)?\("
    rf"|[\"'], with: ){NEXT_LINE}?{_LITERAL_NEXT}"
)
_INSERT = re.compile(r"into\s[^();]{1,200}+\(([^();]{1,4000}+)\)[^();]{0,40}?values")
_ROW_START = re.compile(rf"[ \t,]*+{NEXT_LINE}{{0,3}}[\s,]*+\(")
_ROW_PART = re.compile(r"'(?P<text>(?:[^'\n]|'')*+)'|\"(?P<other>[^\"\n]*+)\"|[(),;]")
MAX_ROW_LENGTH = 20_000


def find_in_use(scan: ScannedText, name: SecretName) -> Iterator[Hit | None]:
    """Yields the literal that a name is compared with, or that is typed into its field."""
    if not _TYPE_OF.search(name.before[-60:]):
        yield from _find_compared(scan, name)
    typed = _value_after(_TYPED, scan, name)
    if typed:
        if "password" in words_of(name.text):  # Such as `passwordInput`.
            name = name._replace(kind="password")
        yield judge_literal(scan, name, typed, LiteralRole.VALUE)


def _find_compared(scan: ScannedText, name: SecretName) -> Iterator[Hit | None]:
    """Yields the literal that a name is compared with, on either side of it."""
    later = _value_after(_COMPARED, scan, name)
    if later:
        role = LiteralRole.VALUE if name.kind == "password" else LiteralRole.NEARBY
        yield judge_literal(scan, name, later, role)
    if scan.text[name.end : name.end + 1] in (".", "[", "("):
        return  # Only a part of it is compared.
    earlier = _COMPARED_BEFORE.search(name.before)
    if earlier:
        start, end = (name.start - len(name.before) + at for at in earlier.span(2))
        yield judge_literal(scan, name, ValueSpan(start, end, quoted=True), LiteralRole.NEARBY)


def _value_after(lead: re.Pattern[str], scan: ScannedText, name: SecretName) -> ValueSpan | None:
    """Returns the value that follows a name and a match of `lead`."""
    match = lead.match(scan.text, name.end)
    return scan.value_at(match.end()) if match else None


def find_inserted(scan: ScannedText) -> Iterator[Hit | None]:
    """Yields what SQL's `INSERT` puts into the columns that have a secret's name."""
    if "values" not in scan.lower:
        return
    for insert in _INSERT.finditer(scan.lower):
        names = {}
        for place, column in enumerate(scan.text[slice(*insert.span(1))].split(",")):
            words = re.findall(r"\w+", column)
            kind = kind_of_name(words[-1]) if words else None
            if kind:
                names[place] = SecretName(words[-1], kind, *insert.span(1), before="")
        if not names:
            continue
        for place, value, role in _cells(scan.text, insert.end()):
            if place in names:
                yield judge_literal(scan, names[place], value, role)


def _cells(text: str, at: int) -> Iterator[tuple[int, ValueSpan, LiteralRole]]:
    """Yields the strings in the rows that start here, each with the number of its column."""
    while row := _ROW_START.match(text, at):
        place, depth = 0, 1
        for part in _ROW_PART.finditer(text, row.end(), row.end() + MAX_ROW_LENGTH):
            if part.lastgroup:
                role = LiteralRole.VALUE if depth == 1 else LiteralRole.NEARBY
                yield place, ValueSpan(*part.span(part.lastgroup), quoted=True), role
            elif part[0] == "," and depth == 1:
                place += 1
            depth += {"(": 1, ")": -1}.get(part[0], 0)
            at = part.end()
            if depth == 0 or part[0] == ";":
                break
        if depth:
            return
