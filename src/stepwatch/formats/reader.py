"""What every session format offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from stepwatch.errors import StepwatchError
from stepwatch.formats.document import FileHead
from stepwatch.formats.repeats import RepeatFilter
from stepwatch.formats.tail import version_of
from stepwatch.formats.traits import AgentTraits
from stepwatch.model import events as ev


class Reader(Protocol):
    format: str
    path: Path
    cwd: str | None
    """The folder that the session was recorded in, once a poll has seen it."""

    def poll(self, *, final: bool = False) -> Iterator[ev.Event]:
        """Yields the events that are new since the last poll.

        `final` says that the file is complete. A last line with no newline is then taken if it
        parses, and ignored, uncounted, if it is cut off. What was held back is let go.
        """
        ...


class Format(Struct, frozen=True):
    name: str
    agent: str
    recognises: Callable[[FileHead], bool]
    runs: Callable[[Path], Sequence[Reader]]
    """A reader for each run that the file holds, oldest first."""
    recognises_folder: Callable[[Path], bool] = lambda folder: False
    """For a format whose session is a folder of files."""
    session_inside: Callable[[Path], Reader | None] = lambda path: None
    """Opens `FILE/NAME`, for a format that keeps named sessions in one file."""
    traits: AgentTraits = AgentTraits()


class RereadingReader(ABC):
    """Reads a file that its agent writes anew each time, and tells each event only once."""

    format: str

    def __init__(self, path: Path) -> None:
        self.path = path
        self.cwd: str | None = None
        self._repeats, self._readings = RepeatFilter(), 0
        self._read: object = None

    @abstractmethod
    def events(self, *, final: bool) -> Iterable[ev.Event]:
        """Gives all that the file holds now. It may raise while that is half written."""

    def version(self) -> object:
        """Gives a value that changes when the session does."""
        return version_of(self.path.stat())

    def poll(self, *, final: bool = False) -> Iterator[ev.Event]:
        try:
            version = self.version(), final
            if version == self._read:
                return
            events = list(self.events(final=final))
        except (OSError, StepwatchError):
            if final:
                raise
            return
        self._readings += 1
        for event in events:
            if self._repeats.is_new(event_key(event), self._readings):
                yield event
        self._read = version


def event_key(event: ev.Event) -> object:
    """Identifies an event without its time, which some agents change as they rewrite a record."""
    match event:
        case ev.CallStarted():
            return "started", event.call.id
        case ev.CallEnded():
            return "ended", event.id, event.outcome
        case ev.TokensUsed():
            return "tokens", event.id, event.input, event.output
        case ev.Prompted() | ev.Said() | ev.Noticed():
            return type(event), hash(event.text)
        case ev.TurnEnded():
            return "turn", hash(event.message), event.interrupted
        case _:
            return type(event)
