"""Keeps a project's state within its limits, by letting the oldest runs go.

Named points, the trees that rollbacks saved, and the live run are always kept.
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from stepwatch.cleanroom.room import clear_rooms
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.run import Run
from stepwatch.runs.command import run_folder
from stepwatch.runs.gc_detached import collect_bundles, collect_trials
from stepwatch.runs.workspace import Recorder
from stepwatch.store.contents import trim_index
from stepwatch.store.detached import trials_folder
from stepwatch.store.journal import read_journal
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.settings import Limits
from stepwatch.store.sweep import object_sizes, reachable, sweep
from stepwatch.store.usage import disk_use, folder_size, rooms_size

_LAST = "collected"
"""A file in the state folder, whose date is that of the last collection."""
_DAY = 86_400


class Collected(Struct, frozen=True):
    before: int
    after: int
    removed: tuple[str, ...]
    pruned: tuple[str, ...]
    """Runs that keep their steps and their named points, and lose their other checkpoints."""


def _pinned(run: Run) -> Iterator[Checkpoint]:
    yield from (point.checkpoint for point in run.names.values())
    yield from (rollback.result for rollback in run.rollbacks)
    if run.unfinished:
        yield run.unfinished.target.checkpoint
    if run.names and run.checkpoint:
        yield run.checkpoint


def _all(run: Run) -> Iterator[Checkpoint]:
    for row in run.rows:
        yield from filter(None, (row.before, row.after))
    yield from filter(None, (run.checkpoint, run.left, *(step.until for step in run.steps)))
    yield from (Checkpoint(check.hidden, check.hidden) for check in run.ledger.contract.hidden)
    yield from run.trail.checkpoints()
    if run.carried:
        yield run.carried.carried.without
        yield from run.carried.carried.starts
    yield from (turn.checkpoint for turn in run.turns if turn.checkpoint and not run.pruned)


def _all_use(project: Project) -> int:
    return disk_use(project) + folder_size(trials_folder(project))


def is_due(project: Project, limits: Limits) -> bool:
    """For the collection that follows a run. Past the limits, it is tried once a day at most."""
    journals = project.journals()[1:]
    if not journals:
        return False
    size, last = disk_use(project), project.state / _LAST
    if last.exists() and time.time() - last.stat().st_mtime < _DAY:
        return size > limits.max_size and size > 1.2 * float(last.read_text() or 0)
    return size > limits.max_size or time.time() - journals[-1].stat().st_mtime > limits.max_age


def collect(project: Project, objects: Objects, limits: Limits, spare: Path | None) -> Collected:
    """The caller is the project's one writer. `spare` is a journal that is kept whole."""
    before, sizes = _all_use(project), object_sizes(objects)
    runs: dict[Path, tuple[set[Checkpoint], bool, bool]] = {}
    keep: set[str] = set()
    for journal in project.journals():
        run = Run.of(read_journal(journal))
        expired = journal != spare and time.time() - run.touched_at > limits.max_age
        runs[journal] = set(_all(run)), expired, bool(run.names)
        keep |= reachable(objects, _all(run) if journal == spare else (), sizes, keep)
        keep |= reachable(objects, _pinned(run), sizes, keep)
    used = sum(sizes[id] for id in keep)
    used += sum(j.stat().st_size for j, (_, _, named) in runs.items() if named or j == spare)
    removed, pruned, full = [], [], False
    for journal, (checkpoints, expired, named) in runs.items():
        more = reachable(objects, checkpoints, sizes, keep) if journal != spare else set()
        cost = sum(sizes[id] for id in more) + (0 if named else journal.stat().st_size)
        if journal == spare or (named and not more):
            continue
        full = full or used + cost > limits.max_size
        if not (expired or full):
            keep, used = keep | more, used + cost
        elif named:
            with closing((recorder := Recorder(journal)).journal):
                recorder.record(ev.Pruned(time.time()))
                recorder.make_durable()
            pruned.append(journal.stem)
        else:
            journal.with_suffix(".settings").unlink(missing_ok=True)
            shutil.rmtree(run_folder(journal), ignore_errors=True)
            journal.unlink()
            removed.append(journal.stem)
    if full or spare is None or used + rooms_size(project) > limits.max_size:
        clear_rooms(project)
    removed += collect_trials(project, limits)
    collect_bundles()
    trim_index(project.state / "index", keep)
    sweep(objects, keep)
    (project.state / _LAST).write_text(str(folder_size(project.store) + folder_size(project.runs)))
    return Collected(before, _all_use(project), tuple(removed), tuple(pruned))
