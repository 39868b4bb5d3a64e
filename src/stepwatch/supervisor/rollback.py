"""Rolls the files back, and undoes that. The tree as it stands is always saved first."""

import asyncio
import os
import time
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.calls import Outcome
from stepwatch.model.checkpoints import Checkpoint, Kept, Point, Preview
from stepwatch.model.rows import Kind, Remark, Step
from stepwatch.model.run import Run
from stepwatch.model.text import listed, one_line, path_text
from stepwatch.readers.shell import lasting_effects
from stepwatch.store.objects import Objects
from stepwatch.store.plan import Plan, blind_spots, is_within, look_up, make_plan
from stepwatch.store.repo import Repo
from stepwatch.store.restore import restore
from stepwatch.store.trees import Gap, find, walk
from stepwatch.supervisor.workspace import Workspace

PENDING = "rollback-pending"
"""A file in the state folder that names the run whose rollback has not ended."""


@dataclass(frozen=True)
class Prepared:
    preview: Preview
    plan: Plan
    limits: tuple[bytes, ...]
    undo: bool


async def prepare(
    space: Workspace, where: str | Point | None, limits: tuple[bytes, ...]
) -> Prepared:
    """The caller has just saved the tree thoroughly."""
    run, objects = space.run, space.objects
    if where is not None:
        target = await space.resolve(where)
    elif run.rollbacks:
        target, limits = run.rollbacks[-1].origin, run.rollbacks[-1].started.paths
    else:
        raise StepwatchError(
            "there is no rollback to undo in this run",
            "one made in an earlier run is kept by name: stepwatch rollback before-rollback-1",
        )
    current = run.checkpoint
    assert current
    if needed := await asyncio.to_thread(blind_spots, objects, current, target.checkpoint):
        current = await space.look(thorough=True, needed=needed)
    for limit in limits if where is not None else ():
        if not any(look_up(objects, side, limit)[0] for side in (current, target.checkpoint)):
            raise StepwatchError(
                f"{path_text(limit)} exists neither now nor at {target.label}", "check --path"
            )

    def work() -> Prepared:
        removable = _agents_ignored_files(objects, run, undo=where is None)
        plan = make_plan(objects, current, target.checkpoint, limits, removable)
        return Prepared(_preview(space, target, current, plan, limits), plan, limits, where is None)

    return await asyncio.to_thread(work)


async def carry_out(space: Workspace, prepared: Prepared) -> Preview:
    preview = prepared.preview
    name = space.free_name("before-undo" if prepared.undo else "before-rollback")
    await asyncio.to_thread(space.objects.sync)
    space.recorder.make_durable()
    (space.project.state / PENDING).write_text(space.recorder.journal.path.name)
    started = ev.RollbackStarted(
        time.time(), preview.target, preview.current, name, prepared.limits, prepared.undo
    )
    space.record(started)
    space.recorder.make_durable()
    left = await _restore(space, started, prepared.plan)
    return replace(
        preview,
        restored=tuple(path for path in preview.restored if path not in left),
        removed=tuple(path for path in preview.removed if path not in left),
        kept=(*preview.kept, *(Kept(path, reason) for path, reason in left.items())),
        failed=tuple(left),
        saved_as=name,
    )


async def finish_interrupted(space: Workspace) -> None:
    """Paths that have changed since the crash are left as they are."""
    if started := space.run.unfinished:
        removable = _agents_ignored_files(space.objects, space.run, undo=started.undo)
        target = started.target.checkpoint
        plan = make_plan(space.objects, started.saved, target, started.paths, removable)
        await _restore(space, started, plan)
    (space.project.state / PENDING).unlink(missing_ok=True)


async def _restore(space: Workspace, started: ev.RollbackStarted, plan: Plan) -> dict[str, str]:
    left = await asyncio.to_thread(restore, space.project.root, space.objects, plan)
    result = await space.look(thorough=True)
    space.record(ev.RollbackEnded(time.time(), result, await space.changed(started.saved, result)))
    space.recorder.make_durable()
    (space.project.state / PENDING).unlink(missing_ok=True)
    return {path_text(path): reason for path, reason in left.items()}


def _agents_ignored_files(objects: Objects, run: Run, *, undo: bool) -> Callable[[bytes], bool]:
    """An ignored file is removed only if a step made it, or the rollback that is being undone."""
    pairs = [(s.before, s.after) for s in run.steps if s.before != s.after and not s.shared]
    if undo and run.rollbacks:
        pairs.append((run.rollbacks[-1].started.saved, run.rollbacks[-1].result))

    def made_by_agent(path: bytes) -> bool:
        return any(
            look_up(objects, after, path)[0] and not look_up(objects, before, path)[0]
            for before, after in reversed(pairs)
            if before and after
        )

    return made_by_agent


def _preview(
    space: Workspace, target: Point, current: Checkpoint, plan: Plan, limits: tuple[bytes, ...]
) -> Preview:
    above = {swap.path.rpartition(b"/")[0] for swap in plan.swaps}
    restored, removed = list[str](), list[str]()
    for swap in plan.swaps:
        entry = swap.want or swap.now
        assert entry
        if not (entry.is_folder and swap.path in above):
            name = path_text(swap.path) + ("/" if entry.is_folder else "")
            (restored if swap.want else removed).append(name)
    kept = dict(plan.kept)
    for path, entry in walk(space.objects, current.ignored):
        inside = not limits or is_within(path, limits)
        if inside and entry.gap and entry.gap not in (Gap.GIT, Gap.EXCLUDED):
            kept.setdefault(path, f"not saved: {entry.gap.reason}")
    theirs = _edited_outside_steps(space.run, target)
    return Preview(
        target,
        current,
        tuple(restored),
        tuple(removed),
        tuple(Kept(path_text(path), reason) for path, reason in kept.items()),
        tuple(
            path for path in (*restored, *removed) if path in theirs or _is_unexplained(space, path)
        ),
        tuple(_warnings(space, target, current)),
        limits,
    )


def _is_unexplained(space: Workspace, path: str) -> bool:
    """An ignored file that differs from how the last step left it."""
    run, name = space.run, os.fsencode(path)
    last = next((step.after for step in run.lineage(run.tip) if step.after), run.start)
    if last is None or run.checkpoint is None:
        return False
    now, then = (find(space.objects, side.ignored, name) for side in (run.checkpoint, last))
    return now is not None and now != then


def _edited_outside_steps(run: Run, target: Point) -> set[str]:
    files: set[str] = set()
    for row in reversed(run.rows):
        if row.after == target.checkpoint and (not isinstance(row, Step) or row.n == target.step):
            break
        if isinstance(row, Remark) and row.kind in (Kind.USER_EDIT, Kind.OUTSIDE_EDIT):
            files.update(row.files)
    return files


def lasting_since(run: Run, step: int | None) -> list[str]:
    """What the steps after this one did that no rollback takes back."""
    return [
        f"{effect} (step {later.n})"
        for later in run.steps[step or 0 :]
        if step is not None and later.call.command and later.outcome != Outcome.DENIED
        for effect in lasting_effects(later.call.command)
    ]


def _warnings(space: Workspace, target: Point, current: Checkpoint) -> list[str]:
    then, warnings = target.checkpoint, []
    if then.branch != current.branch and (then.head or then.branch):
        was, now = (one_line(side.branch or "no branch") for side in (then, current))
        warnings.append(f"The branch has changed from {was} to {now}, and stays {now}.")
    if then.head != current.head:
        was, now = ((side.head or "no commit")[:9] for side in (then, current))
        warnings.append(
            f"HEAD has moved from {was} to {now}. Commits and the index stay as they are."
        )
    if (repo := Repo.around(space.project.root)) and (operation := repo.operation()):
        warnings.append(f"A {operation} is in progress, and stays so.")
    if effects := lasting_since(space.run, target.step):
        warnings.append(f"Stays done: {listed(effects, 8)}.")
    return warnings
