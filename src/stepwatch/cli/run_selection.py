"""Finds the runs that `stats` and `compare` count, and tells what had to be left out."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from stepwatch.cli.current_project import project_if_any
from stepwatch.cli.output import clear_progress, say_all
from stepwatch.cli.parser import CommandParser
from stepwatch.model.text import counted, listed
from stepwatch.stats.digests.digest import Digest
from stepwatch.stats.digests.sources import FoundRuns, RunFinder


def add_outcomes_flag(parser: CommandParser) -> None:
    text = "known results for outside sessions, as JSON or CSV"
    parser.add_argument("--outcomes", metavar="FILE", help=text)


class RunSelection:
    """The runs that count for the statistics, and a tally of those that do not."""

    def __init__(self, finder: RunFinder, outcomes: str | None) -> None:
        self.finder = finder
        self._outcomes = None
        self._skipped: dict[str, str] = {}
        self._live = self._empty = self._bundled = 0
        self._unmatched: list[str] = []
        if outcomes is not None:
            from stepwatch.stats.digests.outcomes import OutcomesFile

            self._outcomes = OutcomesFile(Path(outcomes))
            finder.passed_over.add(os.path.realpath(outcomes))

    def runs(self, *sides: FoundRuns) -> list[list[Digest]]:
        """Gives the runs of each side that count, with the outcomes applied to all at once."""
        every = {(run.path, run.part): run for side in sides for run in side.digests}
        if self._outcomes:
            given, self._unmatched = self._outcomes.apply([*every.values()])
            every = dict(zip(every, given, strict=True))
        for side in sides:
            self._skipped |= side.skipped
            self._live += side.live
        self._empty = len([run for run in every.values() if not run.counts])
        self._bundled = len([run for run in every.values() if run.is_bundled and run.verdict])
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

    def show_left_out(self) -> None:
        """Prints what was left out on standard error, with --json too."""
        here = f"{os.getcwd()}/"
        lines = []
        for path, cause in self._skipped.items():
            if path not in cause:
                cause = f"{path}: {cause}"
            lines.append(f"skipped: {cause.replace(here, '')}")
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
def selecting_runs(outcomes: str | None) -> Iterator[RunSelection]:
    with closing(RunFinder(project_if_any(), _progress_printer())) as finder:
        try:
            yield RunSelection(finder, outcomes)
        finally:
            clear_progress()


def _progress_printer() -> Callable[[int], None]:
    next_update = time.monotonic() + 0.5

    def show(read: int) -> None:
        nonlocal next_update
        if time.monotonic() > next_update and sys.stderr.isatty():
            next_update = time.monotonic() + 0.1
            print(f"reading: {counted(read, 'file')}", end="\r", file=sys.stderr, flush=True)

    return show
