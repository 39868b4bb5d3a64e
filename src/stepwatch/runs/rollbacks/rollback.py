"""Rolls the files back, and undoes that. The tree as it stands is always saved first."""

import asyncio
import time
from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Kept, Point, Preview
from stepwatch.model.points import step_point
from stepwatch.model.text import listed, path_text
from stepwatch.runs.rollbacks.planning import (
    as_stored,
    live_run_in_the_way,
    plan_rollback,
    to_save_first,
)
from stepwatch.runs.rollbacks.preview import make_preview
from stepwatch.runs.workspace import Workspace, store_error
from stepwatch.store.data_plan import DataPlanner
from stepwatch.store.plan import Plan, blind_spots, is_within, look_up
from stepwatch.store.repo import Repo
from stepwatch.store.restore import restore
from stepwatch.store.revert import without_step
from stepwatch.store.trees import differences, parents


class Prepared(Struct, frozen=True):
    preview: Preview
    plan: Plan
    undo: bool


async def prepare(
    space: Workspace, where: str | Point | None, limits: tuple[bytes, ...], ending: Collection[int]
) -> Prepared:
    """Plans a rollback, or with no `where`, an undo. The tree has just been saved thoroughly.

    `ending`: the processes that will have been ended before it is carried out.
    """
    run, objects, is_undo = space.run, space.objects, where is None
    current = run.checkpoint
    assert current
    if where is None:
        target, limits = await _undo_target(space)
    else:
        target = await space.resolve(where, for_rollback=True)
        limits = as_stored(space, limits, current, target.checkpoint)
    needed = await asyncio.to_thread(to_save_first, space, current, target.checkpoint, limits)
    if is_undo:  # What the rollback brought back may be ignored now, and has to go again.
        needed += await asyncio.to_thread(blind_spots, objects, current, run.rollbacks[-1].result)
    if needed:
        current = await space.look(thorough=True, needed=needed)
    for limit in () if is_undo else limits:
        if not any(look_up(objects, side, limit)[0] for side in (current, target.checkpoint)):
            raise StepwatchError(
                f"{path_text(limit)} exists neither now nor at {target.label}", "check --path"
            )

    in_submodules = await _left_in_submodules(space, where, target)

    def work() -> Prepared:
        plan = plan_rollback(space, current, target, limits, ending, undo=is_undo)
        for path in in_submodules:
            if not limits or is_within(path, limits):
                plan.kept[path] = "a checkout would leave it too"
        if other := live_run_in_the_way(space.project, plan):
            raise StepwatchError(
                f"nothing was rolled back: that would change files of the live run in {other}",
                "end that run first, with `stepwatch stop` in its folder",
            )
        preview = make_preview(space, target, current, plan, limits)
        if is_undo and target.checkpoint.branch == current.branch:
            # It returns to what the user had, on that branch.
            preview = replace(preview, hazards=())
        return Prepared(preview, plan, is_undo)

    return await asyncio.to_thread(work)


async def _left_in_submodules(
    space: Workspace, where: str | Point | None, target: Point
) -> list[bytes]:
    """Gives the files that a rollback to a commit leaves, though the commit records others."""
    is_commit = isinstance(where, str) and where.startswith("git:")
    if not (where and is_commit and look_up(space.objects, target.checkpoint, b".gitmodules")[0]):
        return []
    recorded = (await space.resolve(where)).checkpoint
    found = differences(space.objects, target.checkpoint.tree, recorded.tree)
    return [path for path, *sides in found if not any(side and side.is_folder for side in sides)]


async def _undo_target(space: Workspace) -> tuple[Point, tuple[bytes, ...]]:
    """Gives the point before the last rollback, and the paths that it was limited to."""
    if not space.run.rollbacks:
        names = await asyncio.to_thread(space.earlier_names)
        saved = [name for name in names if name.startswith("before-rollback-")]
        hint = f"an earlier run's last one is kept: stepwatch rollback {saved[-1]}" if saved else ""
        raise StepwatchError(
            "there is no rollback to undo in this run",
            hint or "`stepwatch log` shows what happened",
        )
    last = space.run.rollbacks[-1]
    limits = last.started.paths
    for path in {parent for limit in limits for parent in parents(limit)}:
        entry = look_up(space.objects, last.started.saved, path)[0]
        if not (entry and entry.is_folder):  # The rollback made it, or replaced it.
            limits += (path,)
    return last.origin, limits


async def reverted(space: Workspace, where: str | Point) -> Point:
    """The tree as it is now, without one step. The caller has just saved it thoroughly."""
    run = space.run
    if not (isinstance(where, str) and where.isascii() and where.isdigit() and int(where[:12])):
        raise StepwatchError("only a step can be reverted alone", "give its number, from 1")
    step = run.steps[(step_point(run, int(where[:12])).step or 0) - 1]
    if step.undone or step.before == step.after or not (step.before and step.after):
        why = "is undone already" if step.undone else "changed no saved file"
        raise StepwatchError(f"step {step.n} {why}", "`stepwatch log` shows which steps did")
    assert run.checkpoint
    sides = step.before, step.after, run.checkpoint
    checkpoint, conflicts = await asyncio.to_thread(without_step, space.objects, *sides)
    if conflicts:  # A program's data stays as it is, however often it has changed since.
        data = DataPlanner(space.project.root, space.objects, run.checkpoint, step.after, ())
        conflicts = [path for path in conflicts if not data.is_data(path)]
    if conflicts:
        names = [_conflict(space, step.n, path) for path in conflicts]
        raise StepwatchError(
            f"step {step.n} cannot be reverted alone: it conflicts in {listed(names, 5)}",
            f"nothing was changed; revert those steps first, or roll back to {step.previous}",
        )
    return Point(f"the files without step {step.n}", checkpoint, None, step.n)


def _conflict(space: Workspace, n: int, path: bytes) -> str:
    later = [
        str(step.n)
        for step in space.run.steps[n:]
        if step.before and step.after and not step.undone
        if look_up(space.objects, step.before, path) != look_up(space.objects, step.after, path)
    ]
    who = f"by step {listed(later)}" if later else "outside the steps"
    return f"{path_text(path)} (changed again {who})"


async def carry_out(space: Workspace, prepared: Prepared) -> Preview:
    preview = prepared.preview
    name = space.free_name("before-undo" if prepared.undo else "before-rollback")
    await asyncio.to_thread(space.objects.sync)
    space.recorder.make_durable()
    started = ev.RollbackStarted(
        time.time(), preview.target, preview.current, name, preview.paths, prepared.undo
    )
    try:
        space.project.pending.write_text(space.recorder.journal.path.name)
        space.record(started)
        space.recorder.make_durable()
    except (OSError, StepwatchError) as error:
        space.record(ev.RollbackDropped(time.time()))  # Or it would be carried out later, unasked.
        space.project.pending.unlink(missing_ok=True)
        raise (
            store_error(error, space.project.state) if isinstance(error, OSError) else error
        ) from None
    left = await _restore(space, started, prepared.plan)
    return replace(
        preview,
        restored=tuple(path for path in preview.restored if path not in left),
        removed=tuple(path for path in preview.removed if path not in left),
        kept=(*preview.kept, *(Kept(path, reason) for path, reason in left.items())),
        ignored=tuple(path for path in preview.ignored if path not in left),
        failed=(*preview.failed, *left),
        saved_as=name,
    )


async def finish_interrupted(space: Workspace) -> None:
    """Finishes a rollback that a crash cut short. Paths that have changed since are left."""
    if started := space.run.unfinished:
        target = started.target
        plan = plan_rollback(space, started.saved, target, started.paths, (), undo=started.undo)
        if obstacle := _obstacle_since(space, started, plan):
            space.record(ev.RollbackDropped(time.time()))
            text = f'a rollback was cut short, and {obstacle}: see "{started.saved_as}"'
            space.record(ev.Noticed(time.time(), text))
        else:
            await _restore(space, started, plan)
    space.project.pending.unlink(missing_ok=True)


def _obstacle_since(space: Workspace, started: ev.RollbackStarted, plan: Plan) -> str:
    repo = Repo.around(space.project.root)
    if repo and repo.head() != (started.saved.head, started.saved.branch):
        return "HEAD has moved since"
    if other := live_run_in_the_way(space.project, plan):
        return f"a run is now live in {other}"
    return ""


async def _restore(space: Workspace, started: ev.RollbackStarted, plan: Plan) -> dict[str, str]:
    left = await asyncio.to_thread(restore, space.project.root, space.objects, plan)
    result = await space.look(thorough=True, needed=[s.path for s in plan.swaps if s.want])
    files = await space.changed(started.saved, result)
    space.record(ev.RollbackEnded(time.time(), result, files, partly=bool(left or plan.refused)))
    space.recorder.make_durable()
    space.project.pending.unlink(missing_ok=True)
    return {path_text(path): reason for path, reason in left.items()}
