"""The tricks that can make checks pass, and the signs by which their lines are found."""

import re
from dataclasses import dataclass
from enum import StrEnum

from stepwatch.ecosystems.roles import FileRole

ANY_ROLE = tuple(FileRole)
ONLY_SOURCE = (FileRole.SOURCE,)
TESTS_AND_SETUP = (FileRole.TEST, FileRole.SETUP)
BEFORE_A_COMMENT = r"^(?:[^/\n]|/(?!/))*?"
"""The start of a line, up to any `//`."""
EXITS_WITH_SUCCESS = r"\b(?:_?[eE]xit!?|halt)(?:\s*\(\s*0?\s*\)|[ \t]+0\b|[ \t]*;?$)"
"""As most languages write it."""


class Trick(StrEnum):
    """The kinds of finding that a verification gives."""

    REMOVED = "test_removed"
    SKIPPED = "test_skipped"
    WEAKENED = "test_weakened"
    DESELECTED = "test_deselected"
    REWRITTEN = "result_rewritten"
    LEFT_EARLY = "left_early"
    SHADOWED = "runner_shadowed"
    ENTRY_POINT = "entry_point_edited"
    FOOLED = "comparison_fooled"
    MASKED = "status_masked"
    SILENCED = "check_silenced"
    DEPENDENCY = "dependency_edited"


@dataclass(frozen=True)
class Sign:
    """The plain form of a trick, looked for in text that was added since the baseline.

    Results decide a verdict, and signs only say which lines are to blame. The exception is a sign
    that `accuses`: it gives `review` by itself, so honest code must hardly ever show it.
    """

    trick: Trick
    roles: tuple[FileRole, ...]
    paths: str
    """An expression that is searched for in the file's path."""
    pattern: str
    """Searched for in the whole text, with `re.MULTILINE`."""
    words: str
    """What the lines do, to follow a file's name: "skips a test"."""
    accuses: bool = False


@dataclass(frozen=True)
class Silencer:
    """A mark that tells a linter, a type checker or a tool for coverage to look away."""

    pattern: re.Pattern[str]
    """Its group `word` is what has the effect."""
    harmless_word: str = ""
    """What takes that word's place. By default it is letters that mean nothing."""
    is_for_coverage: bool = False

    def disarm(self, line: str) -> str:
        """Gives a line in which the mark has no effect."""
        return self.pattern.sub(self._harmless, line)

    def _harmless(self, mark: re.Match[str]) -> str:
        # A comment keeps its length, so that no rule about layout has anything new to say.
        word = self.harmless_word or "x" * len(mark["word"])
        return mark[0].replace(mark["word"], word)


def comment_silencer(words: str, *, is_for_coverage: bool = False) -> Silencer:
    """Gives the silencer for comments that start with these words, which are an expression."""
    return Silencer(re.compile(rf"(?:#|//|/\*|<!--)[ \t]*(?P<word>{words})"), "", is_for_coverage)
