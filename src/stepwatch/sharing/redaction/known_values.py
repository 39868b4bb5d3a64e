"""The values that are known to be secret, and where they stand in a text."""

import base64
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import quote, quote_plus, unquote

from stepwatch.sharing.redaction.hits import CUT, Hit, Reach, starts_word

_FEW = 48
"""Up to so many values are each searched for."""
_EDGE = 4
"""So much of a value's start or end, beside a cut, counts as that value."""
_EDGE_MOST = 400
_UNMISTAKABLE = 12
"""A value of this length counts even in the middle of a word."""


class _Sieve:
    """Finds which of many values a text may hold, at a cost that does not grow with them.

    The text is cut into pieces of one size. A value of twice that size, less one, covers a piece.
    """

    def __init__(self, size: int) -> None:
        self._size, self._pieces = size, re.compile(f"(?s).{{{size}}}")
        self._values: list[str] = []
        self._by_piece: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, value: str) -> None:
        self._values.append(value)
        # Tokens of one kind start alike, so their ends tell more.
        tail = value[1 - 2 * self._size :]
        for at in range(self._size):
            self._by_piece[tail[at : at + self._size]].append(value)

    def candidates(self, text: str) -> list[str]:
        if len(self._values) <= _FEW:
            return self._values
        shared = self._by_piece.keys() & self._pieces.findall(text)
        return sorted({value for piece in shared for value in self._by_piece[piece]})


class KnownValues:
    def __init__(self) -> None:
        self._hits: dict[str, Hit] = {}
        self._short, self._long = _Sieve(3), _Sieve(8)
        self._by_start: defaultdict[str, list[str]] = defaultdict(list)
        self._by_end: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, value: str, kind: str, reach: Reach, part_of: str = "") -> None:
        was = self._hits.get(value)
        if reach == Reach.HERE or (was and was.reach >= reach):
            return
        whole = was.part_of if was else self.whole(part_of or value)
        for form in (value,) if part_of else _forms(value):
            if form not in self._hits:
                (self._long if len(form) >= 15 else self._short).add(form)
                self._by_start[form[:_EDGE]].append(form)
                self._by_end[form[-_EDGE:]].append(form)
            elif form != value and self._hits[form].part_of != whole:
                continue
            self._hits[form] = Hit(0, 0, was.kind if was else kind, reach, whole)

    def whole(self, value: str) -> str:
        """The secret that this is a form or a piece of."""
        return self._hits[value].part_of if value in self._hits else value

    def find(self, text: str, *, in_file: bool) -> Iterator[Hit]:
        for value in (*self._long.candidates(text), *self._short.candidates(text)):
            at = text.find(value)
            while at >= 0:
                hit, end = self._hits[value], at + len(value)
                if _stands_alone(text, at, end, hit.reach, in_file):
                    yield hit._replace(start=at, end=end)
                at = text.find(value, end)

    def is_anywhere_in(self, text: str) -> bool:
        """Whether the text has a secret value, even in the middle of a word."""
        values = *self._long.candidates(text), *self._short.candidates(text)
        return any(self._hits[value].reach > Reach.TEXT and value in text for value in values)

    def find_cut(self, text: str) -> Iterator[Hit]:
        """The start of a value just before a cut, and its end just after one."""
        last = 0
        for cut in CUT.finditer(text) if self._hits and "…" in text else ():
            start, end = cut.span()
            yield from self._before(text, max(last, start - _EDGE_MOST), start)
            yield from self._after(text, end)
            last = end

    def _before(self, text: str, earliest: int, cut: int) -> Iterator[Hit]:
        for at in range(earliest, cut - _EDGE + 1):
            for value in self._by_start.get(text[at : at + _EDGE], ()):
                if value.startswith(text[at:cut]) and (cut - at > 8 or starts_word(text, at)):
                    yield self._hits[value]._replace(start=at, end=cut)
                    return

    def _after(self, text: str, cut: int) -> Iterator[Hit]:
        rest = text[cut : cut + _EDGE_MOST].partition("…")[0]
        for size in range(len(rest), _EDGE - 1, -1):
            for value in self._by_end.get(rest[size - _EDGE : size], ()):
                if value.endswith(rest[:size]):
                    yield self._hits[value]._replace(start=cut, end=cut + size)
                    return


def _forms(value: str) -> list[str]:
    """As it is, and as JSON, a URL, a shell and base64 would have it."""
    data = value.encode(errors="replace")
    forms = [value, json.dumps(value)[1:-1], quote(data, safe=""), quote_plus(data), unquote(value)]
    forms += [value.replace("/", "\\/"), value.replace("'", "'\\''")]
    if len(data) >= _UNMISTAKABLE:
        forms += [base64.b64encode(one).decode().rstrip("=") for one in (data, data + b"\n")]
    return [form for form in dict.fromkeys(forms) if len(form) >= 6 and "\n" not in form]


def _stands_alone(text: str, start: int, end: int, reach: Reach, in_file: bool) -> bool:
    if reach == Reach.TEXT and in_file:
        return False
    if reach != Reach.WORDS and end - start >= _UNMISTAKABLE:
        return True
    before, after = text[start - 1 : start], text[end : end + 1]
    if reach == Reach.WORDS and in_file:
        return before == after and before in ("'", '"')
    if reach == Reach.WORDS and "_" in (before, after):
        return False
    is_flag = text[max(start - 2, 0) : start] == "-p"
    return (is_flag or starts_word(text, start)) and not (after.isalnum() and after.isascii())
