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
MAX_BLOCK_LINES = 100


def find_in_pair(scan: ScannedText, name: SecretName) -> Iterator[Hit | None]:
    """Yields the secrets among the values that a record, an element or a block gives to a name."""
    for value in _paired_values(scan, name):
        if value:
            yield judge_literal(scan, name, value, LiteralRole.VALUE)
    if is_plural(name.text):
        for member in _block_members(scan, name):
            yield judge_literal(scan, name, member, LiteralRole.MEMBER)


def _block_members(scan: ScannedText, name: SecretName) -> Iterator[ValueSpan]:
    """Yields the values on the lines that belong to a name: YAML's block, or TOML's table."""
    start = _BLOCK_START.match(scan.text, name.end)
    if scan.text_kind == TextKind.CODE or not start:
        return
    is_table = start[0] == "]"
    before = name.before.rpartition("\n")[2]
    if is_table and not before.startswith("["):
        return
    at = start.end()
    for _ in range(MAX_BLOCK_LINES):
        line = _BLOCK_LINE.match(scan.text, at)
        if not line:
            return
        if is_table:
            is_outside = line[0].lstrip().startswith("[")
        else:
            is_outside = bool(line[0].strip()) and len(line["indent"]) <= len(before)
        if is_outside:
            return
        value = _literal_at(scan, line.start("rest"))
        if value:
            yield value
        at = line.end()


def _paired_values(scan: ScannedText, name: SecretName) -> Iterator[ValueSpan | None]:
    """Yields each value that stands apart from a name and belongs to it."""
    label = _AFTER_NAME_LABEL.search(name.before, max(len(name.before) - 100, 0))
    is_element = _AFTER_BRACKET.search(name.before[-60:])
    if label or is_element:
        element = _ELEMENT_TEXT.match(scan.text, name.end)
        if element:
            yield ValueSpan(*element.span(1), quoted=True)
    leads = [_NESTED_VALUE, _FIELD_TAG]
    if is_element:
        leads.insert(0, _ATTRIBUTE_VALUE)
    for lead in leads:
        match = lead.match(scan.text, name.end)
        if match:
            yield _literal_at(scan, match.end())
    if label:
        yield _value_in_record(scan, name, label.start())


def _value_in_record(scan: ScannedText, name: SecretName, label_start: int) -> ValueSpan | None:
    """Returns the `value` of a record with this `name`. `label_start` is a place in `before`."""
    later = _LATER_VALUE.match(scan.text, name.end)
    if later:
        return _literal_at(scan, later.end())
    earlier = _EARLIER_VALUE.search(name.before[:label_start])
    if earlier:
        return _literal_at(scan, name.start - len(name.before) + earlier.end())
    return None


def _literal_at(scan: ScannedText, at: int) -> ValueSpan | None:
    """Returns the value that starts here, unless it is an expression."""
    value = scan.value_at(at)
    if value and (value.quoted or not scan.is_expression(value)):
        return value
    return None
