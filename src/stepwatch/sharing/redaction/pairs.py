"""Finds a value that stands apart from its name: in XML, or in a record with `name` and `value`."""

import re
from collections.abc import Iterator

from stepwatch.sharing.redaction.hits import Hit
from stepwatch.sharing.redaction.literals import LiteralRole, judge_literal
from stepwatch.sharing.redaction.names import SecretName, is_plural
from stepwatch.sharing.redaction.scan import (
    NEXT_LINE,
    VALUE_LABEL,
    ScannedText,
    TextKind,
    ValueSpan,
)

_SIGN = r"[\"']?[ \t]{0,20}(?:=>|[=:>])[ \t]{0,20}"
_NAME_LABEL = r"(?i:(?<![a-z])(?:parameter|option|env|variable)?_?(?:name|key|id))"
_AFTER_NAME_LABEL = re.compile(rf"{_NAME_LABEL}{_SIGN}[\"']?[\w.:/-]{{0,80}}\Z")
_AFTER_BRACKET = re.compile(r"<(?:\w{1,20}[:.]){0,5}\Z")
_SAME_RECORD = rf"(?:(?!{_NAME_LABEL}{_SIGN}(?![\s<])|/>|[{{}}]|\n[ \t]*+- )[\s\S])"
_LATER_VALUE = re.compile(
    rf"(?:</\w+>)?{_SAME_RECORD}{{0,200}}?(?:(?<![\w/-]){VALUE_LABEL}{_SIGN}|<string>)"
)
_EARLIER_VALUE = re.compile(
    rf"(?<![\w/-]){VALUE_LABEL}{_SIGN}(?=(?:\"[^\"\n]*+\"|'[^'\n]*+'|[^\s,]++),?\s++[\"']?\Z)"
)
_NESTED_VALUE = re.compile(
    rf":{NEXT_LINE}(?<=[ \t]{{2}})(?:\w{{1,40}}: [^\n]{{1,200}}+{NEXT_LINE}){{0,6}}?{VALUE_LABEL}: "
)
_ELEMENT_TEXT = re.compile(
    r"[^<>\n]{0,100}+(?<!/)>\s{0,80}+(?:<(?i:value|string)>)?(?:<!\[CDATA\[)?"
    r"([^<>\s][^<>\n]{0,2000}?)(?:\]\]>)?\s{0,80}+</"
)
_FIELD_TAG = re.compile(rf"[^\n<>]{{0,100}}?(?:[` ]{VALUE_LABEL}:| content=)(?=\")")
"""A default in the tag of a Go field, or the content of HTML's `meta`."""
_ATTRIBUTE_VALUE = re.compile(rf"(?:\s[^<>]{{0,100}}?)?\s{VALUE_LABEL}=")
_BLOCK_START = re.compile(r"[\"']?:[ \t]*+(?=\r?\n)|\](?=\r?\n)")
_BLOCK_LINE = re.compile(
    r"\r?\n(?P<indent>[ \t]*+(?:- )?)(?:[\"']?[\w.@-]{1,80}+[\"']?(?:: | ?= ?))?(?P<rest>[^\r\n]*+)"
)
_BLOCK_LINES_MOST = 100


def find_in_pair(scan: ScannedText, name: SecretName) -> Iterator[Hit | None]:
    for value in _values(scan, name):
        if value:
            yield judge_literal(scan, name, value, LiteralRole.VALUE)
    if is_plural(name.text):
        for member in _block_members(scan, name):
            yield judge_literal(scan, name, member, LiteralRole.MEMBER)


def _block_members(scan: ScannedText, name: SecretName) -> Iterator[ValueSpan]:
    """Yields the values on the lines that belong to a name: YAML's block, or TOML's table."""
    if scan.setting == TextKind.CODE or not (start := _BLOCK_START.match(scan.text, name.end)):
        return
    is_table = start[0] == "]"
    before = name.before.rpartition("\n")[2]
    if is_table and not before.startswith("["):
        return
    at = start.end()
    for _ in range(_BLOCK_LINES_MOST):
        if not (line := _BLOCK_LINE.match(scan.text, at)):
            return
        is_outside = line[0].lstrip().startswith("[")
        if not is_table:
            is_outside = bool(line[0].strip()) and len(line["indent"]) <= len(before)
        if is_outside:
            return
        if value := _literal_at(scan, line.start("rest")):
            yield value
        at = line.end()


def _values(scan: ScannedText, name: SecretName) -> Iterator[ValueSpan | None]:
    text = scan.text
    label = _AFTER_NAME_LABEL.search(name.before, max(len(name.before) - 100, 0))
    is_element = _AFTER_BRACKET.search(name.before[-60:])
    if (label or is_element) and (element := _ELEMENT_TEXT.match(text, name.end)):
        yield ValueSpan(*element.span(1), quoted=True)
    if is_element and (attribute := _ATTRIBUTE_VALUE.match(text, name.end)):
        yield _literal_at(scan, attribute.end())
    if nested := _NESTED_VALUE.match(text, name.end):
        yield _literal_at(scan, nested.end())
    if tag := _FIELD_TAG.match(text, name.end):
        yield _literal_at(scan, tag.end())
    if not label:
        return
    if later := _LATER_VALUE.match(text, name.end):
        yield _literal_at(scan, later.end())
    elif earlier := _EARLIER_VALUE.search(name.before[: label.start()]):
        yield _literal_at(scan, name.start - len(name.before) + earlier.end())


def _literal_at(scan: ScannedText, at: int) -> ValueSpan | None:
    value = scan.value_at(at)
    if value and (value.quoted or not scan.is_expression(value)):
        return value
    return None
