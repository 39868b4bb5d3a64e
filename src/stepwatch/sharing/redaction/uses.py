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
_ROW_LONGEST = 20_000


def find_in_use(scan: ScannedText, name: SecretName) -> Iterator[Hit | None]:
    """Yields the literal that a name is compared with, or that is typed into its field."""
    if not _TYPE_OF.search(name.before[-60:]):
        role = LiteralRole.VALUE if name.kind == "password" else LiteralRole.NEARBY
        compared = _COMPARED.match(scan.text, name.end)
        if compared and (value := scan.value_at(compared.end())):
            yield judge_literal(scan, name, value, role)
        is_whole = scan.text[name.end : name.end + 1] not in (".", "[", "(")
        if is_whole and (earlier := _COMPARED_BEFORE.search(name.before)):
            start, end = (name.start - len(name.before) + at for at in earlier.span(2))
            yield judge_literal(scan, name, ValueSpan(start, end, quoted=True), LiteralRole.NEARBY)
    typed = _TYPED.match(scan.text, name.end)
    if typed and (value := scan.value_at(typed.end())):
        if "password" in words_of(name.text):  # Such as `passwordInput`.
            name = name._replace(kind="password")
        yield judge_literal(scan, name, value, LiteralRole.VALUE)


def find_inserted(scan: ScannedText) -> Iterator[Hit | None]:
    """Yields what SQL's `INSERT` puts into the columns that have a secret's name."""
    if "values" not in scan.lower:
        return
    for insert in _INSERT.finditer(scan.lower):
        names = {}
        for place, column in enumerate(scan.text[slice(*insert.span(1))].split(",")):
            words = re.findall(r"\w+", column)
            if words and (kind := kind_of_name(words[-1])):
                names[place] = SecretName(words[-1], kind, *insert.span(1), before="")
        for place, value, role in _cells(scan.text, insert.end()) if names else ():
            if place in names:
                yield judge_literal(scan, names[place], value, role)


def _cells(text: str, at: int) -> Iterator[tuple[int, ValueSpan, LiteralRole]]:
    """Yields the strings in the rows that start here, each with the number of its column."""
    while row := _ROW_START.match(text, at):
        place, depth = 0, 1
        for part in _ROW_PART.finditer(text, row.end(), row.end() + _ROW_LONGEST):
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
