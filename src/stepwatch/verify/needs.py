"""Remembers what a project's checks have been seen to need, and which trials showed nothing."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.reports import TestStatus
from stepwatch.files import read_small, replace_file
from stepwatch.model.contract import Check

_MAX_TRIALS = 200


class NeedsChanged(Exception):
    """More is known of what the checks need, so all that has run so far has to run anew."""


class _Record(msgspec.Struct, rename={"needed": "lends", "agents_work": "introduced"}):
    needed: frozenset[bytes] = frozenset()
    harmless: list[str] = []
    """Outcomes, by `_digest`, that a trial did not change."""
    agents_work: frozenset[bytes] = frozenset()
    reads: dict[str, bool] = {}
    """By a mark of a check and of the code that names some data: whether its tests read that."""
    skips_under_ci: bool = False
    accepted: float = 0.0


class Needs:
    def __init__(self, state: Path) -> None:
        self._file = state / "needs"
        self._record = _Record()
        with suppress(msgspec.MsgspecError):
            self._record = msgspec.msgpack.decode(read_small(self._file), type=_Record)

    @property
    def needed(self) -> frozenset[bytes]:
        """The ignored folders and unsaved files that tests need. A room has the current ones."""
        return self._record.needed

    @property
    def agents_work(self) -> frozenset[bytes]:
        """Those that an agent has written to. No room has them, since a clone would not."""
        return self._record.agents_work

    @property
    def accepted(self) -> float:
        """When the user last accepted the project's files, and so all of the agent's work."""
        return self._record.accepted

    @property
    def skips_under_ci(self) -> bool:
        """Whether some tests run in the project, and skip when `CI` is set."""
        return self._record.skips_under_ci

    def has_tried(self, trial: str, check: Check, now: CheckOutcome) -> bool:
        """Whether a trial has been made with these same tests failing or skipped."""
        return _digest(trial, check, now) in self._record.harmless

    def reads_data(self, check: Check, code: object, find_out: Callable[[], bool]) -> bool:
        """Whether a check's tests read some data. It finds out once for each state of that code."""
        key = _short_hash((check, code))
        if key not in self._record.reads:
            recent = list(self._record.reads.items())[-_MAX_TRIALS:]
            self._record.reads = dict(recent) | {key: find_out()}
            self._save()
        return self._record.reads[key]

    def note_tried(self, trial: str, check: Check, now: CheckOutcome) -> None:
        recent = self._record.harmless[-_MAX_TRIALS:]
        self._record.harmless = [*recent, _digest(trial, check, now)]
        self._save()

    def note_skips_under_ci(self) -> None:
        self._record.skips_under_ci = True
        self._save()

    def note_needed(self, paths: Iterable[bytes]) -> None:
        self._record.needed |= frozenset(paths)
        self._save()

    def note_agents_work(self, paths: Iterable[bytes]) -> None:
        new = frozenset(paths) - self._record.agents_work
        if new:
            self._record.agents_work |= new
            self._save()

    def note_accepted(self, at: float) -> None:
        self._record.agents_work = frozenset()
        self._record.accepted = at
        self._save()

    def _save(self) -> None:
        with suppress(OSError):
            replace_file(self._file, msgspec.msgpack.encode(self._record))


def _digest(trial: str, check: Check, now: CheckOutcome) -> str:
    not_passed = sorted(id for id, test in now.tests.items() if test.status != TestStatus.PASSED)
    return _short_hash((trial, check, not_passed, sorted(now.left_out), now.fails_as_a_whole))


def _short_hash(value: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(value)).hexdigest()[:16]
