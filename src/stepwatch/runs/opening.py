"""Opens a run for writing: the lock, what a crash left behind, and a new or an old journal."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing
from pathlib import Path

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author
from stepwatch.model.contract import Contract
from stepwatch.model.rows import Kind, Remark
from stepwatch.model.states import Mode
from stepwatch.model.text import clip
from stepwatch.runs.client import live_status
from stepwatch.runs.rollbacks import rollback
from stepwatch.runs.workspace import Recorder, Workspace
from stepwatch.store.journal import new_journal, read_journal
from stepwatch.store.locks import Lock
from stepwatch.store.project import Project
from stepwatch.store.settings import load_limits


def take_lock(project: Project) -> Lock:
    """Makes this process the project's one writer."""
    project.prepare()
    lock = Lock(project.state / "lock")
    deadline = time.monotonic() + 10  # Another short command may be at work.
    while not lock.acquire(0.1):
        if status := live_status(project):
            raise StepwatchError(
                f"a run is already live in {project.root}, at step {status['step']}",
                "`stepwatch` attaches to it, and `stepwatch stop` ends it",
            )
        if time.monotonic() > deadline:
            raise StepwatchError(
                f"another stepwatch command is at work in {project.root}", "try again in a moment"
            )
    return lock


async def recover(project: Project) -> str | None:
    """Finishes a rollback that a crash cut short, and says so. The caller holds the lock."""
    try:
        journal = project.runs / project.pending.read_text()
    except FileNotFoundError:
        return None
    if not journal.is_file():
        project.pending.unlink()
        return None
    with closing(Workspace(project, Recorder(journal), load_limits(), watch=False)) as space:
        unfinished = space.run.unfinished is not None
        await rollback.finish_interrupted(space)
    last = space.run.rows[-1] if unfinished else None
    if isinstance(last, Remark) and last.kind == Kind.ROLLBACK:
        return f"finished what a crash had cut short: {last.text}"
    return last.text if isinstance(last, Remark) else None


def begin_run(project: Project, started: ev.RunStarted, contract: Contract) -> Recorder:
    def first_events(id: str) -> list[ev.Event]:
        named = replace(started, id=id, project=clip(str(project.root)))
        return [named, ev.ContractSet(started.at, contract)]

    return Recorder(new_journal(project, first_events))


def reopen(project: Project, journal: Path) -> Recorder:
    """An older run goes on as a copy, since step numbers always mean the latest run."""
    if journal != project.journals()[0]:
        events = list(read_journal(journal))
        journal = new_journal(
            project,
            lambda id: (replace(e, id=id) if isinstance(e, ev.RunStarted) else e for e in events),
        )
    close_if_dead(recorder := Recorder(journal))
    return recorder


def close_if_dead(recorder: Recorder) -> None:
    """We hold its journal, so a run that never ended has lost its supervisor."""
    if end := recorder.run.end_by_death():
        recorder.record(end)


@asynccontextmanager
async def borrowed(
    project: Project, journal: Path | None, progress: Callable[[int], None] | None
) -> AsyncIterator[Workspace]:
    """Opens a run that is not live: the one given, else the latest, else a new one."""
    with ExitStack() as stack:
        limits = load_limits()
        stack.callback(take_lock(project).release)
        await recover(project)
        if journal := journal or next(iter(project.journals()), None):
            recorder = Recorder(journal)
            close_if_dead(recorder)
        else:
            started = ev.RunStarted(time.time(), Mode.MANUAL, "stepwatch")
            recorder = begin_run(project, started, Contract())
        space = Workspace(project, recorder, limits, watch=False)
        stack.callback(space.close)
        if space.run.checkpoint is None:
            space.tree.on_progress = progress
            await space.save(Author.USER)
            space.tree.on_progress = None
        yield space
