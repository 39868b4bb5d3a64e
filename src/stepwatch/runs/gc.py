"""Keeps a project's state within its limits, by letting the oldest runs go.

Named points, the trees that rollbacks saved, and the live run are always kept.
"""

import asyncio
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from stepwatch.cleanroom.room import clear_rooms, remove
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.run import Run
from stepwatch.runs.agent_command import run_folder
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.recorder import Recorder
from stepwatch.store.detached import RUNNING, Detached, bundles_folder, trials_folder, trials_of
from stepwatch.store.disk_use import disk_use, folder_size, rooms_size
from stepwatch.store.file_index import trim_index
from stepwatch.store.journal import read_journal
from stepwatch.store.locks import Lock
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.settings import StoreLimits
from stepwatch.store.sweep import object_sizes, reachable, sweep

_LAST_COLLECTION = "collected"
"""A file in the state folder. It has the date of the last collection, and the size after it."""
_DAY = 86_400
_MAX_BUNDLE_AGE = 7 * _DAY
"""Seconds since an unpacked bundle was last opened."""
_GROWTH_WORTH_COLLECTING = 1.2


class Collected(Struct, frozen=True):
    """What a collection did. Sizes are in bytes."""

    before: int
    after: int
    removed: tuple[str, ...]
    pruned: tuple[str, ...]
    """Runs that keep their steps and their named points, and lose their other checkpoints."""


@dataclass(frozen=True)
class _StoredRun:
    journal: Path
    checkpoints: frozenset[Checkpoint]
    pinned: frozenset[Checkpoint]
    """Those that are kept whatever the limits."""
    has_names: bool
    """Its journal is kept, since a named point is found through it."""
    is_expired: bool


class _KeptObjects:
    """The objects that survive the collection so far, and the bytes that all kept things take."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._sizes = object_sizes(objects)
        self.ids: set[str] = set()
        self.size = 0

    def lacks(self, checkpoints: Iterable[Checkpoint]) -> set[str]:
        """Gives the objects of these checkpoints that are not kept yet."""
        return reachable(self._objects, checkpoints, self._sizes, self.ids)

    def size_of(self, ids: Iterable[str]) -> int:
        return sum(self._sizes[id] for id in ids)

    def add(self, ids: set[str]) -> None:
        self.size += self.size_of(ids - self.ids)
        self.ids |= ids


def is_due(project: Project, limits: StoreLimits) -> bool:
    """Whether to collect after a run. Within a day of the last time, only growth makes it due."""
    earlier_journals = project.journals()[1:]
    if not earlier_journals:
        return False
    size = disk_use(project)
    last = project.state / _LAST_COLLECTION
    if last.exists() and _age(last) < _DAY:
        size_then = float(last.read_text() or 0)
        return size > limits.max_size and size > _GROWTH_WORTH_COLLECTING * size_then
    return size > limits.max_size or _age(earlier_journals[-1]) > limits.max_age


async def collect_beside(open_run: OpenRun, limits: StoreLimits) -> Collected:
    """Collects while a run is open, which is kept whole."""
    await asyncio.to_thread(open_run.tree.remember)
    journal = open_run.recorder.journal.path
    try:
        return await asyncio.to_thread(collect, open_run.project, open_run.objects, limits, journal)
    finally:
        open_run.tree.start_afresh()


def collect(
    project: Project, objects: Objects, limits: StoreLimits, spare: Path | None
) -> Collected:
    """Removes what is past the limits, but for the run of the journal `spare`.

    The caller is the project's one writer.
    """
    size_before = _total_size(project)
    kept = _KeptObjects(objects)
    runs = [_read_run(journal, limits) for journal in project.journals()]
    for run in runs:
        kept.add(kept.lacks(run.pinned))
        if run.journal == spare:
            kept.add(kept.lacks(run.checkpoints))
        if run.has_names or run.journal == spare:
            kept.size += run.journal.stat().st_size
    others = [run for run in runs if run.journal != spare]
    dropped, is_full = _keep_newest(others, kept, limits)
    pruned = [_prune(run.journal) for run in dropped if run.has_names]
    removed = [_remove_run(run.journal) for run in dropped if not run.has_names]
    if is_full or spare is None or kept.size + rooms_size(project) > limits.max_size:
        clear_rooms(project)
    removed += _collect_trials(project, limits)
    _collect_bundles()
    trim_index(project.state / "index", kept.ids)
    sweep(objects, kept.ids)
    size_after = folder_size(project.store) + folder_size(project.runs)
    (project.state / _LAST_COLLECTION).write_text(str(size_after))
    return Collected(size_before, _total_size(project), tuple(removed), tuple(pruned))


def _read_run(journal: Path, limits: StoreLimits) -> _StoredRun:
    run = Run.of(read_journal(journal))
    return _StoredRun(
        journal,
        frozenset(_all_checkpoints(run)),
        frozenset(_pinned_checkpoints(run)),
        has_names=bool(run.names),
        is_expired=time.time() - run.last_event_at > limits.max_age,
    )


def _keep_newest(
    runs: list[_StoredRun], kept: _KeptObjects, limits: StoreLimits
) -> tuple[list[_StoredRun], bool]:
    """Keeps runs until the size limit is reached. Gives the others, and whether it was reached."""
    dropped = []
    is_full = False
    for run in runs:
        lacking = kept.lacks(run.checkpoints)
        if run.has_names and not lacking:
            continue
        journal_size = 0 if run.has_names else run.journal.stat().st_size
        if kept.size + kept.size_of(lacking) + journal_size > limits.max_size:
            is_full = True
        if run.is_expired or is_full:
            dropped.append(run)
        else:
            kept.add(lacking)
            kept.size += journal_size
    return dropped, is_full


def _pinned_checkpoints(run: Run) -> Iterator[Checkpoint]:
    yield from (point.checkpoint for point in run.names.values())
    yield from (rollback.result for rollback in run.rollbacks)
    if run.unfinished_rollback:
        yield run.unfinished_rollback.target.checkpoint
    if run.names and run.checkpoint:
        yield run.checkpoint


def _all_checkpoints(run: Run) -> Iterator[Checkpoint]:
    for row in run.rows:
        yield from filter(None, (row.before, row.after))
    yield from filter(
        None, (run.checkpoint, run.end_checkpoint, *(step.until for step in run.steps))
    )
    yield from (Checkpoint(check.hidden, check.hidden) for check in run.contract.hidden)
    yield from run.tree_history.checkpoints()
    if run.carried:
        yield run.carried.carried.without
        yield from run.carried.carried.starts
    if not run.pruned:
        yield from (turn.checkpoint for turn in run.turns if turn.checkpoint)


def _prune(journal: Path) -> str:
    """Notes in a run that its unnamed checkpoints are going, and gives its id."""
    recorder = Recorder(journal)
    with closing(recorder.journal):
        recorder.record(ev.Pruned(time.time()))
        recorder.make_durable()
    return journal.stem


def _remove_run(journal: Path) -> str:
    """Removes a run's own files, and gives its id."""
    journal.with_suffix(".settings").unlink(missing_ok=True)
    shutil.rmtree(run_folder(journal), ignore_errors=True)
    journal.unlink()
    return journal.stem


def _collect_trials(project: Project, limits: StoreLimits) -> list[str]:
    """Removes old trials, each as a whole, and gives their ids.

    Together they may take `max_size` beside the runs. The newest stays, whatever its size.
    """
    removed = []
    size = 0
    for place, trial in enumerate(trials_of(project)):
        size += folder_size(trial.state)
        is_too_much = place > 0 and size > limits.max_size
        if not is_too_much and _age(trial.runs) <= limits.max_age:
            continue
        lock = Lock(trial.state / RUNNING)
        if lock.acquire():
            try:
                (trial.state / Detached.TRIAL).unlink()
                remove(trial.state)
            finally:
                lock.release()
            removed.append(trial.state.name)
    return removed


def _collect_bundles() -> None:
    """Removes old unpacked bundles. They are only a cache: a bundle's own file unpacks again."""
    for folder in bundles_folder().glob("*"):
        mark = folder / Detached.BUNDLE
        if _age(mark if mark.exists() else folder) > _MAX_BUNDLE_AGE:
            mark.unlink(missing_ok=True)
            remove(folder)


def _total_size(project: Project) -> int:
    return disk_use(project) + folder_size(trials_folder(project))


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
