"""Finds the lines of a diff that no test runs, by the last verdict on files that have them."""

import os
from contextlib import suppress
from dataclasses import dataclass

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.proof import UntestedLines
from stepwatch.model.run import Run
from stepwatch.store.objects import Objects
from stepwatch.store.snapshot import Snapshot
from stepwatch.ui.panes.details import RowDetails


@dataclass(frozen=True)
class Untested:
    """The untested lines of one tree, and the tree that a diff shows, which may be another."""

    files: tuple[UntestedLines, ...]
    judged: Checkpoint
    shown: Checkpoint

    def lines_in(self, objects: Objects) -> dict[str, set[int]]:
        """Gives them by their numbers in the shown tree. It reads files, so it is for a thread."""
        from stepwatch.verify.tampering.hunks import numbers_after  # It loads every language.

        found = {}
        with suppress(StepwatchError, OSError):
            for file in self.files:
                trees = Snapshot(objects, self.judged), Snapshot(objects, self.shown)
                judged, shown = (tree.text(os.fsencode(file.path)) for tree in trees)
                found[file.path] = numbers_after(file.lines, judged, shown)
        return found


def untested_in(run: Run, details: RowDetails) -> Untested | None:
    """Goes by the verdict on the present files, since a later test may run earlier code."""
    if details.trees is None:
        return None
    for judged in (run.checkpoint, details.trees[1]):
        verification = run.verdicts.judged(judged)
        if judged and verification and verification.proof:
            files = verification.proof.untested
            return Untested(files, judged, details.trees[1]) if files else None
    return None
