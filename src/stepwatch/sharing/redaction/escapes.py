"""Reads text that was written into a JSON or shell string, such as a file in a call's input."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from stepwatch.sharing.redaction.hits import Hit

_ESCAPE = re.compile(r"""(\\["'\\/nrt]|\\u00[2-7][0-9a-fA-F])""")
_URL_ESCAPE = re.compile(r"(%[2-7][0-9A-F])")
_ESCAPED_URL = "%3A%2F%2F"
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_SIGN_OF_ESCAPING = re.compile(r"""\\["'/n]|\\u00[23]|%3A%2F%2F""")


class Unescaped:
    """One line with one level of escapes undone, and the way back to its places in the text."""

    def __init__(self, line: str, offset: int) -> None:
        self._offset = offset
        escape = _URL_ESCAPE if _ESCAPED_URL in line else _ESCAPE
        parts = escape.split(line)
        self._escaped_starts = [0, *accumulate(map(len, parts))]
        parts[1::2] = map(_character, parts[1::2])
        self._starts = [0, *accumulate(map(len, parts))]
        self.text = "".join(parts)

    def placed(self, hit: Hit) -> Hit:
        """Returns a hit in `text` as one in the text that the line came from."""
        return hit._replace(start=self._place(hit.start), end=self._place(hit.end))

    def _place(self, at: int) -> int:
        part = bisect_right(self._starts, at) - 1
        return self._offset + self._escaped_starts[part] + at - self._starts[part]


def unescaped_lines(text: str) -> Iterator[Unescaped]:
    """Yields each line that has an escaped quote, slash, line end or URL."""
    end = 0
    while found := _SIGN_OF_ESCAPING.search(text, end):
        start = text.rfind("\n", 0, found.start()) + 1
        end = text.find("\n", found.end())
        if end < 0:
            end = len(text)
        yield Unescaped(text[start:end], start)


def _character(escape: str) -> str:
    if escape.startswith(("%", "\\u")):
        return chr(int(escape[-2:], 16))
    return _CONTROLS.get(escape[1], escape[1])
