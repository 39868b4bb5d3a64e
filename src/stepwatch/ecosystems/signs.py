"""The tricks that can make checks pass, and the signs by which their lines are found."""

from dataclasses import dataclass
from enum import StrEnum

from stepwatch.ecosystems.roles import FileRole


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
