"""Remembers how the checks went on a baseline, so that it is run once and not for every verdict."""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from stepwatch import __version__
from stepwatch.model.contract import Check
from stepwatch.store.files import replace_file
from stepwatch.verify.outcome import Outcome
from stepwatch.verify.reports import Status
from stepwatch.verify.snapshot import Snapshot

_KEPT = 40


class Results:
    def __init__(self, state: Path, conditions: str) -> None:
        """`conditions` changes when a failure may have gone away by itself, as by an install."""
        self._folder, self._conditions = state / "baselines", conditions

    def _file(self, files: Snapshot, check: Check) -> Path:
        subject = msgspec.json.encode((__version__, files.key, check))
        return self._folder / hashlib.sha256(subject).hexdigest()[:32]

    def _load(self, files: Snapshot, check: Check) -> tuple[str, Outcome] | None:
        try:
            data = self._file(files, check).read_bytes()
            return msgspec.msgpack.decode(data, type=tuple[str, Outcome])
        except (OSError, msgspec.MsgspecError):
            return None

    def get(self, files: Snapshot, check: Check) -> Outcome | None:
        found = self._load(files, check)
        return found[1] if found and found[0] == self._conditions else None

    def put(self, files: Snapshot, check: Check, outcome: Outcome) -> Outcome:
        """What has once passed there stays passed, or removing a dependency would excuse it."""
        if found := self._load(files, check):
            passed = {id: t for id, t in found[1].tests.items() if t.status == Status.PASSED}
            outcome = replace(outcome, tests=outcome.tests | passed)
        tests = {id: replace(test, output="") for id, test in outcome.tests.items()}
        kept = self._conditions, replace(outcome, output="", tests=tests)
        with suppress(OSError):  # It is only a cache.
            self._folder.mkdir(exist_ok=True)
            replace_file(self._file(files, check), msgspec.msgpack.encode(kept))
            for old in sorted(self._folder.iterdir(), key=lambda f: f.stat().st_mtime)[:-_KEPT]:
                old.unlink()
        return outcome
