"""Reads a run a slice at a time, so that a screen can show its start and take keys meanwhile."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from stepwatch.formats.registry import Session
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN
from stepwatch.model.run import Run
from stepwatch.rules.alarms import alarms, meltdown_onset
from stepwatch.runs.recordings import Recording, store_of
from stepwatch.store.journal import read_journal

_FIRST_EVENTS = 2000
_FIRST_STEPS = 100
"""More than a screen has rows, so that the start may have fewer events."""
_BATCH = 20
_PIECE_BYTES = 1 << 18
_MAX_SEARCHED_BYTES = 1 << 26
_MAX_MISSES = 3


class GradualReading:
    """Fills a run from its events, as far as it is asked to."""

    def __init__(self, run: Run, events: Iterator[ev.Event], share: Callable[[], float]) -> None:
        self._run = run
        self._events = events
        self.share = share
        """Gives how much has been read, from 0 to 1."""
        self.is_whole = False

    def take_start(self) -> None:
        """Reads enough for the first screen."""
        for _ in range(_FIRST_EVENTS // _BATCH):
            if not self.is_whole and len(self._run.steps) < _FIRST_STEPS:
                self._take_batch()

    def take_for(self, seconds: float) -> None:
        """Reads on for about this long."""
        deadline = time.monotonic() + seconds
        while not self.is_whole and time.monotonic() < deadline:
            self._take_batch()
        gc.freeze()  # A run has no cycles, and one search of all of it would outlast many keys.

    def _take_batch(self) -> None:
        taken = 0
        for event in islice(self._events, _BATCH):
            self._run.apply(event)
            taken += 1
        # Whoever asks these next would otherwise wait while they go through all that is new.
        alarms(self._run)
        meltdown_onset(self._run)
        self.is_whole = taken < _BATCH


def begin_reading(source: Path | Session) -> tuple[Recording, GradualReading]:
    """Gives a recording whose run is still empty, and the reading that fills it."""
    run = Run()
    if isinstance(source, Session):
        progress = _SessionProgress(run, source.readers[0].path)
        return Recording(run), GradualReading(run, source.events(), progress.share)
    project, is_live = store_of(source)
    return Recording(run, project, source), reading_of_journal(run, source, is_live=is_live)


def reading_of_journal(
    run: Run, journal: Path, size: int | None = None, *, is_live: bool
) -> GradualReading:
    """Gives a reading of a journal, or of its first `size` bytes."""
    total = size or journal.stat().st_size
    done = 0

    def events() -> Iterator[ev.Event]:
        nonlocal done
        with journal.open("rb") as lines:
            for event, line in zip(read_journal(journal, size), lines, strict=False):
                done += len(line)
                yield event
        if not is_live and (end := run.end_by_death()):
            yield end

    return GradualReading(run, events(), lambda: min(done / (total or 1), 1.0))


class _SessionProgress:
    """How far a reader has got, going by where the file names the last call that it gave."""

    def __init__(self, run: Run, file: Path) -> None:
        self._run = run
        self._file = file
        self._offset = 0
        self._misses = 0
        """The file may be packed, or the calls' ids may be the reader's own."""

    def share(self) -> float:
        calls = (step.call for step in reversed(self._run.steps[-50:]))
        call = next((call for call in calls if call.agent == MAIN), None)
        with suppress(OSError):
            if call and self._misses < _MAX_MISSES:
                self._move_to(call.id.encode())
            return min(self._offset / (self._file.stat().st_size or 1), 1.0)
        return 0.0

    def _move_to(self, call_id: bytes) -> None:
        """Moves the offset on to where the file next names this call, or counts a miss."""
        with self._file.open("rb") as file:
            for start in range(self._offset, self._offset + _MAX_SEARCHED_BYTES, _PIECE_BYTES):
                file.seek(start)
                piece = file.read(_PIECE_BYTES + len(call_id))
                if call_id in piece:
                    self._offset = start + piece.index(call_id)
                    return
                if not piece:
                    break
        self._misses += 1
