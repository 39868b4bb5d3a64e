"""Remembers how the checks went on a baseline, so that it is not run for every verdict."""

import hashlib
import time
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from stepwatch import __version__
from stepwatch.cleanroom import dependency_changes
from stepwatch.cleanroom.check_runner import CheckRunner
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.probing import Focus
from stepwatch.files import replace_file
from stepwatch.model.contract import Check
from stepwatch.store.project import Project
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.comparing import is_red_in, still_passed, ways_of_failing
from stepwatch.verify.needs import Needs

_MAX_RECORDS = 40
_LAYOUT = 2
"""It changes when a record comes to hold more, so that older ones are not used."""


class _Record(msgspec.Struct):
    """What is stored of one check on one set of files."""

    conditions: str
    outcome: CheckOutcome
    excused: set[int]
    """The ways of failing that a run of these files has been set against."""
    runs: int = 1
    first_at: float = 0.0


class KnownOutcomes:
    """Gives checks' outcomes on a baseline's files. It runs them only if none is remembered."""

    def __init__(self, project: Project, runner: CheckRunner, needs: Needs, run_id: str) -> None:
        self._project = project
        self._runner = runner
        self._needs = needs
        self._run_id = run_id
        self._folder = project.state / "baselines"
        self._outcomes: dict[tuple[str, Check], CheckOutcome] = {}
        """Those that this verification has used, by the key of their files and by their check."""
        self._last_known: dict[tuple[str, Check], CheckOutcome | None] = {}
        self._run_just_now: set[tuple[str, Check]] = set()

    def on(self, files: Snapshot, checks: Sequence[Check]) -> dict[str, CheckOutcome]:
        """Gives these checks' outcomes, by their names."""
        missing = []
        for check in checks:
            known = self.if_known(files, check)
            if known:
                self._outcomes[files.key, check] = known
            else:
                missing.append(check)
        if missing:
            self.keep(files, missing, self._runner.run(files, missing, focus=Focus(lines={})))
        return {check.name: self._outcomes[files.key, check] for check in checks}

    def if_known(self, files: Snapshot, check: Check) -> CheckOutcome | None:
        """Gives a check's outcome if that takes no run."""
        if (files.key, check) in self._outcomes:
            return self._outcomes[files.key, check]
        record = self._load(files, check)
        if record is None:
            return None
        with suppress(OSError):
            self._file(files, check).touch()  # The least used go first.
        return record.outcome if record.conditions == self._conditions else None

    def last_known(self, files: Snapshot, check: Check) -> CheckOutcome | None:
        """Gives a check's outcome, even one from before the dependencies changed."""
        if (files.key, check) in self._outcomes:
            return self._outcomes[files.key, check]
        if (files.key, check) not in self._last_known:
            record = self._load(files, check)
            self._last_known[files.key, check] = record.outcome if record else None
        return self._last_known[files.key, check]

    def to_set_against(self, now: CheckOutcome, files: Snapshot, check: Check) -> CheckOutcome:
        """Gives the outcome by which today's failures may count as old.

        An old failure may have been the machine's, with a database down, and hide a real one. So
        the check runs again: the first time, since the test may be flaky, and whenever a test has
        come to fail in another way. That run is not watched, in case watching is what it minds.
        """
        outcome = self.on(files, [check])[check.name]
        old_failures = ways_of_failing(test for test in now.red if is_red_in(outcome, test))
        if not old_failures or check.is_required:
            return outcome
        record = self._load(files, check)
        has_run_once = record is not None and record.runs == 1
        if record and not has_run_once and old_failures <= record.excused:
            return outcome
        if has_run_once or (files.key, check) not in self._run_just_now:
            self.keep(files, [check], self._runner.run(files, [check]))
        record = self._load(files, check)
        if record:
            record.excused |= old_failures
            self._save(files, check, record)
        return self._outcomes[files.key, check]

    def keep(
        self, files: Snapshot, checks: Sequence[Check], outcomes: Mapping[str, CheckOutcome]
    ) -> None:
        """Takes in the outcomes of checks that have just run on a baseline's files."""
        for check in checks:
            if check.name not in outcomes:
                continue
            outcome = _without_unfair_failures(outcomes[check.name])
            # A timeout may have been the machine's, so it is believed only within one run.
            if outcome.exit_code is not None or self._run_id:
                outcome = self.store(files, check, outcome)
            self._outcomes[files.key, check] = outcome
            self._run_just_now.add((files.key, check))

    def keep_green(
        self, files: Snapshot, checks: Sequence[Check], outcomes: Mapping[str, CheckOutcome]
    ) -> None:
        """Stores what passes on a tree, which may be the next run's baseline."""
        for check in checks:
            outcome = outcomes[check.name]
            if outcome.is_green and outcome.tests and not outcome.outdated:
                self.store(files, check, outcome)

    def store(self, files: Snapshot, check: Check, outcome: CheckOutcome) -> CheckOutcome:
        """Stores an outcome, and gives it with the tests that have ever passed on these files.

        Otherwise to remove a dependency would excuse the tests that need it.
        """
        record = _Record(self._conditions, outcome, ways_of_failing(outcome.red), 1, time.time())
        earlier = self._load(files, check)
        if earlier:
            outcome = replace(outcome, watched=outcome.watched or earlier.outcome.watched)
            outcome = replace(outcome, tests=outcome.tests | still_passed(earlier.outcome, outcome))
            record.excused |= earlier.excused
            record.runs += earlier.runs
            record.first_at = earlier.first_at
        tests = {id: replace(test, output="") for id, test in outcome.tests.items()}
        record.outcome = replace(outcome, output="", tests=tests)
        self._save(files, check, record)
        return outcome

    def first_ran_at(self, files: Snapshot, check: Check) -> float:
        record = self._load(files, check)
        return record.first_at if record else time.time()

    @cached_property
    def _conditions(self) -> str:
        """A text that changes when a failure may have gone away by itself, as by an install."""
        needs = self._needs
        needed = zlib.crc32(repr((sorted(needs.needed), sorted(needs.agents_work))).encode())
        dependencies = dependency_changes.stamp(self._project.root)
        return f"{self._run_id} {dependencies} {needed} {needs.skips_under_ci}"

    def _file(self, files: Snapshot, check: Check) -> Path:
        key = msgspec.json.encode((__version__, _LAYOUT, files.key, check))
        return self._folder / hashlib.sha256(key).hexdigest()[:32]

    def _load(self, files: Snapshot, check: Check) -> _Record | None:
        try:
            return msgspec.msgpack.decode(self._file(files, check).read_bytes(), type=_Record)
        except (OSError, msgspec.MsgspecError):
            return None

    def _save(self, files: Snapshot, check: Check, record: _Record) -> None:
        with suppress(OSError):  # It is only a cache.
            self._folder.mkdir(exist_ok=True)
            replace_file(self._file(files, check), msgspec.msgpack.encode(record))
            by_age = sorted(self._folder.iterdir(), key=lambda file: file.stat().st_mtime)
            for file in by_age[:-_MAX_RECORDS]:
                file.unlink()


def _without_unfair_failures(baseline: CheckOutcome) -> CheckOutcome:
    """Leaves out the tests that fail for want of an outdated build, and not by their source."""
    if not baseline.outdated:
        return baseline
    tests = {id: test for id, test in baseline.tests.items() if id not in baseline.missed_by}
    return replace(baseline, tests=tests)
