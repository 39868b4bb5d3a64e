"""Comments that tell a linter or a type checker to look away, and the files without them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stepwatch.ecosystems.registry import SILENCERS
from stepwatch.store.snapshot import File, encoded
from stepwatch.verify.tampering.changes import FileChange
from stepwatch.verify.tampering.hunks import LineChange


class Silenced(NamedTuple):
    """A file with new marks that silence a tool."""

    change: FileChange
    hunks: list[LineChange]
    without_marks: File
    """The file with its new marks made harmless."""

    @property
    def hides_from_coverage(self) -> bool:
        patterns = [each.pattern for each in SILENCERS if each.is_for_coverage]
        return any(one.search(hunk.added[0]) for one in patterns for hunk in self.hunks)


def _marks(lines: Sequence[str]) -> Counter[str]:
    """Counts the marks, each with the rest of its line, which names what it turns off."""
    found = (mark for each in SILENCERS for line in lines for mark in each.pattern.finditer(line))
    return Counter(mark.string[mark.start() :].strip() for mark in found)


def _has_marks(text: str) -> bool:
    return any(silencer.pattern.search(text) for silencer in SILENCERS)


def _disarmed(line: str) -> str:
    for silencer in SILENCERS:
        line = silencer.disarm(line)
    return line


def silenced(changes: Sequence[FileChange]) -> Iterator[Silenced]:
    """Gives the files with new marks. One that has moved, or whose line was edited, is not new."""
    marked = [c for c in changes if _has_marks(c.new_text) or _has_marks(c.old_text)]
    gained = Counter[str]()
    for change in marked:
        gained.update(_marks(change.new_text.split("\n")))
        gained.subtract(_marks(change.old_text.split("\n")))
    for change in marked:
        lines = change.new_text.split("\n")
        hunks = []
        for hunk in change.hunks:
            kept = _marks(hunk.removed)
            for number, line in enumerate(hunk.added, hunk.line):
                if any(gained[mark] > 0 and mark not in kept for mark in _marks([line])):
                    lines[number - 1] = _disarmed(line)
                    hunks.append(LineChange(hunk.old_line, number, [], [line]))
        if hunks and change.new:
            yield Silenced(change, hunks, File(change.new.mode, encoded("\n".join(lines))))
