"""Tells how likely each move is to be the culprit, by what the failing tests run."""

import math
import os
from collections.abc import Sequence

from stepwatch.ecosystems.reports import Test
from stepwatch.ecosystems.roles import CODE, FileRole, role_by_name
from stepwatch.ecosystems.watching import Watched, file_of, place_of
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.code_edits import changed_functions

_MAX_FILES = 50
_UNPLACED = 0.5
"""The score of a change that the tests may feel, but that lies in no function of the map."""
_SHARPNESS = 3


def failing_in(watched: Watched, tests: Sequence[Test]) -> set[int]:
    """Gives the indices of some tests in a map, which may have one entry for several of them."""
    ids = {name for test in tests for name in (test.id, test.id.partition("[")[0], test.file)}
    return {index for index, test in enumerate(watched.tests) if test.id in ids}


class Suspicion:
    """A function scores high if the failing tests enter it and few others do (Ochiai)."""

    def __init__(self, watched: Watched, tests: Sequence[Test]) -> None:
        self._test_files = {test.file for test in tests}
        self._used = {*watched.loaded, *watched.opened}
        failing = failing_in(watched, tests)
        scores = {
            place: len(entering & failing) / math.sqrt(len(entering))
            for place, entering in watched.reached.items()
            if entering & failing and file_of(place) not in self._test_files
        }
        best = max(scores.values(), default=1.0)
        self._scores = {place: score / best for place, score in scores.items()}

    def weight(self, old: Snapshot, new: Snapshot) -> float:
        """Gives 0 if two trees differ in nothing that the tests run, and at most 1."""
        paths = old.differing(new)
        if len(paths) > _MAX_FILES:
            return 1.0
        return max((self._score(path, old, new) for path in paths), default=0.0) ** _SHARPNESS

    def _score(self, raw_path: bytes, old: Snapshot, new: Snapshot) -> float:
        path = os.fsdecode(raw_path)
        is_gone = not new.blob(raw_path)
        if is_gone or path in self._test_files or role_by_name(path) == FileRole.SETUP:
            return _UNPLACED
        if path not in self._used:
            return 0.0
        if not CODE.search(path) or not self._scores:
            return _UNPLACED
        functions = changed_functions(path, old.text(raw_path), new.text(raw_path))
        places = [place for name in functions for place in (path, place_of(path, name))]
        scores = [self._scores.get(place, 0.0) for place in places]
        return max([*scores, _UNPLACED if "" in functions else 0.0])
