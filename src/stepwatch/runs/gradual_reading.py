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

_FIRST_EVENTS, _FIRST_STEPS = 2000, 100
"""The start is this many events, or fewer if they hold more steps than a screen has rows."""
_BATCH = 20
_PIECE, _SEARCHED_MOST = 1 << 18, 1 << 26


class GradualReading:
    def __init__(self, run: Run, events: Iterator[ev.Event], share: Callable[[], float]) -> None:
        self._run, self._events, self.share = run, events, share
        self.is_whole = False

    def take_start(self) -> None:
        for _ in range(_FIRST_EVENTS // _BATCH):
            if not self.is_whole and len(self._run.steps) < _FIRST_STEPS:
                self._take_batch()

    def take_for(self, seconds: float) -> None:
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
    """The recording's run is empty until the intake fills it."""
    run = Run()
    if isinstance(source, Session):
        place = _Place(run, source.readers[0].path)
        return Recording(run), GradualReading(run, source.events(), place.share)
    project, is_live = store_of(source)
    return Recording(run, project, source), reading_of_journal(run, source, is_live=is_live)


def reading_of_journal(
    run: Run, journal: Path, size: int | None = None, *, is_live: bool
) -> GradualReading:
    """Of its first `size` bytes."""
    done, total = 0, size or journal.stat().st_size

    def events() -> Iterator[ev.Event]:
        nonlocal done
        with journal.open("rb") as lines:
            for event, line in zip(read_journal(journal, size), lines, strict=False):
                done += len(line)
                yield event
        if not is_live and (end := run.end_by_death()):
            yield end

    return GradualReading(run, events(), lambda: min(done / (total or 1), 1.0))


class _Place:
    """How far a reader has got, going by where the file names the last call that it gave."""

    def __init__(self, run: Run, file: Path) -> None:
        self._run, self._file, self._offset = run, file, 0
        self._misses = 0

    def share(self) -> float:
        calls = (step.call for step in reversed(self._run.steps[-50:]))
        call = next((call for call in calls if call.agent == MAIN), None)
        with suppress(OSError):
            if call and self._misses < 3:  # It may be packed, or its ids may be the reader's own.
                self._misses += not self._find(call.id.encode())
            return min(self._offset / (self._file.stat().st_size or 1), 1.0)
        return 0.0

    def _find(self, id: bytes) -> bool:
        with self._file.open("rb") as file:
            for start in range(self._offset, self._offset + _SEARCHED_MOST, _PIECE):
                file.seek(start)
                if (found := (piece := file.read(_PIECE + len(id))).find(id)) >= 0:
                    self._offset = start + found
                    return True
                if not piece:
                    break
        return False
