"""Remembers each check's last whole run: what its tests reach, how long they take, which failed."""

import hashlib
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from stepwatch.cleanroom.copying.records import load, save
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.reports import Test
from stepwatch.ecosystems.watching import TimedTest, Watched
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import Check

_MIN_TEST_SECONDS = 2.0
_MAX_FAILURES = 50


class LastRun(Struct):
    """It only orders tests, so it does no harm if it is outdated."""

    tree: Checkpoint | None = None
    seconds: float = 0.0
    watched: Watched = field(default_factory=Watched)
    failed: list[Test] = []

    @property
    def is_slow(self) -> bool:
        return is_slow(self.watched, self.seconds)


def is_slow(watched: Watched, whole_seconds: float) -> bool:
    """Whether to run a few of a check's tests is much quicker than to run it whole."""
    in_tests = sum(test.seconds for test in watched.tests)
    return in_tests >= max(_MIN_TEST_SECONDS, whole_seconds / 3)


class LastRuns:
    def __init__(self, state: Path) -> None:
        self._folder = state / "last-runs"
        self._loaded: dict[str, LastRun] = {}

    def of(self, check: Check) -> LastRun:
        if check.run not in self._loaded:
            self._loaded[check.run] = load(self._file(check), LastRun)
        return self._loaded[check.run]

    def note(self, check: Check, tree: Checkpoint, outcome: CheckOutcome) -> None:
        """Takes in a whole run. Where tests did not load, the earlier map is the better one."""
        if not outcome.ran:
            return
        if not (outcome.broken or outcome.left_early) or self.of(check).tree is None:
            self._loaded[check.run] = LastRun(tree, outcome.seconds, _map_of(outcome))
        self.note_failures(check, outcome.red)

    def note_failures(self, check: Check, tests: list[Test]) -> None:
        last = self.of(check)
        last.failed = [replace(test, output="") for test in tests[:_MAX_FAILURES]]
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            save(self._file(check), last)

    def _file(self, check: Check) -> Path:
        return self._folder / hashlib.sha256(check.run.encode()).hexdigest()[:32]


def _map_of(outcome: CheckOutcome) -> Watched:
    """Gives the map of the tests. With none, each is taken to be as slow as any other."""
    watched = outcome.watched
    if watched and watched.tests:
        return replace(watched, ran={}, ran_by_loading={}, ran_unattributed={}, listed={})
    selectable = [test for test in outcome.ran if test.file]
    share = outcome.seconds / len(outcome.ran) / 2  # The other half may be for building.
    return Watched(tests=[TimedTest(test.id, test.file, share) for test in selectable])
