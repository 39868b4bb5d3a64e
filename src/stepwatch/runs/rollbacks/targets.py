"""Works out where a rollback, an undo, or the revert of one step is to take the files."""

import asyncio
from collections.abc import Sequence

from stepwatch import system
from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint, Point
from stepwatch.model.points import step_point
from stepwatch.model.rows import Step
from stepwatch.model.text import listed, path_text
from stepwatch.runs.open_run import OpenRun, is_revision
from stepwatch.runs.rollbacks.planning import RollbackAim
from stepwatch.store.data_plan import DataPlanner
from stepwatch.store.plan import look_up, stored_spellings
from stepwatch.store.revert import without_step
from stepwatch.store.trees import differences, parents

_MAX_DIGITS = 12


async def aim_at(open_run: OpenRun, where: str | Point, paths: Sequence[bytes]) -> RollbackAim:
    """Gives the aim of a rollback to a point, of all files or only of those at `paths`."""
    target = await open_run.resolve(where, for_rollback=True)
    in_submodules: list[bytes] = []
    if is_revision(where) and look_up(open_run.objects, target.checkpoint, b".gitmodules")[0]:
        recorded = await open_run.resolve(where)
        in_submodules = _differing_files(open_run, target.checkpoint, recorded.checkpoint)
    spelt = _as_stored(open_run, paths, target.checkpoint)
    return RollbackAim(target, spelt, left_in_submodules=tuple(in_submodules))


async def aim_of_undo(open_run: OpenRun) -> RollbackAim:
    """Gives the aim of an undo: the files that the last rollback saved, at the paths it changed."""
    if not open_run.run.rollbacks:
        raise await _nothing_to_undo(open_run)
    last = open_run.run.rollbacks[-1]
    paths = last.started.paths
    for folder in {parent for path in paths for parent in parents(path)}:
        entry = look_up(open_run.objects, last.started.saved, folder)[0]
        if not (entry and entry.is_folder):  # The rollback made it, or replaced it.
            paths += (folder,)
    return RollbackAim(last.origin, paths, is_undo=True)


async def point_without_step(open_run: OpenRun, where: str | Point) -> Point:
    """Gives the files as they are now, with one step's changes taken out."""
    step = _step_to_revert(open_run, where)
    now = open_run.run.checkpoint
    assert now and step.before and step.after
    objects = open_run.objects
    checkpoint, conflicts = await asyncio.to_thread(
        without_step, objects, step.before, step.after, now
    )
    if conflicts:  # A program's data stays as it is, however often it has changed since.
        data = DataPlanner(open_run.project.root, objects, now, step.after, ())
        conflicts = [path for path in conflicts if not data.is_data(path)]
    if conflicts:
        names = [_describe_conflict(open_run, step.n, path) for path in conflicts]
        raise StepwatchError(
            f"step {step.n} cannot be reverted alone: it conflicts in {listed(names, 5)}",
            f"nothing was changed; revert those steps first, or roll back to {step.previous}",
        )
    return Point(f"the files without step {step.n}", checkpoint, None, step.n)


def _as_stored(open_run: OpenRun, paths: Sequence[bytes], target: Checkpoint) -> tuple[bytes, ...]:
    """Gives paths that the user typed as the checkpoints spell them, on a case-folding disk."""
    current = open_run.run.checkpoint
    if not (paths and current and system.folds_case(open_run.project.root)):
        return tuple(paths)
    trees = current.tree, current.ignored, target.tree, target.ignored
    spelt: list[bytes] = []
    for path in paths:
        spelt += stored_spellings(open_run.objects, trees, path) or [path]
    return tuple(dict.fromkeys(spelt))


def _differing_files(open_run: OpenRun, one: Checkpoint, other: Checkpoint) -> list[bytes]:
    found = differences(open_run.objects, one.tree, other.tree)
    return [path for path, *sides in found if not any(side and side.is_folder for side in sides)]


async def _nothing_to_undo(open_run: OpenRun) -> StepwatchError:
    names = await asyncio.to_thread(open_run.earlier_names)
    saved = [name for name in names if name.startswith("before-rollback-")]
    hint = "`stepwatch log` shows what happened"
    if saved:
        hint = f"an earlier run's last one is kept: stepwatch rollback {saved[-1]}"
    return StepwatchError("there is no rollback to undo in this run", hint)


def _step_to_revert(open_run: OpenRun, where: str | Point) -> Step:
    n = 0
    if isinstance(where, str) and where.isascii() and where.isdigit():
        n = int(where[:_MAX_DIGITS])
    if n == 0:
        raise StepwatchError("only a step can be reverted alone", "give its number, from 1")
    run = open_run.run
    step = run.steps[(step_point(run, n).step or 0) - 1]
    if step.undone:
        raise StepwatchError(
            f"step {step.n} is undone already", "`stepwatch log` marks the undone steps"
        )
    if step.before == step.after or step.before is None or step.after is None:
        hint = "`stepwatch log` shows which steps did"
        raise StepwatchError(f"step {step.n} changed no saved file", hint)
    return step


def _describe_conflict(open_run: OpenRun, n: int, path: bytes) -> str:
    """Names a path, and the steps after step `n` that changed it again."""
    later = []
    for step in open_run.run.steps[n:]:
        if step.undone or step.before is None or step.after is None:
            continue
        before = look_up(open_run.objects, step.before, path)
        if before != look_up(open_run.objects, step.after, path):
            later.append(str(step.n))
    who = f"by step {listed(later)}" if later else "outside the steps"
    return f"{path_text(path)} (changed again {who})"
