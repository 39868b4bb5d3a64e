"""The requests that need no agent. A supervisor serves them; with none, the command itself does."""

import os
import time
from collections.abc import Collection

from msgspec.structs import replace

from stepwatch.agents.names import EXAMPLE_AGENT
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Checkpoint, Kept, Preview
from stepwatch.model.contract import Contract, Wishes
from stepwatch.model.states import Mode
from stepwatch.model.text import one_line, path_text
from stepwatch.model.verdicts import Verdict
from stepwatch.runs import requests as rq
from stepwatch.runs import subjects
from stepwatch.runs.check_scheduler import CheckScheduler
from stepwatch.runs.rollbacks import rollback
from stepwatch.runs.rollbacks.preview import not_covered
from stepwatch.runs.workspace import Recorder, Workspace
from stepwatch.store.plan import is_within
from stepwatch.store.project import Project
from stepwatch.verify.choices import remember


def name_checkpoint(space: Workspace, request: rq.NameCheckpoint) -> rq.Saved:
    """The caller has just saved the tree thoroughly."""
    point = space.name(request.name)
    gaps = not_covered(space, point.checkpoint).items()
    return rq.Saved(point.label, point.step, tuple(Kept(path_text(p), g.reason) for p, g in gaps))


async def roll_back(
    space: Workspace, request: rq.RollBack, ending: Collection[int] = ()
) -> Preview:
    """Rolls back, or gives the preview. The caller has just saved the tree thoroughly.

    `ending`: for a preview, the processes that will be ended before the rollback.
    """
    where = request.where
    if request.only and where is not None:
        where = await rollback.reverted(space, where)
    prepared = await rollback.prepare(space, where, request.paths, ending)
    preview = prepared.preview
    if request.dry_run:
        if where and space.run.ledger.verdict(preview.target.checkpoint) == Verdict.FAIL:
            return replace(preview, warnings=(*preview.warnings, "The checks fail there too."))
        return preview
    if request.seen and await _has_changed(space, request.seen, prepared):
        raise StepwatchError(
            "the files have changed since the preview, so nothing was rolled back",
            "look at a new preview",
        )
    refuse_hazards(preview, request)
    if prepared.plan.refused and not prepared.plan.swaps:
        return preview
    return await rollback.carry_out(space, prepared)


async def _has_changed(space: Workspace, seen: Checkpoint, prepared: rollback.Prepared) -> bool:
    """Whether the files have moved on since a preview. Data that stays as it is may do so."""
    changed = await space.changed(seen, prepared.preview.current)
    staying = [os.fsencode(path_text(path)) for path in prepared.plan.data]
    return any(not is_within(os.fsencode(path), staying) for path in changed)


def refuse_hazards(preview: Preview, request: rq.RollBack) -> None:
    if preview.hazards and not request.force:
        raise StepwatchError(
            f"nothing was rolled back. {preview.hazards[0]}", "add --force if that is what you want"
        )


def tag(recorder: Recorder, request: rq.Tag) -> None:
    if not 0 < request.step <= len(recorder.run.steps):
        raise StepwatchError(f"there is no step {request.step}", "`stepwatch log` lists them")
    recorder.record(ev.Tagged(time.time(), request.step, one_line(request.tag, 60)))


def set_contract(project: Project, recorder: Recorder, contract: Contract) -> None:
    remember(project, recorder.run.ledger.contract, contract)
    recorder.record(ev.ContractSet(time.time(), contract))


async def judge(
    space: Workspace,
    verifier: CheckScheduler,
    request: rq.Frame | rq.Verify | rq.Bisect | rq.Accept,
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
            if is_usual and (run.info.mode == Mode.MANUAL or not kept.checks):
                contract = replace(subject.contract, when=kept.when, wishes=kept.wishes)
                if contract != kept:
                    space.record(ev.ContractSet(run.last_at, contract))
            return verifier.verify(subject)
        case rq.Bisect():
            if run.pruned:
                raise StepwatchError(
                    "gc has removed this run's steps' files", "its named points are kept"
                )
            if run.info.mode == Mode.MANUAL or not (run.start and run.checkpoint):
                raise StepwatchError(
                    "no agent's run has been recorded here, so there are no steps to search",
                    f"start one with: stepwatch run -- {EXAMPLE_AGENT}",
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
