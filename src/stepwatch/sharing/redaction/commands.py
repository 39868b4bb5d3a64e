"""Reads a command that is given as a list of words, as the shell line that it stands for."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from stepwatch.sharing.redaction.hits import Hit
from stepwatch.sharing.redaction.scan import NEXT_LINE, ScannedText, TextKind

_QUOTED = r"""[bfr]?(?:"(?:[^"\\\n]|\\.){0,400}+"|'(?:[^'\\\n]|\\.){0,400}+'|`[^`\n]{0,400}+`)"""
_BARE = r"""[^\s,"'`()\[\]{}]{1,200}+(?:\([^()\n]{0,100}+\)|\[[^\[\]\n]{0,100}+\])?"""
_GAP = rf"[ \t]{{0,40}}+(?:(?:(?:#|//) [^\n]{{0,200}}+)?{NEXT_LINE}){{0,3}}+"
_ARGS = rf"{NEXT_LINE}[\"']?args[\"']?:"
"""A container's arguments follow its command in a list of their own."""

_LIST_START = re.compile(rf"[\[({{]{_GAP}(?P<item>{_QUOTED}|{_BARE})(?=[,\]])")
_LIST_NEXT = re.compile(
    rf"(?:,{_GAP}(?:\[{_GAP})?|\],?{_ARGS} \[{_GAP})(?P<item>{_QUOTED}|{_BARE})"
)
_BLOCK_ITEM = rf"- (?P<item>{_QUOTED}|\S++(?: (?!#)\S++){{0,30}}+)"
_BLOCK_START = re.compile(rf"(?<!\S){_BLOCK_ITEM}")
_BLOCK_NEXT = re.compile(rf"{_GAP}(?:args:{_GAP})?(?<!\S){_BLOCK_ITEM}")

_HAS_OPTION = re.compile(r"[\"'`,] ?--?[A-Za-z]|- --?[A-Za-z]|redis-cli")
_OPTION = re.compile(r"--?[A-Za-z]")
_STRING = re.compile(r"[bfr]?[\"'`](.*)[\"'`]")
_BEFORE_VALUE = re.compile(r"[\w.-]+=|-\w")
_NEEDS_QUOTES = re.compile(r"[\s;&|]")
_UNKNOWN_WORD = "$WORD"


class ListedCommand:
    """A list's words as one shell line, and the way back to their places in the text."""

    def __init__(self, scan: ScannedText, items: list[re.Match[str]]) -> None:
        self.text = ""
        self._starts: list[int] = []
        self._spans: list[tuple[int, int]] = []
        has_bare_option = any(_OPTION.match(item["item"]) for item in items)
        is_yaml = scan.setting == TextKind.CONFIG or has_bare_option or items[0].re is _BLOCK_START
        for item in items:
            if string := _STRING.fullmatch(scan.text, *item.span("item")):
                self._add_word(scan.text, *string.span(1))
            elif is_yaml:
                self._add_word(scan.text, *item.span("item"))
            else:
                self.text += _UNKNOWN_WORD
            self.text += " "

    def placed(self, hit: Hit) -> Hit | None:
        """Returns a hit in `text` as one in the list. None if it is in none of the list's words."""
        part = bisect_right(self._starts, hit.start) - 1
        if part < 0:
            return None
        start, end = self._spans[part]
        shift = start - self._starts[part]
        if hit.start + shift >= end:
            return None
        return hit._replace(start=hit.start + shift, end=min(hit.end + shift, end))

    def _add_word(self, text: str, start: int, end: int) -> None:
        if start < end and not _NEEDS_QUOTES.search(text, start, end):
            self._copy(text, start, end)
            return
        if option := _BEFORE_VALUE.match(text, start, end):
            self._copy(text, start, option.end())
            start = option.end()
        quote = '"' if "'" in text[start:end] else "'"
        self.text += quote
        self._copy(text, start, end)
        self.text += quote

    def _copy(self, text: str, start: int, end: int) -> None:
        self._starts.append(len(self.text))
        self._spans.append((start, end))
        self.text += text[start:end]


def listed_commands(scan: ScannedText) -> Iterator[ListedCommand]:
    """Yields each list with an option in it: in brackets, as a call's arguments, or in YAML."""
    if not _HAS_OPTION.search(scan.text):
        return
    for first, following in (_LIST_START, _LIST_NEXT), (_BLOCK_START, _BLOCK_NEXT):
        for items in _lists(scan.text, first, following):
            if not _HAS_OPTION.search(scan.text, items[0].start(), items[-1].end()):
                continue
            command = ListedCommand(scan, items)
            declares_option = items[0][0].startswith("(") and command.text.startswith("-")
            if not declares_option:
                yield command


def _lists(
    text: str, first: re.Pattern[str], following: re.Pattern[str]
) -> Iterator[list[re.Match[str]]]:
    at = 0
    while item := first.search(text, at):
        items = [item]
        while item := following.match(text, items[-1].end()):
            items.append(item)
        at = items[-1].end()
        if len(items) > 1:
            yield items
