"""Works out which paths a rollback of one run changes, and which it has to leave alone."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

from stepwatch import system
from stepwatch.agents.agent import HookedAgent
from stepwatch.agents.registry import agents
from stepwatch.model.checkpoints import Checkpoint, Point
from stepwatch.model.previews import MOVED_IN
from stepwatch.model.run import Run
from stepwatch.runs.neighbours import live_neighbours
from stepwatch.runs.rollbacks.moves import Moves
from stepwatch.runs.workspace import Workspace
from stepwatch.store.contents import entry_on_disk
from stepwatch.store.data_plan import DataPlanner
from stepwatch.store.objects import Objects
from stepwatch.store.plan import Plan, blind_spots, is_within, look_up, make_plan, stored_spellings
from stepwatch.store.project import Project
from stepwatch.store.trees import Entry, Gap, find, walk


def as_stored(space: Workspace, limits: tuple[bytes, ...], *sides: Checkpoint) -> tuple[bytes, ...]:
    """Gives paths that the user typed as the checkpoints spell them, on a case-folding disk."""
    if not (limits and system.folds_case(space.project.root)):
        return limits
    trees = [tree for side in sides for tree in (side.tree, side.ignored)]
    spellings = (stored_spellings(space.objects, trees, limit) or [limit] for limit in limits)
    return tuple(dict.fromkeys(path for each in spellings for path in each))


def to_save_first(
    space: Workspace, current: Checkpoint, target: Checkpoint, limits: tuple[bytes, ...]
) -> list[bytes]:
    """Gives the paths that the rollback would change, and that are unsaved for being ignored."""
    data = DataPlanner(space.project.root, space.objects, current, target, limits)
    return [*blind_spots(space.objects, current, target), *data.to_save_first()]


def plan_rollback(
    space: Workspace,
    current: Checkpoint,
    point: Point,
    limits: tuple[bytes, ...],
    ending: Collection[int],
    *,
    undo: bool,
) -> Plan:
    target = point.checkpoint
    left_at = space.run.rollbacks[-1].result if undo and space.run.rollbacks else None
    planner = DataPlanner(space.project.root, space.objects, current, target, limits, left_at)
    data = planner.plan(ending)
    is_agents = _agents_ignored_files(space.objects, space.run, undo=undo)

    def may_remove(path: bytes) -> bool:
        return is_within(path, data.whole) or is_agents(path)

    staying = dict.fromkeys(_with_hooks(space), "holds the installed hooks") | data.kept
    limits = (*limits, *data.whole) if limits else ()
    stored = _large_files_restored(space, current) if undo else {}
    plan = make_plan(space.objects, current, target, limits, may_remove, staying, stored)
    moves = Moves(space, current, point)
    if moved := [path for path in moves.to_leave(plan, limits) if not is_within(path, data.whole)]:
        staying |= dict.fromkeys(moved, MOVED_IN)
        plan = make_plan(space.objects, current, target, limits, may_remove, staying, stored)
    for path, reason in data.kept.items():
        if path in data.refused or look_up(space.objects, current, path)[0]:
            plan.kept[path] = reason
    plan.data = data.kept
    plan.refused = [*data.refused, *plan.outgrown]
    plan.new_places, plan.warnings = moves.new_places(plan), list(moves.warnings(plan, data))
    return plan


def _large_files_restored(space: Workspace, current: Checkpoint) -> dict[bytes, Entry]:
    """Gives the files over the size limit that the last rollback wrote, if they are unchanged."""
    if not space.run.rollbacks:
        return {}
    source, files = space.run.rollbacks[-1].started.target.checkpoint, {}
    for path, now in walk(space.objects, current.ignored):
        written = find(space.objects, source.tree, path) if now.gap == Gap.TOO_LARGE else None
        if written and written == entry_on_disk(os.fsencode(space.project.root) + b"/" + path):
            files[path] = written
    return files


def live_run_in_the_way(project: Project, plan: Plan) -> Path | None:
    """Gives the folder of another project's live run, if the plan would change its files."""
    for other in live_neighbours(project) if plan.swaps else ():
        places = (project.root / os.fsdecode(swap.path) for swap in plan.swaps)
        if any(place.is_relative_to(other.root) for place in places):
            return other.root
    return None


def _with_hooks(space: Workspace) -> set[bytes]:
    """To put such a file back would set a watched agent free."""
    root = space.project.root
    files = (
        agent.hooks_file(space.project) for agent in agents() if isinstance(agent, HookedAgent)
    )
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
