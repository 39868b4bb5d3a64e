"""The requests that need no agent. A supervisor serves them; with none, the command itself does."""

import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author, Point, Preview
from stepwatch.model.contract import Contract
from stepwatch.model.text import clip
from stepwatch.store.journal import new_journal
from stepwatch.store.locks import Lock
from stepwatch.store.project import Project
from stepwatch.supervisor import requests as rq
from stepwatch.supervisor import rollback
from stepwatch.supervisor.client import live_status
from stepwatch.supervisor.workspace import Recorder, Workspace
from stepwatch.verify.choices import remember, starting_contract


def take_lock(project: Project) -> Lock:
    """Makes this process the project's one writer."""
    project.prepare()
    lock = Lock(project.state / "lock")
    deadline = time.monotonic() + 10  # Another short command may be at work.
    while not lock.acquire(0.1):
        if status := live_status(project):
            raise StepwatchError(
                f"a run is already live in {project.root} ({status['state']}, step {status['step']})",
                "`stepwatch` attaches to it, and `stepwatch stop` ends it",
            )
        if time.monotonic() > deadline:
            raise StepwatchError(
                f"another stepwatch command is at work in {project.root}", "try again in a moment"
            )
    return lock


async def recover(project: Project) -> None:
    """Finishes a rollback that a crash cut short. The caller holds the lock."""
    try:
        journal = project.runs / (project.state / rollback.PENDING).read_text()
    except FileNotFoundError:
        return
    if not journal.is_file():
        (project.state / rollback.PENDING).unlink()
        return
    space = Workspace(project, Recorder(journal), watch=False)
    try:
        await rollback.finish_interrupted(space)
    finally:
        space.close()


def begin_run(project: Project, started: ev.RunStarted, contract: Contract) -> Recorder:
    recorder = Recorder(new_journal(project))
    recorder.record(
        replace(started, id=recorder.journal.path.stem, project=clip(str(project.root)))
    )
    recorder.record(ev.ContractSet(time.time(), contract))
    return recorder


def close_if_dead(recorder: Recorder) -> None:
    """We hold its journal, so a run that never ended has lost its supervisor."""
    run = recorder.run
    if not run.ended and run.info.mode != ev.Mode.MANUAL:
        recorder.record(ev.RunEnded(run.last_at, "the supervisor died", failed=True))


@asynccontextmanager
async def borrowed(project: Project, journal: Path | None = None) -> AsyncIterator[Workspace]:
    """Opens a run that is not live: the one given, else the latest, else a new one."""
    with ExitStack() as stack:
        stack.callback(take_lock(project).release)
        await recover(project)
        if journal := journal or next(iter(project.journals()), None):
            recorder = Recorder(journal)
            close_if_dead(recorder)
        else:
            started = ev.RunStarted(time.time(), ev.Mode.MANUAL, "stepwatch")
            recorder = begin_run(project, started, starting_contract(project))
        space = Workspace(project, recorder, watch=False)
        stack.callback(space.close)
        if space.run.start is None:
            await space.save(Author.USER)
        yield space


async def name_checkpoint(space: Workspace, request: rq.NameCheckpoint, author: Author) -> Point:
    await space.save(author, thorough=True)
    return space.name(request.name)


async def roll_back(space: Workspace, request: rq.RollBack, author: Author) -> Preview:
    if not request.dry_run:
        await rollback.finish_interrupted(space)
    await space.save(author, thorough=True)
    prepared = await rollback.prepare(space, request.where, request.paths)
    if request.dry_run:
        return prepared.preview
    if request.seen and request.seen.tree != prepared.preview.current.tree:
        raise StepwatchError(
            "the files have changed since the preview, so nothing was rolled back",
            "look at a new preview",
        )
    return await rollback.carry_out(space, prepared)


def set_contract(project: Project, recorder: Recorder, contract: Contract) -> None:
    changed = contract.checks != recorder.run.ledger.contract.checks
    remember(project, contract, checks_too=changed)
    recorder.record(ev.ContractSet(time.time(), contract))
