"""What changed in a file, whether a checkpoint or a session says so."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from stepwatch.model.text import counted


class Change(StrEnum):
    ADDED = "added"
    DELETED = "deleted"
    MODIFIED = "modified"
    RENAMED = "renamed"


class Hunk(Struct, frozen=True):
    old_start: int
    new_start: int
    """Line numbers from 1. Both are 0 where a session does not say where the change lies."""
    lines: tuple[str, ...]
    """Each starts with a space, `-`, `+` or a backslash, as in a unified diff."""

    @property
    def header(self) -> str:
        """The hunk's `@@` line. As in git, a side with no lines is named by the line before it."""

        def span(start: int, signs: str) -> str:
            count = sum(line[:1] in signs for line in self.lines)
            return f"{max(start, 1) - (not count)},{count}"

        return f"@@ -{span(self.old_start, ' -')} +{span(self.new_start, ' +')} @@"


class FileDiff(Struct, frozen=True, omit_defaults=True):
    path: str
    change: Change
    hunks: tuple[Hunk, ...] = ()
    old_path: str | None = None
    binary: bool = False
    note: str = ""
    """What hunks cannot show: a mode, a size, or that the content is missing."""
    modes: tuple[int, int] | None = None
    """Git's, before and after, with 0 for no file. Only where a patch can make the change."""

    def count(self, sign: str) -> int:
        """Counts the lines that start with `+`, or with `-`."""
        return sum(line.startswith(sign) for hunk in self.hunks for line in hunk.lines)


def summary(files: Sequence[FileDiff]) -> str:
    if not files:
        return "no change"
    added, removed = (sum(file.count(sign) for file in files) for sign in "+-")
    return f"{counted(len(files), 'file')} +{added:,} −{removed:,}"
