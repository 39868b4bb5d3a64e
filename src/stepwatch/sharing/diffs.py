"""Reads a run's diffs without the content of ignored and secret files."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.diffs import FileDiff
from stepwatch.model.rows import Step
from stepwatch.runs.recordings import Recording
from stepwatch.sharing.redaction import Redactor, secret_files
from stepwatch.sharing.shareable import ignored_from_the_first, is_secret_diff, without_secret_lines
from stepwatch.store.diff import diff, is_ignored, step_diff
from stepwatch.store.objects import Objects
from stepwatch.store.trees import find, parents


class SharedDiffs:
    """Gives diffs to share, or None for one that the store lacks.

    The redactor learns from each whole file, as a hunk may show a secret without its context.
    So ask for all diffs first, and redact afterwards.
    """

    def __init__(self, recording: Recording, redactor: Redactor) -> None:
        self._last, self._redactor = recording.run.checkpoint, redactor
        self._objects = Objects(recording.project.store) if recording.project else None
        self._learnt: set[str] = set()
        self._private: set[bytes] = set()
        self._secret: set[bytes] = set()
        if self._objects:
            checkpoints = [*recording.run.tree_history.checkpoints()]
            self._secret = set(secret_files(self._objects, checkpoints))
            with suppress(StepwatchError):  # Where gc has been, there are no diffs to show either.
                self._private = ignored_from_the_first(self._objects, checkpoints)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._objects:
            self._objects.close()

    def between(self, before: Checkpoint | None, after: Checkpoint | None) -> list[FileDiff] | None:
        if self._objects and before and after:
            with suppress(StepwatchError):
                return self._shown(self._objects, diff(self._objects, before, after), before, after)
        return None

    def of_step(self, step: Step) -> list[FileDiff] | None:
        if self._objects and step.before and step.after:
            with suppress(StepwatchError):
                files = step_diff(self._objects, step)
                return self._shown(self._objects, files, step.before, step.until or step.after)
        return None

    def _shown(
        self, objects: Objects, files: Sequence[FileDiff], before: Checkpoint, after: Checkpoint
    ) -> list[FileDiff]:
        """Takes the lines out of private files' diffs, and has the redactor learn the others."""
        shown = [self._without_private_lines(objects, file) for file in files]
        for file in shown:
            if file.hunks and self._redactor.is_on:
                self._learn(objects, before, file.old_path or file.path)
                self._learn(objects, after, file.path)
        return shown

    def _without_private_lines(self, objects: Objects, file: FileDiff) -> FileDiff:
        if not file.hunks:
            return file
        if is_secret_diff(file, self._secret):
            return without_secret_lines(file)
        if self._last and is_ignored(objects, self._last, file.path):
            return replace(file, hunks=(), note="ignored by now, so it is not shown")
        if self._is_private(file):
            return replace(file, hunks=(), note="once ignored, so it is not shown")
        return file

    def _is_private(self, file: FileDiff) -> bool:
        """Whether the file was ignored before it became the project's."""
        path = os.fsencode(file.old_path or file.path)
        return not self._private.isdisjoint([path, *parents(path)])

    def _learn(self, objects: Objects, checkpoint: Checkpoint, path: str) -> None:
        """Has the redactor learn the secrets in one version of a file."""
        entry = find(objects, checkpoint.tree, os.fsencode(path))
        if entry and not (entry.is_folder or entry.gap) and entry.id not in self._learnt:
            self._learnt.add(entry.id)
            self._redactor.learn(objects.read(entry.id), path)
