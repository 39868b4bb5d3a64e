"""The requests that need no agent. A supervisor serves them; with none, the command itself does."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing
from pathlib import Path

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author, Kept, Preview
from stepwatch.model.contract import Contract, Wishes
from stepwatch.model.rows import Kind, Remark
from stepwatch.model.text import clip, path_text
from stepwatch.model.verdicts import Verdict
from stepwatch.store.journal import new_journal
from stepwatch.store.locks import Lock
from stepwatch.store.project import Project
from stepwatch.store.settings import load_limits
from stepwatch.supervisor import requests as rq
from stepwatch.supervisor import rollback, subjects
from stepwatch.supervisor.client import live_status
from stepwatch.supervisor.preview import not_covered
from stepwatch.supervisor.verifier import Verifier
from stepwatch.supervisor.workspace import Recorder, Workspace
from stepwatch.verify.choices import remember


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
    def opening(id: str) -> list[ev.Event]:
        named = replace(started, id=id, project=clip(str(project.root)))
        return [named, ev.ContractSet(started.at, contract)]

    return Recorder(new_journal(project, opening))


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
            started = ev.RunStarted(time.time(), ev.Mode.MANUAL, "stepwatch")
            recorder = begin_run(project, started, Contract())
        space = Workspace(project, recorder, limits, watch=False)
        stack.callback(space.close)
        if space.run.checkpoint is None:
            space.tree.on_progress = progress
            await space.save(Author.USER)
            space.tree.on_progress = None
        yield space


def name_checkpoint(space: Workspace, request: rq.NameCheckpoint) -> rq.Saved:
    """The caller has just saved the tree thoroughly."""
    point = space.name(request.name)
    gaps = not_covered(space, point.checkpoint).items()
    return rq.Saved(point.label, point.step, tuple(Kept(path_text(p), g.reason) for p, g in gaps))


async def roll_back(space: Workspace, request: rq.RollBack) -> Preview:
    """The caller has just saved the tree thoroughly."""
    where = request.where
    if request.only and where is not None:
        where = await rollback.reverted(space, where)
    prepared = await rollback.prepare(space, where, request.paths)
    preview = prepared.preview
    if request.dry_run:
        if where and space.run.ledger.verdict(preview.target.checkpoint) == Verdict.FAIL:
            return replace(preview, warnings=(*preview.warnings, "The checks fail there too."))
        return preview
    if request.seen and request.seen.tree != preview.current.tree:
        raise StepwatchError(
            "the files have changed since the preview, so nothing was rolled back",
            "look at a new preview",
        )
    refuse_hazards(preview, request)
    return await rollback.carry_out(space, prepared)


def refuse_hazards(preview: Preview, request: rq.RollBack) -> None:
    if preview.hazards and not request.force:
        raise StepwatchError(
            f"nothing was rolled back. {preview.hazards[0]}", "add --force if that is what you want"
        )


def set_contract(project: Project, recorder: Recorder, contract: Contract) -> None:
    remember(project, recorder.run.ledger.contract, contract)
    recorder.record(ev.ContractSet(time.time(), contract))


async def judge(
    space: Workspace, verifier: Verifier, request: rq.Frame | rq.Verify | rq.Bisect | rq.Accept
) -> object:
    """The caller has just saved the tree thoroughly, if the request is about it."""
    run = space.run
    match request:
        case rq.Frame():
            return await subjects.frame(space, request)
        case rq.Verify():
            subject = await subjects.frame(space, request.frame)
            kept = run.ledger.contract
            is_usual = not subject.aside and request.frame.wishes == Wishes()
            if is_usual and (run.info.mode == ev.Mode.MANUAL or not kept.checks):
                contract = replace(subject.contract, when=kept.when, wishes=kept.wishes)
                if contract != kept:
                    space.record(ev.ContractSet(run.last_at, contract))
            return verifier.verify(subject)
        case rq.Bisect():
            if run.pruned:
                raise StepwatchError(
                    "gc has removed this run's steps' files", "its named points are kept"
                )
            if run.info.mode == ev.Mode.MANUAL or not (run.start and run.checkpoint):
                raise StepwatchError(
                    "no agent's run has been recorded here, so there are no steps to search",
                    "start one with: stepwatch run -- claude",
                )
            red = run.last_judged() if request.stale else run.checkpoint
            return verifier.bisect(run, red) if red and run.ledger.symptom(red) else ""
        case rq.Accept():
            await subjects.accept(space, request.checkpoint)
            verifier.cancel_outdated(run.checkpoint, run)
            return ""


def is_about_now(request: rq.Frame | rq.Verify | rq.Bisect | rq.Accept) -> bool:
    frame = request.frame if isinstance(request, rq.Verify) else request
    return not isinstance(frame, rq.Frame) or frame.where == "now"
