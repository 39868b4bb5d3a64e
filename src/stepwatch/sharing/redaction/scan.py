"""One text, as the finders of contexts see it."""

import re
from collections.abc import Iterator
from enum import Enum
from pathlib import PurePosixPath
from typing import NamedTuple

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
_CODE = re.compile(
    r"\.(?:pyi?|pyx|[cm]?[jt]sx?|go|rs|rb|java|kts?|scala|swift|[ch](?:pp)?|cc|cs|php|exs?|lua|pl"
    r"|dart|vue|svelte|tf|hs|ml|clj|r|jl|zig|groovy|gradle|m|mm)\Z"
)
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
    name = PurePosixPath(path).name
    if _CODE.search(name):
        return TextKind.CODE
    return TextKind.CONFIG if _CONFIG.search(name) else TextKind.FILE


class ValueSpan(NamedTuple):
    start: int
    end: int
    quoted: bool


class ScannedText:
    def __init__(self, text: str, setting: TextKind) -> None:
        self.text, self.setting = text, setting
        # Unlike `str.lower` alone, this keeps every character in its place.
        self.lower = (text if text.isascii() else text.encode("ascii", "replace").decode()).lower()
        self.stated = Grade.STAND_IN if setting == TextKind.TEXT else Grade.WORDS
        """The least that a value must be, where the context leaves no doubt."""
        self.statements: dict[int, int] = {}
        """Where the statements around the present place end, by where they start."""

    def hit(self, start: int, end: int, kind: str, least: Grade) -> Hit | None:
        found = grade(value := self.text[start:end])
        if found and is_cut(self.text, end):  # Too little is left to judge it by.
            return Hit(start, end, kind, Reach.HERE)
        if found >= least or (found and kind != "key" and is_passphrase(value)):
            return Hit(start, end, kind, reach_of(value))
        return None

    def shell_default(self, at: int) -> ValueSpan | None:
        """Returns the default in a `${NAME:-default}` that starts here."""
        match = _SHELL_DEFAULT.match(self.text, at)
        return ValueSpan(*match.span(1), quoted=True) if match else None

    def is_expression(self, bare: ValueSpan) -> bool:
        """Whether a value without quotes is code to evaluate."""
        if self.setting == TextKind.CODE and self.text[bare.start - 1] != ">":
            return not is_generated(self.text[bare.start : bare.end])
        return _EXPRESSION.search(self.text[bare.start : bare.end]) is not None

    def value_at(self, at: int) -> ValueSpan | None:
        if default := self.shell_default(at):
            return default
        if not (match := _VALUE.match(self.text, at)):
            return None
        start, end = match.span(match.lastindex or 0)
        if (bare := match["bare"]) is None:
            return ValueSpan(start, end, True)
        unopened = (pair[1] for pair in ("()", "[]", "{}", "<>") if pair[0] not in bare)
        return ValueSpan(start, start + len(bare.rstrip(",;." + "".join(unopened))), False)


def find_matches(patterns: dict[str, re.Pattern[str]], text: str) -> Iterator[re.Match[str]]:
    """`in` is several times faster than a pattern's own search for its start."""
    for cue, pattern in patterns.items():
        if cue in text:
            yield from pattern.finditer(text)
