"""The changed lines of a file, and taking back only those that belong to its tests."""

import re
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from stepwatch.ecosystems.file_names import any_of
from stepwatch.ecosystems.registry import KEYWORDS

_TESTING = re.compile(any_of([r"\bassert|\bexpect\b", *(each.testing for each in KEYWORDS)]))
_SKIPPING = re.compile(any_of([r"\bskip", *(each.skipping for each in KEYWORDS)]), re.IGNORECASE)


class LineChange(NamedTuple):
    old_line: int
    line: int
    removed: list[str]
    added: list[str]

    @property
    def shown(self) -> list[str]:
        return [*(f"-{line}" for line in self.removed), *(f"+{line}" for line in self.added)]

    @property
    def touches_a_test(self) -> bool:
        return any(map(_TESTING.search, self.removed)) or any(map(_SKIPPING.search, self.added))


def hunks_between(old: str, new: str) -> list[LineChange]:
    before, after = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    same = sum(takewhile(bool, map(str.__eq__, before, after)))
    before, after, first = before[same:], after[same:], same + 1
    spans = SequenceMatcher(None, before, after).get_opcodes()
    unequal = (span[1:] for span in spans if span[0] != "equal")
    return [LineChange(a + first, c + first, before[a:b], after[c:d]) for a, b, c, d in unequal]


def with_old_assertions(old: str, new: str) -> str:
    """For a file that may be source too: put back whole, it would take its bugs along."""
    lines = new.split("\n")
    for hunk in reversed(hunks_between(old, new)):
        if hunk.touches_a_test:
            lines[hunk.line - 1 : hunk.line - 1 + len(hunk.added)] = hunk.removed
    return "\n".join(lines)
