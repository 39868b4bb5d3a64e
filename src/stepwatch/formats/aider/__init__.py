"""Aider's chat history: Markdown, with a heading for each run."""

import re
from collections.abc import Iterator
from pathlib import Path

from stepwatch.formats.aider.chat import AiderChat
from stepwatch.formats.aider.entries import EntrySplitter
from stepwatch.formats.appended import AppendedRun, RunStart, appended_runs
from stepwatch.formats.document import FileHead
from stepwatch.formats.reader import Format
from stepwatch.formats.traits import AgentTraits
from stepwatch.model import events as ev

_STARTS = re.compile(rb"\s*# aider chat started at [-\d :]+(?:\n|\Z)")
_EXCERPT = re.compile(rb"(?m)^> (?:Aider v\d|Applied edit to |Tokens: \S+ sent).*  $")


class _History:
    def __init__(self, cwd: str | None) -> None:
        self._entries, self._chat = EntrySplitter(), AiderChat(cwd)

    def read(self, line: bytes) -> Iterator[ev.Event | RunStart]:
        if not line:
            yield ev.Skipped(0)
            return
        for entry in self._entries.read(line.decode(errors="replace").rstrip("\r\n")):
            yield from self._chat.read(entry)

    def is_whole(self, line: bytes, final: bool) -> bool:
        return final and self._entries.is_whole(line.decode(errors="replace").rstrip("\r"))

    def finish(self) -> Iterator[ev.Event | RunStart]:
        for entry in self._entries.flush():
            yield from self._chat.read(entry)
        yield from self._chat.end_turn(final=True)


def _runs(path: Path) -> list[AppendedRun]:
    """Gives the history's runs. It names no project, but Aider keeps it at the repo's root."""
    folder = path.resolve().parent
    at_home = path.name == ".aider.chat.history.md" and (folder / ".git").exists()
    return appended_runs("aider", path, lambda: _History(str(folder) if at_home else None))


def _recognises(head: FileHead) -> bool:
    data = head.data.replace(b"\r", b"\n")
    is_excerpt = data.lstrip().startswith((b"> ", b"#### ")) and _EXCERPT.search(data)
    return bool(_STARTS.match(data) or is_excerpt)


_TRAITS = AgentTraits(
    home_folders=(".aider",),
    project_records=(
        ".aider.chat.history.md",
        ".aider.input.history",
        *(f".aider.tags.cache.v{version}" for version in range(3, 7)),
    ),
)
FORMAT = Format("aider", "aider", _recognises, _runs, traits=_TRAITS)
