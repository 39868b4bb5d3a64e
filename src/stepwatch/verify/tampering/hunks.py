"""The changed lines of a file, and taking back only those that belong to its tests."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from stepwatch.ecosystems.file_names import any_of
from stepwatch.ecosystems.registry import KEYWORDS

_TESTING = re.compile(any_of([r"\bassert|\bexpect\b", *(each.testing for each in KEYWORDS)]))
_WORD = re.compile(r"\w+")
_SKIPPING = re.compile(any_of([r"\bskip", *(each.skipping for each in KEYWORDS)]), re.IGNORECASE)


class LineChange(NamedTuple):
    """One run of changed lines, and where it starts in the old text and in the new."""

    old_line: int
    line: int
    removed: list[str]
    added: list[str]

    @property
    def old_lines(self) -> range:
        return range(self.old_line, self.old_line + len(self.removed))

    @property
    def new_lines(self) -> range:
        return range(self.line, self.line + len(self.added))

    @property
    def shown(self) -> list[str]:
        return [*(f"-{line}" for line in self.removed), *(f"+{line}" for line in self.added)]

    @property
    def touches_a_test(self) -> bool:
        """Whether it removes an assertion or adds a skip."""
        return any(map(_TESTING.search, self.removed)) or any(map(_SKIPPING.search, self.added))

    @property
    def loses_an_assertion(self) -> bool:
        return self._has_fewer(_TESTING)

    @property
    def loses_a_word(self) -> bool:
        return self._has_fewer(_WORD)

    def _has_fewer(self, pattern: re.Pattern[str]) -> bool:
        """Whether the new lines have fewer matches of a pattern than the old ones."""
        before = sum(len(pattern.findall(line)) for line in self.removed)
        return sum(len(pattern.findall(line)) for line in self.added) < before


def hunks_between(old: str, new: str) -> list[LineChange]:
    """Gives the runs of lines in which two texts differ."""
    before, after = _lines(old), _lines(new)
    same = sum(takewhile(bool, map(str.__eq__, before, after)))  # Matching these would be slow.
    before, after = before[same:], after[same:]
    same_at_end = sum(takewhile(bool, map(str.__eq__, reversed(before), reversed(after))))
    before, after = before[: len(before) - same_at_end], after[: len(after) - same_at_end]
    first = same + 1
    hunks = []
    for kind, old_start, old_end, start, end in SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            removed, added = before[old_start:old_end], after[start:end]
            hunks.append(LineChange(first + old_start, first + start, removed, added))
    return hunks


def numbers_after(numbers: Iterable[int], old: str, new: str) -> set[int]:
    """Gives the numbers that some lines of one text have in another, for those that it has."""
    hunks = hunks_between(old, new)
    return {
        number + sum(len(one.added) - len(one.removed) for one in hunks if one.old_line <= number)
        for number in numbers
        if not any(number in hunk.old_lines for hunk in hunks)
    }


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def with_old_assertions(old: str, new: str) -> str:
    """Takes back only the hunks that touch a test.

    It is for a file that may be source too, which would bring its old bugs if put back whole.
    """
    lines = new.split("\n")
    for hunk in reversed(hunks_between(old, new)):
        if hunk.touches_a_test:
            lines[hunk.line - 1 : hunk.line - 1 + len(hunk.added)] = hunk.removed
    return "\n".join(lines)
