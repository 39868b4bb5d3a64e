"""Merges all that one attempt changed into the user's files as they are now."""

import os
from contextlib import closing

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.run import Run
from stepwatch.model.text import listed, path_text
from stepwatch.stats.trial.plan import Attempt, Trial, find_trial
from stepwatch.stats.trial.results import trial_results
from stepwatch.store.inputs import changed_inputs
from stepwatch.store.journal import read_journal
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.revert import without_step
from stepwatch.store.snapshot import Snapshot
from stepwatch.store.transfer import copy_trees, trees_in, with_entries
from stepwatch.store.trees import TreeEntry, differences, find
from stepwatch.verify.baseline.agent_versions import note_adopted_versions


def attempt_to_adopt(home: Project, name: str) -> tuple[Trial, Attempt]:
    """Finds an attempt by its id, or the best of a trial."""
    trial, attempt = find_trial(home, name)
    if attempt:
        return trial, attempt
    found = trial_results(trial)
    best = [task.best for task in found.tasks if task.best]
    if not best:
        raise StepwatchError(
            f"no attempt of trial {trial.id} has passed, so none is the best",
            f"to take one even so, name it, as in: --adopt {trial.id}-1",
        )
    if len(found.tasks) > 1:
        raise StepwatchError(
            f"trial {trial.id} has several tasks", f"name the best of one: {listed(best, 10)}"
        )
    return attempt_to_adopt(home, best[0])


def merge_attempt(
    home: Project, trial: Trial, attempt: Attempt, now: Checkpoint
) -> tuple[Checkpoint, list[str]]:
    """Saves the merged files in `home`'s store, and returns their checkpoint.

    What the user has changed since the trial began stays. Also returns the ignored and very large
    files that the attempt changed, which are left behind.
    """
    run = Run.of(read_journal(trial.journal(attempt)))
    assert run.start and run.end_checkpoint
    copy_trees(trial.project.store, home.store, trees_in((run.start, run.end_checkpoint)))
    with closing(Objects(home.store)) as objects:
        work = _with_newly_ignored(objects, run.start, run.end_checkpoint)
        # Taking back a step from the attempt's work to its start adds that work.
        sides = (replace(now, tree=tree) for tree in (work, run.start.tree, now.tree))
        result, conflicts = without_step(objects, *sides)
        objects.sync()
        if not conflicts:
            note_adopted_versions(Snapshot(objects, now), Snapshot(objects, result), home.root)
        inputs = changed_inputs(objects, run.start, run.end_checkpoint)
        behind = [name for name in inputs if not find(objects, work, os.fsencode(name))]
    if conflicts:
        raise StepwatchError(
            f"nothing was changed: your files have changed since the trial began, and conflict "
            f"with {run.info.id} in {listed([*map(path_text, conflicts)], 5)}",
            f"undo those edits, or take what you need from `stepwatch diff {run.info.id}`",
        )
    return result, behind


def _with_newly_ignored(objects: Objects, start: Checkpoint, end: Checkpoint) -> str:
    """Returns an attempt's last tree, with the files that it only came to ignore put back."""
    kept: dict[bytes, TreeEntry] = {}
    for path, before, after in differences(objects, start.tree, end.tree):
        if not before or before.is_folder or after:
            continue
        ignored = find(objects, end.ignored, path)
        if ignored:
            has_content = not (ignored.gap or ignored.is_folder)
            kept[path] = ignored if has_content else before
    return with_entries(objects, end.tree, kept) if kept else end.tree
