"""Finds out whether tests that run in the project do not run in the copy, for want of some file.

The copy has no ignored folder and no outdated build. When there is a sign that tests miss them,
the check runs once more with all of those lent as they are. That run judges nothing: it only shows
whether any test needs them. If one does, they are lent from then on, for as long as they are
current.
"""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.write_guard import was_blocked
from stepwatch.ecosystems.reports import TestStatus
from stepwatch.files import read_small, replace_file
from stepwatch.model.contract import Check
from stepwatch.verify.comparing import is_red_in, ways_of_failing

LENDING = "files"
"""The name of the trial with all that the copy lacks."""
_KEPT = 200


class _Record(msgspec.Struct):
    lends: frozenset[bytes] = frozenset()
    harmless: list[str] = []
    """Outcomes, by `_digest`, that a trial did not change."""
    introduced: frozenset[bytes] = frozenset()
    """What an agent has written to, and the tests depend on. A clone would lack it."""
    reads: dict[str, bool] = {}
    """By a mark of a check and of the code that names some data: whether its tests read that."""
    skips_under_ci: bool = False
    """Some tests run in the project, and skip when `CI` is set."""
    accepted: float = 0.0
    """When the user last accepted the project's files, and so all that was introduced."""


class Needs:
    """What a project's checks have been seen to need, and what must not be lent to them."""

    def __init__(self, state: Path) -> None:
        self._file, self._record = state / "needs", _Record()
        with suppress(msgspec.MsgspecError):
            self._record = msgspec.msgpack.decode(read_small(self._file), type=_Record)

    @property
    def lends(self) -> frozenset[bytes]:
        return self._record.lends

    @property
    def introduced(self) -> frozenset[bytes]:
        return self._record.introduced

    @property
    def accepted(self) -> float:
        return self._record.accepted

    @property
    def skips_under_ci(self) -> bool:
        return self._record.skips_under_ci

    def has_tried(self, trial: str, check: Check, now: CheckOutcome) -> bool:
        """Whether a trial has been made with these same tests failing or skipped."""
        return _digest(check, now, trial) in self._record.harmless

    def note_tried(self, trial: str, check: Check, now: CheckOutcome) -> None:
        self._record.harmless = [*self._record.harmless[-_KEPT:], _digest(check, now, trial)]
        self._save()

    def note_skips_under_ci(self) -> None:
        self._record.skips_under_ci = True
        self._save()

    def reads_data(self, check: Check, code: object, find_out: Callable[[], bool]) -> bool:
        """Whether a check's tests read some data. It finds out once for each state of that code."""
        key = hashlib.sha256(msgspec.msgpack.encode((check, code))).hexdigest()[:16]
        if key not in self._record.reads:
            self._record.reads = dict([*self._record.reads.items()][-_KEPT:]) | {key: find_out()}
            self._save()
        return self._record.reads[key]

    def is_in_doubt(self, check: Check, now: CheckOutcome, *, has_only_old_failures: bool) -> bool:
        """Whether what the copy lacks may have kept tests from running."""
        is_suspect = now.skipped or now.outdated or has_only_old_failures
        return bool(is_suspect) and not self.has_tried(LENDING, check, now)

    def note_needed(self, paths: Iterable[bytes]) -> None:
        self._record.lends |= frozenset(paths)
        self._save()

    def note_introduced(self, paths: Iterable[bytes]) -> None:
        if new := frozenset(paths) - self._record.introduced:
            self._record.introduced |= new
            self._save()

    def note_accepted(self, at: float) -> None:
        self._record.introduced, self._record.accepted = frozenset(), at
        self._save()

    def _save(self) -> None:
        with suppress(OSError):
            replace_file(self._file, msgspec.msgpack.encode(self._record))


def _digest(check: Check, now: CheckOutcome, trial: str) -> str:
    idle = sorted(id for id, test in now.tests.items() if test.status != TestStatus.PASSED)
    about = trial, check, idle, sorted(now.left_out), now.fails_as_a_whole
    return hashlib.sha256(msgspec.msgpack.encode(about)).hexdigest()[:16]


def gains_by_lending(
    now: CheckOutcome, with_all: CheckOutcome, *, has_only_old_failures: bool
) -> bool:
    """Whether a check gets further with all that the copy lacked."""
    if was_blocked(with_all) and not was_blocked(now):
        return True  # It got as far as to write through a link in one of them.
    if (now.error or now.fails_as_a_whole) and not now.ran:
        return with_all.is_green or bool(with_all.ran)
    for test in with_all.ran:
        before = now.tests.get(test.id)
        if before is None or before.status == TestStatus.SKIPPED:
            return True
        names_what_it_lacked = test.id in now.missed_by
        if before.status.is_red and test.status == TestStatus.PASSED:
            if names_what_it_lacked or has_only_old_failures:  # A new one may be a flaky test's.
                return True
        elif names_what_it_lacked and ways_of_failing([test]) != ways_of_failing([before]):
            return True  # It now gets as far as a failure of its own.
    return False


def breaks_by_lending(now: CheckOutcome, with_all: CheckOutcome) -> bool:
    """Whether a check has a new failure once it has what the copy lacked."""
    is_unreported = now.is_green and not now.tests and bool(with_all.exit_code)
    return is_unreported or any(not is_red_in(now, test) for test in with_all.red)
