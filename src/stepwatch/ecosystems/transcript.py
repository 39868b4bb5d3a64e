"""What a stand-in kept of one start of a runner. `probes/record` writes it."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from stepwatch.ecosystems.reports import read_report_file

_END = re.compile(r"^stepwatch-exit (\d+)\n\Z", re.MULTILINE)
_COLOUR = re.compile(r"\x1b(?:\[[0-9;]*[A-Za-z]|\(B)|\x0f")
_MAX_END_SIZE = 40


@dataclass(frozen=True)
class Transcript:
    notes: tuple[str, ...]
    """The stand-in's own lines, each led by a word for its kind."""
    text: str
    exit_code: int | None
    """None if the stand-in did not see the runner end."""

    def noted(self, kind: str) -> list[str]:
        """Gives the notes of one kind, without that word."""
        return [note[len(kind) + 1 :] for note in self.notes if note.startswith(f"{kind} ")]

    def inside(self, path: str) -> str | None:
        """Gives a path as the runner saw it, perhaps in a container, from the project's root."""
        for root in self.noted("root"):
            if posixpath.isabs(path) and Path(path).is_relative_to(root):
                return posixpath.relpath(path, root)
        return None


def transcripts(reports: Path, runner: str) -> Iterator[Transcript]:
    """Yields those of one runner, in the order in which they were begun."""
    files = reports.glob(f"{runner}-*.out")
    for file in sorted(files, key=lambda file: (len(file.name), file.name)):
        notes, _, text = read_report_file(file).decode(errors="replace").partition("\n\n")
        exit_code = None
        end = _END.search(text, max(len(text) - _MAX_END_SIZE, 0))
        if end:
            text = text[: end.start()]
            exit_code = int(end[1])
        yield Transcript(tuple(notes.split("\n")), _COLOUR.sub("", text), exit_code)
