"""Rolls the files back, and undoes that. The tree as it stands is always saved first."""

import asyncio
import os
import time
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.agents.agent import Hooked
from stepwatch.agents.registry import agents
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Kept, Point, Preview
from stepwatch.model.points import step_point
from stepwatch.model.run import Run
from stepwatch.model.text import listed, path_text
from stepwatch.store.objects import Objects
from stepwatch.store.plan import Plan, blind_spots, look_up, make_plan
from stepwatch.store.repo import Repo
from stepwatch.store.restore import restore
from stepwatch.store.revert import without_step
from stepwatch.store.trees import parents
from stepwatch.supervisor.rollbacks.preview import make_preview
from stepwatch.supervisor.workspace import Workspace, store_error


class Prepared(Struct, frozen=True):
    preview: Preview
    plan: Plan
    undo: bool


async def prepare(
    space: Workspace, where: str | Point | None, limits: tuple[bytes, ...]
) -> Prepared:
    """The caller has just saved the tree thoroughly."""
    run, objects = space.run, space.objects
    if where is not None:
        target = await space.resolve(where)
    elif run.rollbacks:
        last = run.rollbacks[-1]
        target, limits = last.origin, last.started.paths
        if limits:  # It may also have made, or replaced, what lies above those paths.
            above = {parent for limit in limits for parent in parents(limit)}
            was = {path: look_up(objects, last.started.saved, path)[0] for path in above}
            limits += tuple(path for path, entry in was.items() if not (entry and entry.is_folder))
    else:
        names = await asyncio.to_thread(space.earlier_names)
        saved = [name for name in names if name.startswith("before-rollback-")]
        hint = f"an earlier run's last one is kept: stepwatch rollback {saved[-1]}" if saved else ""
        raise StepwatchError(
            "there is no rollback to undo in this run",
            hint or "`stepwatch log` shows what happened",
        )
    current = run.checkpoint
    assert current
    needed = await asyncio.to_thread(blind_spots, objects, current, target.checkpoint)
    if where is None:  # What the rollback brought back may be ignored now, and has to go again.
        needed += await asyncio.to_thread(blind_spots, objects, current, run.rollbacks[-1].result)
    if needed:
        current = await space.look(thorough=True, needed=needed)
    for limit in limits if where is not None else ():
        if not any(look_up(objects, side, limit)[0] for side in (current, target.checkpoint)):
            raise StepwatchError(
                f"{path_text(limit)} exists neither now nor at {target.label}", "check --path"
            )

    def work() -> Prepared:
        removable = _agents_ignored_files(objects, run, undo=where is None)
        plan = make_plan(objects, current, target.checkpoint, limits, removable, _with_hooks(space))
        preview = make_preview(space, target, current, plan, limits)
        if where is None and target.checkpoint.branch == current.branch:
            # It returns to what the user had, on that branch.
            preview = replace(preview, hazards=())
        return Prepared(preview, plan, where is None)

    return await asyncio.to_thread(work)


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
        failed=tuple(left),
        saved_as=name,
    )


async def finish_interrupted(space: Workspace) -> None:
    """Paths that have changed since the crash are left as they are."""
    repo, started = Repo.around(space.project.root), space.run.unfinished
    if started and repo and repo.head() != (started.saved.head, started.saved.branch):
        space.record(ev.RollbackDropped(time.time()))
        text = f'a rollback was cut short, and HEAD has moved since: see "{started.saved_as}"'
        space.record(ev.Noticed(time.time(), text))
    elif started:
        removable = _agents_ignored_files(space.objects, space.run, undo=started.undo)
        target = started.target.checkpoint
        plan = make_plan(
            space.objects, started.saved, target, started.paths, removable, _with_hooks(space)
        )
        await _restore(space, started, plan)
    space.project.pending.unlink(missing_ok=True)


async def _restore(space: Workspace, started: ev.RollbackStarted, plan: Plan) -> dict[str, str]:
    left = await asyncio.to_thread(restore, space.project.root, space.objects, plan)
    result = await space.look(thorough=True, needed=[s.path for s in plan.swaps if s.want])
    files = await space.changed(started.saved, result)
    space.record(ev.RollbackEnded(time.time(), result, files, partly=bool(left)))
    space.recorder.make_durable()
    space.project.pending.unlink(missing_ok=True)
    return {path_text(path): reason for path, reason in left.items()}


def _with_hooks(space: Workspace) -> set[bytes]:
    """To put such a file back would set a watched agent free."""
    root = space.project.root
    files = (agent.hooks_file(space.project) for agent in agents() if isinstance(agent, Hooked))
    return {os.fsencode(f.relative_to(root)) for f in files if f and f.is_relative_to(root)}


def _agents_ignored_files(objects: Objects, run: Run, *, undo: bool) -> Callable[[bytes], bool]:
    """An ignored file is removed only if a step made it, or the rollback that is being undone."""
    pairs = [(s.before, s.after) for s in run.steps if s.before != s.after]
    if undo and run.rollbacks:
        pairs.append((run.rollbacks[-1].started.saved, run.rollbacks[-1].result))

    def made_by_agent(path: bytes) -> bool:
        return any(
            look_up(objects, after, path)[0] and not look_up(objects, before, path)[0]
            for before, after in reversed(pairs)
            if before and after
        )

    return made_by_agent
