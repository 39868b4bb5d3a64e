"""A rollback beside a live agent: nothing of the agent's may write while it happens."""

import asyncio
import time

from msgspec.structs import replace

from stepwatch import processes
from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Preview
from stepwatch.supervisor import desk
from stepwatch.supervisor.control import BY_ROLLBACK
from stepwatch.supervisor.preview import about_processes
from stepwatch.supervisor.requests import RollBack
from stepwatch.supervisor.supervisor import Supervisor

_CALL_PATIENCE = 60.0
"""Seconds that it waits for a running call."""


async def roll_back(it: Supervisor, request: RollBack) -> Preview:
    async with it.turn():
        preview = await _preview(it, request)
        if request.dry_run:
            return preview
        desk.refuse_hazards(preview, request)
        was_paused = it.gate.paused
        if it.gate.in_control:
            it.control.pause(was_paused or BY_ROLLBACK)
        elif it.gate.in_turn:
            raise StepwatchError(
                "the agent is at work, and cannot be held without hooks",
                "let its turn end, or run `stepwatch hooks install claude`",
            )
    try:
        return await _once_quiet(it, request)
    except StepwatchError:
        async with it.turn():
            if not was_paused and it.gate.paused == BY_ROLLBACK and not it.run.unfinished:
                it.gate.open()
                await it.control.release()
        raise


async def _once_quiet(it: Supervisor, request: RollBack) -> Preview:
    gate, deadline = it.gate, time.monotonic() + _CALL_PATIENCE
    while True:
        async with it.turn():
            safe = not (gate.lets_through or gate.arming) or not gate.in_control
            if safe and not gate.busy:
                return await _carry_out(it, request)
            if gate.asking or not gate.paused or time.monotonic() > deadline:
                raise StepwatchError(
                    f"nothing was rolled back: {gate.state()[1] or 'the agent was resumed'}",
                    "let that call end, or interrupt it in the agent, and try again",
                )
        await asyncio.sleep(0.05)


async def _preview(it: Supervisor, request: RollBack) -> Preview:
    await it.steps.save(thorough=True)
    preview = await desk.roll_back(it.space, replace(request, dry_run=True))
    warnings = list(preview.warnings)
    if it.gate.busy:
        warnings.append("A call is still running. The rollback waits for it to end.")
    elif writers := it.family.writers():
        warnings.append(about_processes(it.steps.name_processes(writers), ended=False))
    if not it.gate.in_control:
        warnings.append("With no hooks, the agent cannot be told: tell it yourself.")
    return replace(preview, warnings=tuple(warnings))


async def _carry_out(it: Supervisor, request: RollBack) -> Preview:
    ended: list[str] = []
    for _ in range(5):  # One may start another as it ends.
        if writers := it.family.writers():
            ended += it.steps.name_processes(writers)
            await asyncio.to_thread(processes.end, writers, 3.0)
            request = replace(request, seen=None)  # What they wrote last is saved too.
    it.control.briefing.stopped += ended
    await it.steps.save(thorough=True)
    done = await desk.roll_back(it.space, request)
    notes = [about_processes(ended, ended=True)] if ended else []
    return replace(done, warnings=(*done.warnings, *notes))
