"""A rollback beside a live agent: nothing of the agent's may write while it happens."""

import asyncio
import time
from collections.abc import Callable

import psutil
from msgspec.structs import replace

from stepwatch import processes
from stepwatch.agents.hooks import CallResult
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.calls import Outcome
from stepwatch.model.checkpoints import Point, Preview
from stepwatch.model.text import listed
from stepwatch.model.words import NOT_RUN, PAUSED_FOR_ROLLBACK, PREFIX
from stepwatch.runs import desk
from stepwatch.runs.requests import RollBack
from stepwatch.runs.rollbacks.preview import about_processes
from stepwatch.supervisor import rewind as rewinder
from stepwatch.supervisor.briefing import News
from stepwatch.supervisor.supervisor import Supervisor

_CALL_PATIENCE, _REWIND_PATIENCE = 60, 5
"""Seconds that it waits for a running call. A rewind, which ends the agent anyway, then ends it."""


async def roll_back(
    it: Supervisor, request: RollBack, is_wanted: Callable[[], bool] = lambda: True
) -> Preview:
    """`is_wanted` turns false if whoever asked goes away while it waits."""
    await it.lookout.look()
    async with it.turn():
        if request.then and (request.then.note or request.then.account):
            it.helm.need_ear()
        preview = await _preview(it, request)
        if request.dry_run:
            return preview
        desk.refuse_hazards(preview, request)
        was_paused = it.barrier.paused
        if it.barrier.in_control:
            it.helm.pause(was_paused or PAUSED_FOR_ROLLBACK)
        elif it.barrier.in_turn:
            raise StepwatchError(
                "the agent is at work, and cannot be held without hooks",
                f"let its turn end, or {it.helm.way_to_control()}",
            )
    try:
        return await _once_quiet(it, request, is_wanted, rewinds=preview.rewinds)
    except StepwatchError:
        async with it.turn():
            is_untouched = not (it.run.unfinished or it.control.restart)
            if not was_paused and it.barrier.paused == PAUSED_FOR_ROLLBACK and is_untouched:
                it.barrier.open()
                await it.control.release()
        raise


async def retry_from(it: Supervisor, point: Point, text: str) -> None:
    """For a stage that has failed. Edits of the user's own are never rolled back unasked."""
    request = RollBack(point, files_only=True)
    try:
        preview = await roll_back(it, replace(request, dry_run=True))
        if preview.user_edits:
            raise StepwatchError(f"you have edited {listed(preview.user_edits)}")
        await roll_back(it, replace(request, seen=preview.current))
    except StepwatchError as error:
        it.space.record(ev.Noticed(time.time(), f"the stage was not rolled back: {error.message}"))
    async with it.turn():
        await it.control.outbox.gather()
        it.control.outbox.add(News(f"{PREFIX} {text}"))
        if it.barrier.paused == PAUSED_FOR_ROLLBACK and not it.run.unfinished:
            it.barrier.open()
        await it.control.release()


async def _once_quiet(
    it: Supervisor, request: RollBack, is_wanted: Callable[[], bool], *, rewinds: bool
) -> Preview:
    barrier = it.barrier
    deadline = time.monotonic() + (_REWIND_PATIENCE if rewinds else _CALL_PATIENCE)
    while True:
        was_busy = bool(barrier.busy)
        if rewinds and not was_busy:
            await rewinder.let_session_catch_up(it)
        async with it.turn():
            if it.stopping.is_set() or not is_wanted():
                raise StepwatchError("nothing was rolled back: the run has ended", "try again")
            is_held = (
                barrier.stopped if barrier.brakes else not (barrier.lets_through or barrier.arming)
            )
            gives_up = bool(barrier.asking) or time.monotonic() > deadline
            is_quiet = not (barrier.busy or was_busy) or (rewinds and gives_up)
            if is_quiet and (is_held or not barrier.in_control):
                return await _carry_out(it, request)
            if gives_up or not barrier.paused:
                raise StepwatchError(
                    f"nothing was rolled back: {barrier.state()[1] or 'the agent was resumed'}",
                    "let that call end, or interrupt it in the agent, and try again",
                )
        await asyncio.sleep(0.05)


async def _preview(it: Supervisor, request: RollBack) -> Preview:
    await it.steps.save(thorough=True)
    ending = [process.pid for process in _doomed(it, rewinds=False)]
    preview = await desk.roll_back(it.space, replace(request, dry_run=True), ending)
    preview, _ = await rewinder.plan(it, request, preview)
    warnings = list(preview.warnings)
    if it.barrier.brakes:
        warnings.append("The agent is stopped wherever it is, and may then carry on from there.")
    elif it.barrier.busy and it.barrier.asking and not preview.rewinds:
        warnings.append("The agent is asking about a call. Answer that first.")
    elif it.barrier.busy and not it.barrier.asking:
        wait = f"{_REWIND_PATIENCE} s, and then ends it" if preview.rewinds else "for it to end"
        warnings.append(f"A call is still running. The rollback waits {wait}.")
    doomed = _doomed(it, rewinds=preview.rewinds)
    if doomed := [one for one in doomed if not it.barrier.busy or it.steps.was_left_running(one)]:
        warnings.append(about_processes(it.steps.name_processes(doomed), ended=False))
    if not it.barrier.hooked:
        warnings.append("With no hooks, the agent cannot be told: tell it yourself.")
    return replace(preview, warnings=tuple(warnings))


def _doomed(it: Supervisor, *, rewinds: bool) -> list[psutil.Process]:
    """A restart ends all that the agent has left running."""
    return [] if it.barrier.brakes else it.family.commands() if rewinds else it.family.writers()


async def _carry_out(it: Supervisor, request: RollBack) -> Preview:
    await it.steps.save(thorough=True)
    bare = await desk.roll_back(it.space, replace(request, dry_run=True))
    told, rewind = await rewinder.plan(it, request, replace(bare, warnings=()))
    if it.barrier.busy and rewind is None:
        raise StepwatchError("nothing was rolled back: a call is still open", "let it end first")
    ended: list[str] = []
    for _ in range(5):  # One may start another as it ends.
        if writers := _doomed(it, rewinds=told.rewinds):
            ended += it.steps.name_processes(writers)
            await asyncio.to_thread(processes.end, writers, 3.0)
            request = replace(request, seen=None)  # What they wrote last is saved too.
    it.control.outbox.briefing.stopped += ended
    how = (
        (Outcome.DENIED, f"{NOT_RUN}it was waiting for permission.")
        if it.barrier.asking
        else (Outcome.UNKNOWN, "")
    )
    await it.steps.end([CallResult(call, *how) for call in it.barrier.busy])
    copy = await rewinder.copy_session(it, rewind) if rewind else None
    await it.steps.save(thorough=True)
    done = await desk.roll_back(it.space, request)
    if rewind and copy:
        await rewinder.switch_to(it, rewind, copy, with_rollback=request.where is not None)
        it.control.outbox.briefing.stopped += ended
    if not done.paths and not done.target.builds_on_now:
        it.stages.find_place(is_forgotten=told.rewinds)
    notes = [about_processes(ended, ended=True)] if ended else []
    warnings = (*told.warnings, *done.warnings, *notes)
    done = replace(done, rewinds=told.rewinds, conversation=told.conversation, warnings=warnings)
    if request.then and not done.failed:
        return replace(done, handed_back=await it.helm.resume(request.then))
    if rewind:
        await rewinder.wait_in_pane(it)
    return done
