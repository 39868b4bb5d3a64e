"""Carries out the requests that need no agent, the same way for a live run and an ended one."""

import time

from msgspec.structs import replace

from stepwatch.agents.names import EXAMPLE_AGENT
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Kept
from stepwatch.model.contract import Overrides
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.text import one_line, path_text
from stepwatch.runs import requests as rq
from stepwatch.runs import verify_requests
from stepwatch.runs.check_scheduler import CheckScheduler
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.recorder import Recorder
from stepwatch.runs.rollbacks.preview import not_covered
from stepwatch.store.project import Project
from stepwatch.verify.contract.choices import remember

FileRequest = rq.Resolve | rq.NameCheckpoint | rq.PrepareVerify | rq.Verify | rq.Bisect | rq.Accept
"""These need the project's checkpoints, and so its lock."""
JournalRequest = rq.Tag | rq.SetContract
"""These only add to a run's journal."""

_MAX_TAG = 60


def needs_files_saved(request: FileRequest) -> bool:
    """Whether the work tree has to be saved thoroughly just before `operate`."""
    match request:
        case rq.Resolve():
            return False
        case rq.PrepareVerify():
            return request.where == "now"
        case rq.Verify():
            return request.what.where == "now"
    return True


async def operate(open_run: OpenRun, scheduler: CheckScheduler, request: FileRequest) -> object:
    """Carries out a request, and gives the reply that its class names."""
    match request:
        case rq.Resolve():
            return await open_run.resolve(request.where)
        case rq.NameCheckpoint():
            return _name_checkpoint(open_run, request.name)
        case rq.PrepareVerify():
            return await verify_requests.request_for(open_run, request)
        case rq.Verify():
            return await _verify(open_run, scheduler, request)
        case rq.Bisect():
            return _bisect(open_run.run, scheduler, request)
        case rq.Accept():
            await verify_requests.accept(open_run, request.checkpoint, request.paths)
            scheduler.cancel_outdated(open_run.run.checkpoint, open_run.run)
            return ""


def add_to_journal(project: Project, recorder: Recorder, request: JournalRequest) -> None:
    """Records a step's tag, or a new contract."""
    run = recorder.run
    if isinstance(request, rq.SetContract):
        remember(project, run.contract, request.contract)
        recorder.record(ev.ContractSet(time.time(), request.contract))
        return
    if not 0 < request.step <= len(run.steps):
        raise StepwatchError(f"there is no step {request.step}", "`stepwatch log` lists them")
    recorder.record(ev.Tagged(time.time(), request.step, one_line(request.tag, _MAX_TAG)))


def _name_checkpoint(open_run: OpenRun, name: str | None) -> rq.Saved:
    point = open_run.name(name)
    gaps = not_covered(open_run, point.checkpoint)
    kept = tuple(Kept(path_text(path), gap.reason) for path, gap in gaps.items())
    return rq.Saved(point.label, point.step, kept)


async def _verify(open_run: OpenRun, scheduler: CheckScheduler, request: rq.Verify) -> str:
    """Starts a verification. A run that has no agent or no checks takes on the checks found."""
    run = open_run.run
    to_verify = await verify_requests.request_for(open_run, request.what)
    kept = run.contract
    is_usual = not to_verify.aside and request.what.overrides == Overrides()
    if is_usual and (run.info.mode == Mode.MANUAL or not kept.checks):
        contract = replace(to_verify.contract, when=kept.when, overrides=kept.overrides)
        if contract != kept:
            open_run.record(ev.ContractSet(run.last_active_at, contract))
    if to_verify.contract.require_proof != run.contract.require_proof:
        to_verify = replace(to_verify, aside=True)
    return scheduler.verify(to_verify, fail_fast=request.fail_fast)


def _bisect(run: Run, scheduler: CheckScheduler, request: rq.Bisect) -> str:
    if run.pruned:
        raise StepwatchError("gc has removed this run's steps' files", "its named points are kept")
    if run.info.mode == Mode.MANUAL or not (run.start and run.checkpoint):
        raise StepwatchError(
            "no agent's run has been recorded here, so there are no steps to search",
            f"start one with: stepwatch run -- {EXAMPLE_AGENT}",
        )
    failing = run.last_judged() if request.stale else run.checkpoint
    if failing is None or not run.verdicts.symptom(failing):
        return ""
    return scheduler.bisect(run, failing)
