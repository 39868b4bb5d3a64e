"""Finds what was moved since a point, and what a rollback has to leave or to say because of it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from stepwatch.model.checkpoints import Checkpoint, Point
from stepwatch.model.previews import MOVED_IN
from stepwatch.model.rows import Remark, RemarkKind
from stepwatch.model.run import Run
from stepwatch.model.text import listed, path_text
from stepwatch.runs.open_run import OpenRun
from stepwatch.shell.arguments import operands, program_name
from stepwatch.shell.line import programs
from stepwatch.store.arrivals import Arrivals
from stepwatch.store.data_plan import DataPlan
from stepwatch.store.journal import read_journal
from stepwatch.store.plan import Plan, is_within, look_up
from stepwatch.store.trees import Gap, parents, walk


class MovedFiles:
    """Knows, for one rollback, which of today's files are older than their path."""

    def __init__(self, open_run: OpenRun, current: Checkpoint, target: Point) -> None:
        self._open_run = open_run
        self._current = current
        self._then, self._saved_at = _checkpoint_and_time(open_run, target)
        self._arrivals = Arrivals(open_run.project, open_run.objects, self._then, self._saved_at)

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
        moved = self._arrivals.moved_in(files, is_source_gone=self._may_source_be_gone(plan))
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
        """Names the moved files that the plan replaces, and the data that it brings back twice."""
        replaced = {
            swap.path: swap.now
            for swap in plan.swaps
            if swap.now and swap.want and not swap.now.is_folder
        }
        old = {path: replaced[path] for path in self._arrivals.written_before(replaced)}
        moved = self._arrivals.moved_in(old, is_source_gone=False)
        if moved:
            names = listed([path_text(path) for path in moved], 12)
            yield f"Replaced, though that point had not saved this file; undo returns it: {names}"
        if data.returning:
            yield from self._warnings_about_data(data)

    def _is_new(self, path: bytes) -> bool:
        return look_up(self._open_run.objects, self._then, path)[0] is None

    def _may_source_be_gone(self, plan: Plan) -> bool:
        """Whether something unsaved has gone since, which a new file may be the only copy of."""
        if plan.lost:
            return True
        for step in self._open_run.run.steps:
            command = step.call.command or ""
            is_later_move = step.at >= self._saved_at and "mv" in command
            if is_later_move and moves_from_outside(command, self._open_run.project.root):
                return True
        return False

    def _warnings_about_data(self, data: DataPlan) -> Iterator[str]:
        """Names each database that comes back at its old path while it lives on at another."""
        staying = [path for path in data.staying if self._is_new(path)]
        earlier = self._arrivals.earlier_paths(staying)
        unexplained = [path for path in staying if path not in earlier]
        for path in data.returning:
            known_places = [now for now, then in earlier.items() if then == path]
            places = known_places or self._namesakes_in_ignored_folders(path) or unexplained
            if not places:
                continue
            verb = "was moved" if known_places else "may have been moved"
            old = path_text(path)
            new = listed([path_text(place) for place in places])
            yield (
                f"{old} {verb} to {new}, which stays and has all that was written since. "
                f"What comes back at {old} is an older copy."
            )

    def _namesakes_in_ignored_folders(self, path: bytes) -> list[bytes]:
        """Gives the paths with this one's name that lie directly in an ignored folder."""
        root = os.fsencode(self._open_run.project.root)
        places = []
        for folder, entry in walk(self._open_run.objects, self._current.ignored):
            place = folder + b"/" + os.path.basename(path)
            if entry.gap == Gap.IGNORED_FOLDER and os.path.lexists(root + b"/" + place):
                places.append(place)
        return places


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


def _checkpoint_and_time(open_run: OpenRun, point: Point) -> tuple[Checkpoint, float]:
    """Gives the checkpoint that shows what was saved at a point, and the time of that."""
    run = open_run.run
    if point.reverts:
        step = run.steps[point.reverts - 1]
        if step.before:
            return step.before, step.at
    saved_at = _time_of_saving(run, point) or _time_of_saving_in_other_runs(open_run, point)
    if saved_at or run.start is None:
        return point.checkpoint, saved_at
    # A commit does not show what else was on disk in its day. The run's start is the nearest.
    return run.start, run.tree_history.arrival(run.start)


def _time_of_saving_in_other_runs(open_run: OpenRun, point: Point) -> float:
    for journal in open_run.project.journals():
        if journal == open_run.recorder.journal.path:
            continue
        if point.checkpoint.tree.encode() in journal.read_bytes():
            saved_at = _time_of_saving(Run.of(read_journal(journal)), point)
            if saved_at:
                return saved_at
    return 0.0


def _time_of_saving(run: Run, point: Point) -> float:
    """Gives a time at which a run had not yet saved a point, or just had; 0 if it never did."""
    for rollback in run.rollbacks:
        if _has_name(point, rollback.started.saved_as):
            return rollback.started.at
    for row in run.rows:
        is_naming = (
            isinstance(row, Remark) and row.kind == RemarkKind.NAME and _has_name(point, row.text)
        )
        if is_naming and row.after == point.checkpoint:
            return row.at
    if point.step:
        step = run.steps[point.step - 1]
        # A step may be recorded well after its files were read, and others be made meanwhile.
        if step.after == point.checkpoint and step.before:
            return run.tree_history.arrival(step.before)
    return run.tree_history.arrival(point.checkpoint)


def _has_name(point: Point, name: str) -> bool:
    return point.label in (name, f'"{name}"')
