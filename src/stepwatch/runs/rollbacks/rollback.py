"""Rolls the files back, and undoes that.

A rollback is one more entry in the journal, and takes nothing out of it. It first saves the files
as they stand under a name of their own, so an undo is only a rollback to that name. Its start is
on the disk before any file is touched, so that whoever opens the run next can finish it.

All callers have just saved the work tree thoroughly.
"""

import asyncio
import os
import time
from collections.abc import Collection
from dataclasses import dataclass

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Checkpoint, Kept, Point, Preview
from stepwatch.model.text import path_text
from stepwatch.model.verdicts import Verdict
from stepwatch.repo.repository import Repo
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.recorder import store_error
from stepwatch.runs.requests import RollBack
from stepwatch.runs.rollbacks.planning import (
    RollbackAim,
    live_run_in_the_way,
    plan_rollback,
    to_save_first,
)
from stepwatch.runs.rollbacks.preview import make_preview
from stepwatch.runs.rollbacks.targets import aim_at, aim_of_undo, point_without_step
from stepwatch.store.plan import Plan, is_within, look_up
from stepwatch.store.restore import restore


@dataclass(frozen=True)
class _PlannedRollback:
    aim: RollbackAim
    plan: Plan
    preview: Preview


async def roll_back_files(
    open_run: OpenRun, request: RollBack, ending: Collection[int] = ()
) -> Preview:
    """Rolls back and gives the result, or for a dry run only the preview.

    `ending`: for a dry run, the processes that will be ended before the real one.
    """
    planned = await _plan(open_run, await _aim_of(open_run, request), ending)
    preview = planned.preview
    if request.dry_run:
        if (
            request.where
            and open_run.run.verdicts.verdict(preview.target.checkpoint) == Verdict.FAIL
        ):
            return replace(preview, warnings=(*preview.warnings, "The checks fail there too."))
        return preview
    if request.seen and await _has_changed_since(open_run, request.seen, planned):
        raise StepwatchError(
            "the files have changed since the preview, so nothing was rolled back",
            "look at a new preview",
        )
    refuse_hazards(preview, request)
    if planned.plan.refused and not planned.plan.swaps:
        return preview
    return await _carry_out(open_run, planned)


def refuse_hazards(preview: Preview, request: RollBack) -> None:
    """Raises if the preview has a hazard that the user has not confirmed."""
    if preview.hazards and not request.force:
        raise StepwatchError(
            f"nothing was rolled back. {preview.hazards[0]}", "add --force if that is what you want"
        )


async def finish_interrupted(open_run: OpenRun) -> None:
    """Finishes a rollback that a crash cut short. Paths that have changed since are left."""
    started = open_run.run.unfinished_rollback
    if started:
        aim = RollbackAim(started.target, started.paths, is_undo=started.undo)
        plan = plan_rollback(open_run, started.saved, aim, ending=())
        obstacle = _obstacle_since(open_run, started, plan)
        if obstacle:
            open_run.record(ev.RollbackDropped(time.time()))
            text = f'a rollback was cut short, and {obstacle}: see "{started.saved_as}"'
            open_run.record(ev.Noticed(time.time(), text))
        else:
            await _restore(open_run, started, plan)
    open_run.project.pending.unlink(missing_ok=True)


async def _aim_of(open_run: OpenRun, request: RollBack) -> RollbackAim:
    if request.where is None:
        return await aim_of_undo(open_run)
    where: str | Point = request.where
    if request.only:
        where = await point_without_step(open_run, where)
    return await aim_at(open_run, where, request.paths)


async def _plan(open_run: OpenRun, aim: RollbackAim, ending: Collection[int]) -> _PlannedRollback:
    current = await _save_all_that_may_change(open_run, aim)
    if not aim.is_undo:
        _refuse_unknown_paths(open_run, current, aim)
    plan = await asyncio.to_thread(plan_rollback, open_run, current, aim, ending)
    other_folder = await asyncio.to_thread(live_run_in_the_way, open_run.project, plan)
    if other_folder:
        raise StepwatchError(
            f"nothing was rolled back: that would change files of the live run in {other_folder}",
            "end that run first, with `stepwatch stop` in its folder",
        )
    preview = await asyncio.to_thread(make_preview, open_run, aim.target, current, plan, aim.paths)
    if aim.is_undo and aim.target.checkpoint.branch == current.branch:
        preview = replace(preview, hazards=())  # It returns to what the user had on this branch.
    return _PlannedRollback(aim, plan, preview)


async def _save_all_that_may_change(open_run: OpenRun, aim: RollbackAim) -> Checkpoint:
    """Gives the files as they are, with the ignored ones that the rollback would change."""
    current = open_run.run.checkpoint
    assert current
    unsaved = await asyncio.to_thread(to_save_first, open_run, current, aim)
    if unsaved:
        return await open_run.look(thorough=True, needed=unsaved)
    return current


def _refuse_unknown_paths(open_run: OpenRun, current: Checkpoint, aim: RollbackAim) -> None:
    for path in aim.paths:
        sides = current, aim.target.checkpoint
        if not any(look_up(open_run.objects, side, path)[0] for side in sides):
            raise StepwatchError(
                f"{path_text(path)} exists neither now nor at {aim.target.label}", "check --path"
            )


async def _has_changed_since(
    open_run: OpenRun, seen: Checkpoint, planned: _PlannedRollback
) -> bool:
    """Whether the files have moved on since a preview. Data that stays as it is may do so."""
    changed = await open_run.changed(seen, planned.preview.current)
    staying = [os.fsencode(path_text(path)) for path in planned.plan.data]
    return any(not is_within(os.fsencode(path), staying) for path in changed)


async def _carry_out(open_run: OpenRun, planned: _PlannedRollback) -> Preview:
    preview = planned.preview
    is_undo = planned.aim.is_undo
    name = open_run.free_name("before-undo" if is_undo else "before-rollback")
    await asyncio.to_thread(open_run.objects.sync)
    open_run.recorder.make_durable()
    started = ev.RollbackStarted(
        time.time(), preview.target, preview.current, name, preview.paths, is_undo
    )
    _record_start(open_run, started)
    left = await _restore(open_run, started, planned.plan)
    return replace(
        preview,
        restored=tuple(path for path in preview.restored if path not in left),
        removed=tuple(path for path in preview.removed if path not in left),
        kept=(*preview.kept, *(Kept(path, reason) for path, reason in left.items())),
        ignored=tuple(path for path in preview.ignored if path not in left),
        failed=(*preview.failed, *left),
        saved_as=name,
    )


def _record_start(open_run: OpenRun, started: ev.RollbackStarted) -> None:
    """Puts a rollback's start on the disk. If that fails, it is dropped: none may run unasked."""
    try:
        open_run.project.pending.write_text(open_run.recorder.journal.path.name)
        open_run.record(started)
        open_run.recorder.make_durable()
    except (OSError, StepwatchError) as error:
        open_run.record(ev.RollbackDropped(time.time()))
        open_run.project.pending.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise store_error(error, open_run.project.state) from None
        raise


def _obstacle_since(open_run: OpenRun, started: ev.RollbackStarted, plan: Plan) -> str:
    """Says why an interrupted rollback must not be finished now; "" if it may be."""
    repo = Repo.around(open_run.project.root)
    if repo and repo.head() != (started.saved.head, started.saved.branch):
        return "HEAD has moved since"
    other_folder = live_run_in_the_way(open_run.project, plan)
    if other_folder:
        return f"a run is now live in {other_folder}"
    return ""


async def _restore(open_run: OpenRun, started: ev.RollbackStarted, plan: Plan) -> dict[str, str]:
    """Changes the files, and records the rollback's end. Gives the paths that it left, and why."""
    left = await asyncio.to_thread(restore, open_run.project.root, open_run.objects, plan)
    written = [swap.path for swap in plan.swaps if swap.want]
    result = await open_run.look(thorough=True, needed=written)
    files = await open_run.changed(started.saved, result)
    open_run.record(ev.RollbackEnded(time.time(), result, files, partly=bool(left or plan.refused)))
    open_run.recorder.make_durable()
    open_run.project.pending.unlink(missing_ok=True)
    return {path_text(path): reason for path, reason in left.items()}
