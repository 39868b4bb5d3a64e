"""Remembers how the checks went on a baseline, so that it is not run for every verdict."""

import hashlib
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from stepwatch import __version__
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.reports import Test
from stepwatch.files import replace_file
from stepwatch.model.contract import Check
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.comparing import still_passed, ways_of_failing

_KEPT = 40


class _Record(msgspec.Struct):
    conditions: str
    outcome: CheckOutcome
    excused: set[int]
    """The ways of failing that a run of the baseline has been set against."""
    runs: int = 1
    first_at: float = 0.0


class Results:
    def __init__(self, state: Path, conditions: str) -> None:
        """`conditions` changes when a failure may have gone away by itself, as by an install."""
        self._folder, self._conditions = state / "baselines", conditions

    def _file(self, files: Snapshot, check: Check) -> Path:
        subject = msgspec.json.encode((__version__, files.key, check))
        return self._folder / hashlib.sha256(subject).hexdigest()[:32]

    def _load(self, files: Snapshot, check: Check) -> _Record | None:
        try:
            return msgspec.msgpack.decode(self._file(files, check).read_bytes(), type=_Record)
        except (OSError, msgspec.MsgspecError):
            return None

    def _save(self, files: Snapshot, check: Check, record: _Record) -> None:
        with suppress(OSError):  # It is only a cache.
            self._folder.mkdir(exist_ok=True)
            replace_file(self._file(files, check), msgspec.msgpack.encode(record))
            for old in sorted(self._folder.iterdir(), key=lambda f: f.stat().st_mtime)[:-_KEPT]:
                old.unlink()

    def get(self, files: Snapshot, check: Check) -> CheckOutcome | None:
        if found := self._load(files, check):
            with suppress(OSError):
                self._file(files, check).touch()  # The least used go first.
        return found.outcome if found and found.conditions == self._conditions else None

    def put(self, files: Snapshot, check: Check, outcome: CheckOutcome) -> CheckOutcome:
        """What has once passed there stays passed, or removing a dependency would excuse it."""
        excused, runs, first_at = ways_of_failing(outcome.red), 1, time.time()
        if found := self._load(files, check):
            outcome = replace(outcome, tests=outcome.tests | still_passed(found.outcome, outcome))
            excused, runs, first_at = excused | found.excused, found.runs + 1, found.first_at
        tests = {id: replace(test, output="") for id, test in outcome.tests.items()}
        bare = replace(outcome, output="", tests=tests)
        self._save(files, check, _Record(self._conditions, bare, excused, runs, first_at))
        return outcome

    def first_ran_at(self, files: Snapshot, check: Check) -> float:
        found = self._load(files, check)
        return found.first_at if found else time.time()

    def has_run_once(self, files: Snapshot, check: Check) -> bool:
        """Whether only one run vouches for its failures, which may then be a flaky test's."""
        found = self._load(files, check)
        return found is not None and found.runs == 1

    def has_excused(self, files: Snapshot, check: Check, failures: Iterable[Test]) -> bool:
        found = self._load(files, check)
        return found is not None and ways_of_failing(failures) <= found.excused

    def excuse(self, files: Snapshot, check: Check, failures: Iterable[Test]) -> None:
        if found := self._load(files, check):
            found.excused |= ways_of_failing(failures)
            self._save(files, check, found)
