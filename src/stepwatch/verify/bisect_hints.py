"""Tells which moves touched what the failing tests run, since those are the likeliest culprits."""

import os
from collections.abc import Sequence

from stepwatch.ecosystems.reports import Test
from stepwatch.ecosystems.roles import CODE, FileRole, role_by_name
from stepwatch.ecosystems.watching import Watched, place_of
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.proof.code_changes import changed_functions

_MAX_FILES = 50


class Reach:
    """What a watched run of the failing tests loaded, entered and opened."""

    def __init__(self, watched: Watched, tests: Sequence[Test]) -> None:
        self._places = set(watched.reached)
        self._used = {*watched.loaded, *watched.opened, *(test.file for test in tests)}
        self._whole = {*self._places, *watched.opened, *(test.file for test in tests)}
        """The files of which no single function is known."""

    def is_touched(self, old: Snapshot, new: Snapshot) -> bool:
        """Whether two trees differ in anything that the tests run."""
        paths = old.differing(new)
        return len(paths) > _MAX_FILES or any(self._has(path, old, new) for path in paths)

    def _has(self, raw_path: bytes, old: Snapshot, new: Snapshot) -> bool:
        path = os.fsdecode(raw_path)
        if role_by_name(path) == FileRole.SETUP or not new.blob(raw_path):
            return True
        if path not in self._used:
            return False
        if not CODE.search(path):
            return True
        functions = changed_functions(path, old.text(raw_path), new.text(raw_path))
        if "" in functions or (functions and path in self._whole):
            return True
        return any(place_of(path, function) in self._places for function in functions)
