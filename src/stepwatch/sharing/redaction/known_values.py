"""The values that are known to be secret, and where they stand in a text."""

import base64
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import quote, quote_plus, unquote

from stepwatch.sharing.redaction.hits import CUT, Hit, Reach, starts_word

MAX_SEARCHED_SINGLY = 48
"""Up to so many values are each searched for."""
MIN_CUT_PART = 4
"""So much of a value's start or end, beside a cut, counts as that value."""
MAX_CUT_PART = 400
UNMISTAKABLE_LENGTH = 12
"""A value of this length counts even in the middle of a word."""


class _PieceIndex:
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
        """Returns the values that the text may hold, and all that it does."""
        if len(self._values) <= MAX_SEARCHED_SINGLY:
            return self._values
        shared = self._by_piece.keys() & self._pieces.findall(text)
        return sorted({value for piece in shared for value in self._by_piece[piece]})


class KnownValues:
    """A set of secrets that can be searched for in a text, in each form that they may take."""

    def __init__(self) -> None:
        self._hits: dict[str, Hit] = {}
        self._short, self._long = _PieceIndex(3), _PieceIndex(8)
        self._by_start: defaultdict[str, list[str]] = defaultdict(list)
        self._by_end: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, value: str, kind: str, reach: Reach, part_of: str = "") -> None:
        """Notes a secret with its encoded forms, or widens the reach of one that is known."""
        if reach == Reach.HERE:
            return
        earlier = self._hits.get(value)
        if earlier is None:
            whole = self.whole(part_of or value)
        elif earlier.reach < reach:
            whole, kind = earlier.part_of, earlier.kind
        else:
            return
        forms = [value] if part_of else _forms(value)
        for form in forms:
            if form not in self._hits:
                self._index(form)
            elif form != value and self._hits[form].part_of != whole:
                continue  # It is another secret, or a form of one.
            self._hits[form] = Hit(0, 0, kind, reach, whole)

    def _index(self, form: str) -> None:
        index = self._long if len(form) >= 15 else self._short
        index.add(form)
        self._by_start[form[:MIN_CUT_PART]].append(form)
        self._by_end[form[-MIN_CUT_PART:]].append(form)

    def whole(self, value: str) -> str:
        """Returns the secret that a value is a form or a piece of, or else the value itself."""
        return self._hits[value].part_of if value in self._hits else value

    def find(self, text: str, *, in_file: bool) -> Iterator[Hit]:
        """Yields each known value in a text. `in_file` spares what could be the project's code."""
        for value in (*self._long.candidates(text), *self._short.candidates(text)):
            at = text.find(value)
            while at >= 0:
                hit, end = self._hits[value], at + len(value)
                if _counts_here(text, at, end, hit.reach, in_file):
                    yield hit._replace(start=at, end=end)
                at = text.find(value, end)

    def is_anywhere_in(self, text: str) -> bool:
        """Whether the text has a secret value, even in the middle of a word."""
        values = *self._long.candidates(text), *self._short.candidates(text)
        return any(self._hits[value].reach > Reach.TEXT and value in text for value in values)

    def find_cut(self, text: str) -> Iterator[Hit]:
        """Yields the start of a value just before a cut, and its end just after one."""
        if not self._hits or "…" not in text:
            return
        last = 0
        for cut in CUT.finditer(text):
            start, end = cut.span()
            yield from self._before_cut(text, max(last, start - MAX_CUT_PART), start)
            yield from self._after_cut(text, end)
            last = end

    def _before_cut(self, text: str, earliest: int, cut: int) -> Iterator[Hit]:
        """Yields the longest start of a known value that ends at a cut."""
        for at in range(earliest, cut - MIN_CUT_PART + 1):
            for value in self._by_start.get(text[at : at + MIN_CUT_PART], ()):
                if value.startswith(text[at:cut]) and (cut - at > 8 or starts_word(text, at)):
                    yield self._hits[value]._replace(start=at, end=cut)
                    return

    def _after_cut(self, text: str, cut: int) -> Iterator[Hit]:
        """Yields the longest end of a known value that starts at a cut."""
        rest = text[cut : cut + MAX_CUT_PART].partition("…")[0]
        for size in range(len(rest), MIN_CUT_PART - 1, -1):
            for value in self._by_end.get(rest[size - MIN_CUT_PART : size], ()):
                if value.endswith(rest[:size]):
                    yield self._hits[value]._replace(start=cut, end=cut + size)
                    return


def _forms(value: str) -> list[str]:
    """Returns a value as it is, and as JSON, a URL, a shell and base64 would write it."""
    data = value.encode(errors="replace")
    forms = [value, json.dumps(value)[1:-1], quote(data, safe=""), quote_plus(data), unquote(value)]
    forms += [value.replace("/", "\\/"), value.replace("'", "'\\''")]
    if len(data) >= UNMISTAKABLE_LENGTH:
        forms += [base64.b64encode(one).decode().rstrip("=") for one in (data, data + b"\n")]
    return [form for form in dict.fromkeys(forms) if len(form) >= 6 and "\n" not in form]


def _counts_here(text: str, start: int, end: int, reach: Reach, in_file: bool) -> bool:
    """Whether a known value is the secret at this place, and not part of a word or of code."""
    if reach == Reach.TEXT and in_file:
        return False
    before, after = text[start - 1 : start], text[end : end + 1]
    if reach == Reach.WORDS:
        if in_file:
            return before == after and before in ("'", '"')
        if "_" in (before, after):
            return False
    elif end - start >= UNMISTAKABLE_LENGTH:
        return True
    if after.isalnum() and after.isascii():
        return False
    follows_flag = text[max(start - 2, 0) : start] == "-p"
    return follows_flag or starts_word(text, start)
