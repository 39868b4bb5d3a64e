"""A text that is searched for secrets, and how to read and grade a value in it."""

import re
from collections.abc import Iterator
from enum import Enum
from pathlib import PurePosixPath
from typing import NamedTuple

from stepwatch.ecosystems.file_names import OTHER_CODE_ENDING, SOURCE_ENDING
from stepwatch.sharing.redaction.hits import Hit, Reach, is_cut
from stepwatch.sharing.redaction.values import (
    Grade,
    grade,
    is_generated,
    is_passphrase,
    reach_of,
)


class TextKind(Enum):
    """What a text is. It tells whether a bare word is a value, and what a slip costs."""

    CODE = "code"
    CONFIG = "config"
    FILE = "file"
    TEXT = "text"
    """Only read by people, so a needless placeholder breaks nothing."""


_CONFIG = re.compile(
    r"(?i)(?:\A|\.)(?:env|envrc|ya?ml|ini|cfg|conf|cnf|properties|npmrc|pypirc|netrc|credentials)"
    r"(?:\.(?:local|dev\w*|prod\w*|staging|test|bak|old))*\Z"
)
_CODE = re.compile(rf"\.(?:{SOURCE_ENDING}|{OTHER_CODE_ENDING})\Z")
_BARE_END = r"[&;,](?=[\w.-]{1,40}=)|</|&amp;|&&|\|\||\)\]\("
_BARE = r"""[^\s"'`\\…\x00-\x1f]"""
_VALUE = re.compile(
    r"""[bru]?(?:"{3}|'{3})([^\n"']{1,8192}+)"""
    r"""|[bru@]?"((?:[^"\\\n…]|\\.){1,8192}+)(?=["…]|\n…)"""
    r"""|[bru]?'((?:[^'\\\n…]|\\.){1,8192}+)(?=['…]|\n…)"""
    r"""|`([^\s`]{1,8192}+)(?=`)"""
    r"""|\\{1,7}"([^"\\\n…]{1,8192}+)(?=[\\…])"""
    rf"|(?={_BARE})(?P<bare>(?:(?!{_BARE_END}){_BARE}){{0,8192}}+)"
)

_SHELL_DEFAULT = re.compile(
    r"[\"']?(?:\$\{(?:[\w.-]{1,80}+:[-=]?|\w{1,80}+[-=])){1,3}+(?![?+])[\"']?([^{}\"'\n]{1,400}+)"
    r"[\"']?\}"
)
_EXPRESSION = re.compile(r"[(\[{<]|\A[A-Za-z_$]+(?:\.\w+)+\Z")

NEXT_LINE = r"(?:\r?\n(?:[ \t]{0,8}\d{1,7}[→\t|:]|\+)?[ \t]{0,80}+)"
"""A line end and the next line's indent, with the number or sign that a tool puts before it."""
VALUE_LABEL = (
    r"(?i:(?:parameter|option|default|string|secret)?_?value|(?:env)?default|fallback|val|unset)"
)


def text_kind_of(path: str) -> TextKind:
    """Tells by a file's name whether it is code, settings or something else."""
    name = PurePosixPath(path).name
    if _CODE.search(name):
        return TextKind.CODE
    return TextKind.CONFIG if _CONFIG.search(name) else TextKind.FILE


class ValueSpan(NamedTuple):
    """Where a value stands in a text, without its quotes."""

    start: int
    end: int
    quoted: bool


class ScannedText:
    """One text, with what all finders need to know of it."""

    def __init__(self, text: str, text_kind: TextKind) -> None:
        self.text, self.text_kind = text, text_kind
        # Unlike `str.lower` alone, this keeps every character in its place.
        self.lower = (text if text.isascii() else text.encode("ascii", "replace").decode()).lower()
        self.least_if_certain = Grade.STAND_IN if text_kind == TextKind.TEXT else Grade.WORDS
        """The least that a value must be, where the context leaves no doubt."""
        self.statements: dict[int, int] = {}
        """Where the statements around the present place end, by where they start."""

    def text_of(self, value: ValueSpan) -> str:
        return self.text[value.start : value.end]

    def hit(self, start: int, end: int, kind: str, least: Grade) -> Hit | None:
        """Returns a part of the text as a hit, if it has at least this grade."""
        value = self.text[start:end]
        found = grade(value)
        if found == Grade.NONE:
            return None
        if is_cut(self.text, end):  # Too little is left to judge it by.
            return Hit(start, end, kind, Reach.HERE)
        if found >= least or (kind != "key" and is_passphrase(value)):
            return Hit(start, end, kind, reach_of(value))
        return None

    def shell_default(self, at: int) -> ValueSpan | None:
        """Returns the default in a `${NAME:-default}` that starts here."""
        match = _SHELL_DEFAULT.match(self.text, at)
        return ValueSpan(*match.span(1), quoted=True) if match else None

    def is_expression(self, bare: ValueSpan) -> bool:
        """Whether a value without quotes is code to evaluate."""
        if self.text_kind == TextKind.CODE and self.text[bare.start - 1] != ">":
            return not is_generated(self.text_of(bare))
        return _EXPRESSION.search(self.text_of(bare)) is not None

    def value_at(self, at: int) -> ValueSpan | None:
        """Reads the string or the bare word that starts here, without its quotes."""
        default = self.shell_default(at)
        if default:
            return default
        match = _VALUE.match(self.text, at)
        if not match:
            return None
        start, end = match.span(match.lastindex or 0)
        bare = match["bare"]
        if bare is None:
            return ValueSpan(start, end, quoted=True)
        unopened = (pair[1] for pair in ("()", "[]", "{}", "<>") if pair[0] not in bare)
        return ValueSpan(start, start + len(bare.rstrip(",;." + "".join(unopened))), quoted=False)


def find_matches(patterns: dict[str, re.Pattern[str]], text: str) -> Iterator[re.Match[str]]:
    """Yields the matches of each pattern whose key is in the text.

    `in` is several times faster than a pattern's own search for its start.
    """
    for cue, pattern in patterns.items():
        if cue in text:
            yield from pattern.finditer(text)
