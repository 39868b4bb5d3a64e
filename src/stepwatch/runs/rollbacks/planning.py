"""Works out which paths a rollback of one run changes, and which it has to leave alone."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from stepwatch.agents.agent import HookedAgent
from stepwatch.agents.registry import agents
from stepwatch.model.checkpoints import Checkpoint, Point
from stepwatch.model.previews import MOVED_IN
from stepwatch.runs.neighbours import live_neighbours
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.rollbacks.moves import MovedFiles
from stepwatch.store.data_plan import DataPlan, DataPlanner
from stepwatch.store.file_index import entry_on_disk
from stepwatch.store.plan import (
    Plan,
    PlanRules,
    is_within,
    look_up,
    make_plan,
    unsaved_counterparts,
)
from stepwatch.store.project import Project
from stepwatch.store.trees import Gap, TreeEntry, find, walk


@dataclass(frozen=True)
class RollbackAim:
    """Where a rollback takes the files."""

    target: Point
    paths: tuple[bytes, ...] = ()
    """If there are any, all other files stay as they are."""
    is_undo: bool = False
    left_in_submodules: tuple[bytes, ...] = ()
    """Files that a rollback to a commit leaves, as a checkout does, though it records others."""


def to_save_first(open_run: OpenRun, current: Checkpoint, aim: RollbackAim) -> list[bytes]:
    """Gives the paths that the rollback would change, and that are unsaved for being ignored."""
    objects = open_run.objects
    target = aim.target.checkpoint
    data = DataPlanner(open_run.project.root, objects, current, target, aim.paths)
    paths = [*unsaved_counterparts(objects, current, target), *data.to_save_first()]
    if aim.is_undo:  # What the rollback brought back may be ignored now, and has to go again.
        paths += unsaved_counterparts(objects, current, open_run.run.rollbacks[-1].result)
    return paths


def plan_rollback(
    open_run: OpenRun, current: Checkpoint, aim: RollbackAim, ending: Collection[int]
) -> Plan:
    """Plans a rollback from `current`. `ending`: the processes that will be ended before it."""
    objects = open_run.objects
    target = aim.target.checkpoint
    left_at = _result_to_undo(open_run, aim)
    data = DataPlanner(open_run.project.root, objects, current, target, aim.paths, left_at).plan(
        ending
    )
    rules = _rules_for(open_run, current, aim, data)
    plan = make_plan(objects, current, target, rules)
    moves = MovedFiles(open_run, current, aim.target)
    moved_in = [one for one in moves.to_leave(plan, rules.limits) if not is_within(one, data.whole)]
    if moved_in:
        rules = replace(rules, staying={**rules.staying, **dict.fromkeys(moved_in, MOVED_IN)})
        plan = make_plan(objects, current, target, rules)
    for path, reason in data.kept.items():
        if path in data.refused or look_up(objects, current, path)[0]:
            plan.kept[path] = reason
    plan.data = data.kept
    plan.refused = [*data.refused, *plan.outgrown]
    plan.new_places = moves.new_places(plan)
    plan.warnings = list(moves.warnings(plan, data))
    for path in aim.left_in_submodules:
        if not aim.paths or is_within(path, aim.paths):
            plan.kept[path] = "a checkout would leave it too"
    return plan


def live_run_in_the_way(project: Project, plan: Plan) -> Path | None:
    """Gives the folder of another project's live run, if the plan would change its files."""
    if not plan.swaps:
        return None
    for other in live_neighbours(project):
        places = (project.root / os.fsdecode(swap.path) for swap in plan.swaps)
        if any(place.is_relative_to(other.root) for place in places):
            return other.root
    return None


def _result_to_undo(open_run: OpenRun, aim: RollbackAim) -> Checkpoint | None:
    """Gives, for an undo, the files as its rollback left them."""
    if aim.is_undo and open_run.run.rollbacks:
        return open_run.run.rollbacks[-1].result
    return None


def _rules_for(
    open_run: OpenRun, current: Checkpoint, aim: RollbackAim, data: DataPlan
) -> PlanRules:
    was_made_in_run = _maker_test(open_run, is_undo=aim.is_undo)
    return PlanRules(
        limits=(*aim.paths, *data.whole) if aim.paths else (),
        staying=dict.fromkeys(_hook_files(open_run), "holds the installed hooks") | data.kept,
        stored=_large_files_restored(open_run, current) if aim.is_undo else {},
        may_remove_ignored=lambda path: is_within(path, data.whole) or was_made_in_run(path),
    )


def _large_files_restored(open_run: OpenRun, current: Checkpoint) -> dict[bytes, TreeEntry]:
    """Gives the files over the size limit that the last rollback wrote, if they are unchanged."""
    if not open_run.run.rollbacks:
        return {}
    source = open_run.run.rollbacks[-1].started.target.checkpoint
    root = os.fsencode(open_run.project.root)
    files = {}
    for path, entry in walk(open_run.objects, current.ignored):
        if entry.gap != Gap.TOO_LARGE:
            continue
        written = find(open_run.objects, source.tree, path)
        if written and written == entry_on_disk(root + b"/" + path):
            files[path] = written
    return files


def _hook_files(open_run: OpenRun) -> set[bytes]:
    """Gives the project's files with installed hooks. To put one back would free the agent."""
    root = open_run.project.root
    paths = set()
    for agent in agents():
        file = agent.hooks_file(open_run.project) if isinstance(agent, HookedAgent) else None
        if file and file.is_relative_to(root):
            paths.add(os.fsencode(file.relative_to(root)))
    return paths


def _maker_test(open_run: OpenRun, *, is_undo: bool) -> Callable[[bytes], bool]:
    """Gives a test of whether a step made a file, or the rollback that is being undone did."""
    run = open_run.run
    objects = open_run.objects
    changes = [(step.before, step.after) for step in run.steps if step.before != step.after]
    if is_undo and run.rollbacks:
        changes.append((run.rollbacks[-1].started.saved, run.rollbacks[-1].result))

    def was_made_in_run(path: bytes) -> bool:
        for before, after in reversed(changes):
            if before is None or after is None:
                continue
            if look_up(objects, after, path)[0] and not look_up(objects, before, path)[0]:
                return True
        return False

    return was_made_in_run
