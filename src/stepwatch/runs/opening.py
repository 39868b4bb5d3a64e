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
from stepwatch.model.rows import Remark, RemarkKind
from stepwatch.model.states import Mode
from stepwatch.model.text import clip
from stepwatch.runs.client import live_status
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.recorder import Recorder
from stepwatch.runs.rollbacks import rollback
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
        status = live_status(project)
        if status:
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
    with closing(OpenRun(project, Recorder(journal), load_limits(), watch=False)) as open_run:
        unfinished = open_run.run.unfinished_rollback is not None
        await rollback.finish_interrupted(open_run)
    last = open_run.run.rows[-1] if unfinished else None
    if isinstance(last, Remark) and last.kind == RemarkKind.ROLLBACK:
        return f"finished what a crash had cut short: {last.text}"
    return last.text if isinstance(last, Remark) else None


def begin_run(project: Project, started: ev.RunStarted, contract: Contract) -> Recorder:
    """Makes a new run's journal, and opens it."""

    def first_events(id: str) -> list[ev.Event]:
        named = replace(started, id=id, project=clip(str(project.root)))
        return [named, ev.ContractSet(started.at, contract)]

    return Recorder(new_journal(project, first_events))


def reopen(project: Project, journal: Path) -> Recorder:
    """Opens a run to go on with it. An older one is copied, since step numbers mean the latest."""
    if journal != project.journals()[0]:
        events = list(read_journal(journal))
        journal = new_journal(
            project,
            lambda id: (replace(e, id=id) if isinstance(e, ev.RunStarted) else e for e in events),
        )
    recorder = Recorder(journal)
    close_if_dead(recorder)
    return recorder


def close_if_dead(recorder: Recorder) -> None:
    """Records the end of a run that has none. Its journal is ours, so its supervisor has died."""
    end = recorder.run.end_by_death()
    if end:
        recorder.record(end)


@asynccontextmanager
async def open_ended_run(
    project: Project, journal: Path | None, progress: Callable[[int], None] | None
) -> AsyncIterator[OpenRun]:
    """Opens a run that is not live: the one given, else the latest, else a new one."""
    with ExitStack() as stack:
        limits = load_limits()
        stack.callback(take_lock(project).release)
        await recover(project)
        journal = journal or next(iter(project.journals()), None)
        if journal:
            recorder = Recorder(journal)
            close_if_dead(recorder)
        else:
            started = ev.RunStarted(time.time(), Mode.MANUAL, "stepwatch")
            recorder = begin_run(project, started, Contract())
        is_new = recorder.run.checkpoint is None
        open_run = OpenRun(
            project, recorder, limits, watch=False, progress=progress if is_new else None
        )
        stack.callback(open_run.close)
        if is_new:
            await open_run.save(Author.USER)
        yield open_run
