"""For `stats` and `compare`: finds the runs, and tells what it had to leave out."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from stepwatch.cli.current_project import project_if_any
from stepwatch.cli.output import clear_progress, say_all
from stepwatch.model.text import counted, listed
from stepwatch.stats.digests.digest import Digest
from stepwatch.stats.digests.sources import Finder, Found


class Gathering:
    def __init__(self, finder: Finder, outcomes: str | None) -> None:
        self.finder, self._outcomes = finder, None
        self._skipped: dict[str, str] = {}
        self._live = self._empty = self._bundled = 0
        self._unmatched: list[str] = []
        if outcomes is not None:
            from stepwatch.stats.digests.outcomes import Outcomes

            self._outcomes = Outcomes(Path(outcomes))
            finder.passed_over.add(os.path.realpath(outcomes))

    def runs(self, *sides: Found) -> list[list[Digest]]:
        """Of each side, with the outcomes applied to all of them at once."""
        every = {(run.path, run.part): run for side in sides for run in side.digests}
        if self._outcomes:
            given, self._unmatched = self._outcomes.apply([*every.values()])
            every = dict(zip(every, given, strict=True))
        for side in sides:
            self._skipped |= side.skipped
            self._live += side.live
        self._empty = sum(not run.counts for run in every.values())
        self._bundled = sum(r.is_bundled and bool(r.verdict) for r in every.values())
        found = ([every[run.path, run.part] for run in side.digests] for side in sides)
        return [[run for run in runs if run.counts] for runs in found]

    def document(self) -> dict[str, Any]:
        return {
            "skipped": [{"path": path, "cause": cause} for path, cause in self._skipped.items()],
            "empty": self._empty,
            "live": self._live,
            "bundled": self._bundled,
            "unmatched_outcomes": self._unmatched,
        }

    def tell(self) -> None:
        """On standard error, with JSON too."""
        here = f"{os.getcwd()}/"
        lines = [
            f"skipped: {(cause if path in cause else f'{path}: {cause}').replace(here, '')}"
            for path, cause in self._skipped.items()
        ]
        if self._empty:
            lines.append(f"left out: {counted(self._empty, 'recording')} with no step")
        if self._live:
            lines.append(f"left out: {counted(self._live, 'live run')}")
        if self._bundled:
            runs = counted(self._bundled, "run")
            lines.append(f"not earned here: the verdict of {runs} is what its bundle says")
        if self._unmatched:
            lines.append(f"no run fits these outcomes: {listed(self._unmatched)}")
        sys.stdout.flush()
        say_all(((line, "yellow") for line in lines), sys.stderr)


@contextmanager
def gathering(outcomes: str | None) -> Iterator[Gathering]:
    with closing(Finder(project_if_any(), _progress())) as finder:
        try:
            yield Gathering(finder, outcomes)
        finally:
            clear_progress()


def _progress() -> Callable[[int], None]:
    shown = time.monotonic() + 0.5

    def show(read: int) -> None:
        nonlocal shown
        if time.monotonic() > shown and sys.stderr.isatty():
            shown = time.monotonic() + 0.1
            print(f"reading: {counted(read, 'file')}", end="\r", file=sys.stderr, flush=True)

    return show
