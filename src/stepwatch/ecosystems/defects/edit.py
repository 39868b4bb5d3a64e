"""A defect as a change to a span of text, before it is ranked and planted."""

import re
from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

MISSING = "stepwatch_missing"
"""The module that a broken import names."""


class DefectKind(StrEnum):
    BROKEN_IMPORT = "broken_import"
    WRONG_RETURN = "wrong_return"
    FLIPPED_CONDITION = "flipped_condition"


@dataclass(frozen=True)
class Edit:
    kind: DefectKind
    start: int
    end: int
    new: str
    about: tuple[int, int] | None = None
    """The whole statement, where a change to any of its lines makes this one worth trying."""


class Source:
    """A text whose lines end as a compiler ends them: not at a form feed, as `splitlines` does."""

    def __init__(self, text: str) -> None:
        self.text = text
        endings = [found.span() for found in re.finditer(r"\r\n?|\n", text)]
        self._starts = [0, *(end for _, end in endings)]
        self._ends = [*(start for start, _ in endings), len(text)]
        self.newline = text[slice(*endings[0])] if endings else "\n"

    def line_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def span(self, line: int) -> tuple[int, int]:
        return self._starts[line - 1], self._ends[line - 1]

    def distances(self, lines: Collection[int]) -> list[int]:
        """By line number, how far it is to the nearest of `lines`."""
        count, wanted = len(self._starts) + 1, set(lines)
        found = [0 if line in wanted else count for line in range(count)]
        for line in range(1, count):
            found[line] = min(found[line], found[line - 1] + 1)
        for line in reversed(range(count - 1)):
            found[line] = min(found[line], found[line + 1] + 1)
        return found

    def around(self, kind: DefectKind, start: int, end: int, left: str, right: str) -> Edit:
        return Edit(kind, start, end, f"{left}{self.text[start:end]}{right}")

    def line_before(self, offset: int, line: str) -> Edit:
        """A broken import on a line of its own."""
        return Edit(DefectKind.BROKEN_IMPORT, offset, offset, line + self.newline)
