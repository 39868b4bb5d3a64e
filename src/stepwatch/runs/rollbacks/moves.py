"""Finds what was moved since a point, and what a rollback has to leave or to say because of it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from stepwatch.model.checkpoints import Checkpoint, Point
from stepwatch.model.previews import MOVED_IN
from stepwatch.model.rows import Kind, Remark
from stepwatch.model.run import Run
from stepwatch.model.text import listed, path_text
from stepwatch.runs.workspace import Workspace
from stepwatch.shell.arguments import operands, program_name
from stepwatch.shell.line import programs
from stepwatch.store.arrivals import Arrivals
from stepwatch.store.data_plan import DataPlan
from stepwatch.store.journal import read_journal
from stepwatch.store.plan import Plan, is_within, look_up
from stepwatch.store.trees import Gap, parents, walk


def _saved_at(run: Run, point: Point) -> float:
    """Gives a time at which a run had not yet saved a point, or just had; 0 if it never did."""
    for rollback in run.rollbacks:
        if _is_named(point, rollback.started.saved_as):
            return rollback.started.at
    for row in run.rows:
        is_name = isinstance(row, Remark) and row.kind == Kind.NAME and _is_named(point, row.text)
        if is_name and row.after == point.checkpoint:
            return row.at
    if point.step and (step := run.steps[point.step - 1]).after == point.checkpoint:
        # A step may be recorded well after its files were read, and others be made meanwhile.
        return run.trail.arrival(step.before or point.checkpoint)
    return run.trail.arrival(point.checkpoint)


def _is_named(point: Point, name: str) -> bool:
    return point.label in (name, f'"{name}"')


def _moment(space: Workspace, point: Point) -> tuple[Checkpoint, float]:
    """Gives the checkpoint that shows what was saved at a point, and the time of that."""
    run = space.run
    if point.reverts and (step := run.steps[point.reverts - 1]).before:
        return step.before, step.at
    if at := _saved_at(run, point):
        return point.checkpoint, at
    for journal in space.project.journals():
        is_other = journal != space.recorder.journal.path
        has_tree = is_other and point.checkpoint.tree.encode() in journal.read_bytes()
        if has_tree and (at := _saved_at(Run.of(read_journal(journal)), point)):
            return point.checkpoint, at
    # A commit does not show what else was on disk in its day. The run's start is the nearest.
    if run.start:
        return run.start, run.trail.arrival(run.start)
    return point.checkpoint, 0.0


def moves_from_outside(command: str, root: Path) -> bool:
    """Whether a shell command has `mv` take something from outside the project."""
    for words in programs(command):
        if program_name(words[0]) != "mv":
            continue
        sources = operands(words[1:], "-t --target-directory")
        if not any(word.startswith(("-t", "--target-directory")) for word in words):
            sources = sources[:-1]
        for source in sources:
            place = os.path.normpath(root / os.path.expanduser(source.replace("$HOME", "~")))
            if not Path(place).is_relative_to(root):
                return True
    return False


class Moves:
    """For one rollback."""

    def __init__(self, space: Workspace, current: Checkpoint, target: Point) -> None:
        self._space, self._current = space, current
        self._then, self._at = _moment(space, target)
        self._arrivals = Arrivals(space.project, space.objects, self._then, self._at)

    def _is_new(self, path: bytes) -> bool:
        return look_up(self._space.objects, self._then, path)[0] is None

    def _is_source_gone(self, plan: Plan) -> bool:
        root = self._space.project.root
        commands = (
            step.call.command or "" for step in self._space.run.steps if step.at >= self._at
        )
        return bool(plan.lost) or any(moves_from_outside(c, root) for c in commands if "mv" in c)

    def to_leave(self, plan: Plan, limits: Sequence[bytes]) -> list[bytes]:
        """Gives the paths that a plan would remove, though they were moved there and not made."""
        named = [limit for limit in limits if self._is_new(limit)]
        going = {
            swap.path: swap.now
            for swap in plan.swaps
            if swap.now and not swap.want and not is_within(swap.path, named)
        }
        files = {path: entry for path, entry in going.items() if not entry.is_folder}
        if not files:
            return []
        moved = self._arrivals.moved_in(files, is_source_gone=self._is_source_gone(plan))
        holding = {parent for path in moved for parent in parents(path)} & going.keys()
        moved_folders = set(self._arrivals.born_before(holding))
        empty = going.keys() - files.keys() - {path.rpartition(b"/")[0] for path in going}
        came_along = [path for path in empty if moved_folders.intersection(parents(path))]
        return moved + self._arrivals.born_before(came_along)

    def new_places(self, plan: Plan) -> list[bytes]:
        """Gives the outermost new paths under which what the plan has `lost` may now lie."""
        if not plan.lost:
            return []
        moved = [path for path, reason in plan.kept.items() if reason == MOVED_IN]
        unsaved = self._arrivals.born_before(filter(self._is_new, plan.kept.keys() - moved))
        places = set()
        for path in (*moved, *unsaved):
            places.add(min(filter(self._is_new, (path, *parents(path))), key=len, default=path))
        return sorted(places)

    def warnings(self, plan: Plan, data: DataPlan) -> Iterator[str]:
        replaced = {
            swap.path: swap.now
            for swap in plan.swaps
            if swap.now and swap.want and not swap.now.is_folder
        }
        old = {path: replaced[path] for path in self._arrivals.written_before(replaced)}
        if moved := self._arrivals.moved_in(old, is_source_gone=False):
            names = listed([*map(path_text, moved)], 12)
            yield f"Replaced, though that point had not saved this file; undo returns it: {names}"
        yield from self._about_data(data)

    def _about_data(self, data: DataPlan) -> Iterator[str]:
        """Names each database that comes back at its old path while it lives on at another."""
        if not data.returning:
            return
        staying = [path for path in data.staying if self._is_new(path)]
        earlier = self._arrivals.earlier_paths(staying)
        unexplained = [path for path in staying if path not in earlier]
        for path in data.returning:
            places = [now for now, then in earlier.items() if then == path]
            verb = "was moved" if places else "may have been moved"
            if places := places or self._in_ignored_folders(path) or unexplained:
                old, new = path_text(path), listed([*map(path_text, places)])
                yield (
                    f"{old} {verb} to {new}, which stays and has all that was written since. "
                    f"What comes back at {old} is an older copy."
                )

    def _in_ignored_folders(self, path: bytes) -> list[bytes]:
        """Gives the paths with this one's name that lie directly in an ignored folder."""
        name, root = os.path.basename(path), os.fsencode(self._space.project.root)
        unsaved = walk(self._space.objects, self._current.ignored)
        places = (at + b"/" + name for at, entry in unsaved if entry.gap == Gap.IGNORED_FOLDER)
        return [place for place in places if os.path.lexists(root + b"/" + place)]
