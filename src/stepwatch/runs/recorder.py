"""The one way in which anything happens to a run: into the journal, the fold and the listeners."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.run import Run
from stepwatch.store.journal import Journal, encode_event, read_journal

Listener = Callable[[ev.Event, bytes], None]
"""It is given each event, and that event's line in the journal."""


class Recorder:
    """Has a run's journal open for writing, and keeps the `Run` that it adds up to."""

    def __init__(self, path: Path, patience: float = 2.0) -> None:
        """`patience`: seconds to wait for another writer to close the journal."""
        self.journal = Journal(path, patience)
        try:
            self.run = Run.of(read_journal(path))
        except BaseException:
            self.journal.close()
            raise
        self._listeners: list[Listener] = []
        self._held_back: list[ev.Event] | None = None

    def subscribe(self, listener: Listener) -> None:
        self._listeners.append(listener)

    def record(self, event: ev.Event) -> None:
        if self._held_back is None:
            line = self._write(event)
            self.run.apply(event)
            self._tell(event, line)
        else:
            self._held_back.append(event)
            self.run.apply(event)
        self.run.compress_one_output()

    def hold_back(self) -> None:
        """Lets later events into the fold alone. They are dropped unless `let_through` follows."""
        self._held_back = []

    def let_through(self) -> None:
        """Journals the events that were held back, and all later ones."""
        events = self._held_back or []
        self._held_back = None
        for event in events:
            self._tell(event, self._write(event))

    def make_durable(self) -> None:
        """Puts all events so far on the disk, or raises."""
        self.let_through()
        try:
            self.journal.flush()
            self.journal.sync()
        except OSError as error:
            raise store_error(error, self.journal.path.parent) from None

    def _write(self, event: ev.Event) -> bytes:
        line = encode_event(event)
        if not isinstance(event, ev.UnjournalledEvent):
            with suppress(OSError):  # The line waits in `journal.unwritten`.
                self.journal.append(line)
        return line

    def _tell(self, event: ev.Event, line: bytes) -> None:
        for listener in self._listeners:
            listener(event, line)


def store_error(error: OSError, folder: Path) -> StepwatchError:
    return StepwatchError(
        f"cannot save to the store: {error.strerror}", f"make room on the disk that holds {folder}"
    )
