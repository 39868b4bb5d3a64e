"""What a stand-in kept of one start of a runner. `probes/record` writes it."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from stepwatch.ecosystems.reports import read_bounded

_END = re.compile(r"^stepwatch-exit (\d+)\n\Z", re.MULTILINE)
_COLOUR = re.compile(r"\x1b(?:\[[0-9;]*[A-Za-z]|\(B)|\x0f")
_OUTPUT_MOST = 20_000


@dataclass(frozen=True)
class Transcript:
    notes: tuple[str, ...]
    """The stand-in's own lines, each led by a word for its kind."""
    text: str
    exit_code: int | None
    """None if the stand-in did not see the runner end."""

    def noted(self, kind: str) -> list[str]:
        return [note[len(kind) + 1 :] for note in self.notes if note.startswith(f"{kind} ")]

    def inside(self, path: str) -> str | None:
        """A path as the runner saw it, perhaps in a container, from the project's root."""
        for root in self.noted("root"):
            if posixpath.isabs(path) and Path(path).is_relative_to(root):
                return posixpath.relpath(path, root)
        return None


def transcripts(reports: Path, runner: str) -> Iterator[Transcript]:
    for file in sorted(reports.glob(f"{runner}-*.out"), key=lambda f: (len(f.name), f.name)):
        notes, _, text = read_bounded(file).decode(errors="replace").partition("\n\n")
        end = _END.search(text, max(len(text) - 40, 0))
        text = _COLOUR.sub("", text[: end.start()] if end else text)
        yield Transcript(tuple(notes.split("\n")), text, int(end[1]) if end else None)


def clipped(output: str) -> str:
    output, half = output.strip("\n"), _OUTPUT_MOST // 2
    return output if len(output) <= _OUTPUT_MOST else f"{output[:half]}\n…\n{output[-half:]}"
