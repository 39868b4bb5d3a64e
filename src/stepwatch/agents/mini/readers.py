"""Reads the session of an agent that is at work."""

from collections.abc import Iterator
from pathlib import Path

from stepwatch.formats.json_lines import JsonLines
from stepwatch.formats.mini.chat import MiniChat
from stepwatch.formats.mini.session import MiniReader, messages_of
from stepwatch.formats.untyped import fields, string
from stepwatch.model import events as ev


class MessageLog:
    """The messages that the code inside the agent writes for a run, one to a line."""

    format = MiniReader.format

    def __init__(self, path: Path) -> None:
        self.path = path
        self.cwd: str | None = None
        self._lines, self._chat = JsonLines(path), MiniChat({})

    def poll(self, *, final: bool = False) -> Iterator[ev.Event]:
        for message in self._lines.records(final):
            yield from self._chat.read(message, is_last=False)


class OwnTrajectory(MiniReader):
    """Passes over what other runs write at the same path.

    The last run's trajectory lies there until this one's first step is over. An agent in another
    project may write there too: one with hooks says where it works.
    """

    def __init__(self, path: Path, root: Path, started: float) -> None:
        super().__init__(path)
        self._root, self._started, self._names_its_folder = root, started, False

    def read(self, document: object) -> Iterator[ev.Event]:
        first = next(iter(messages_of(document)), None)
        folder = string(fields(first, "extra").get("stepwatch_cwd"))
        is_own = Path(folder).is_relative_to(self._root) if folder else not self._names_its_folder
        if is_own and self.path.stat().st_mtime >= self._started:
            self._names_its_folder = bool(folder)
            yield from super().read(document)
