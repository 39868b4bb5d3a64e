"""Ends a run: its agent, its last checkpoint and its last verdict."""

import asyncio
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from stepwatch import processes
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.findings import Finding, Level
from stepwatch.model.points import now_point
from stepwatch.model.text import listed, one_line
from stepwatch.model.words import NEEDS_REVIEW, STOPPED_BY_USER
from stepwatch.runs.run_basis import remember_agents_work
from stepwatch.supervisor.process.agent_process import TerminalProcess
from stepwatch.supervisor.process.escapes import left_running, left_to_a_service
from stepwatch.supervisor.supervisor import Supervisor

_AGENT_GRACE, _OTHERS_GRACE = 2.0, 1.0
"""Seconds to tidy up in. One that ignores the signal works on for that long."""


async def end_run(it: Supervisor, *, asked: bool, halt: bool) -> None:
    """`asked`: the user ended it. `halt`: a watched agent is told to stop, and not set free."""
    barrier, child = it.barrier, it.child
    held = barrier.paused if it.orders.headless and barrier.rule and not asked else None
    async with it.turn():
        barrier.closed = True
        if not (halt or held):
            it.pause_file.set(
                None
            )  # After a signal or `stop`, a pause lasts until the next prompt.
            await it.control.set_free(for_good=asked)
        await it.control.release()
    if asked:
        it.verifier.cancel()
    if child and (asked or held):
        # The agent first: it would take the end of a hook for leave to go on.
        others = it.family.everyone()
        if barrier.brakes and isinstance(child, TerminalProcess):  # A shell ignores SIGTERM.
            processes.signal_all(others[:1], signal.SIGHUP)
        await asyncio.to_thread(processes.end, filter(None, [it.family.agent]), _AGENT_GRACE)
        await asyncio.to_thread(processes.end, {*others, *it.family.everyone()}, _OTHERS_GRACE)
    code = await child.exit_code if child else 0
    if isinstance(child, TerminalProcess):
        child.drain()
    with suppress(StepwatchError):
        await it.onlooker.look_last()
    await it.lookout.look(final=True)
    if child and not (asked or held):
        await _note_escaped_agent(it)
    async with it.turn():
        await it.steps.end_all()
        barrier.in_turn = barrier.in_turn or it.steps.by_bursts
        await it.steps.try_save(thorough=True)
        it.control.turn_over()
        if not (asked or held) and it.warden.holds_for_protected() and it.orders.headless:
            held = barrier.paused
        barrier.open()
        await asyncio.to_thread(
            remember_agents_work, it.run, it.space.objects, it.space.project.root
        )
    if not (asked or held):
        it.stages.count_all()
    if not asked:
        await _last_verdict(it)
    await it.verifier.wait()
    is_cut_short = it.orders.headless and it.verifier.stopped and it.run.verdict is None
    asked = asked or is_cut_short  # A signal came during the last checks.
    if it.run.verdict and not (asked or held):
        await _doubt_the_end(it)
    reason = STOPPED_BY_USER if asked else f"held: {held}" if held else _exit_reason(code)
    failed = asked or bool(held) or code != 0
    if not (failed or it.run.ledger.contract.manner.verifies):
        reason = NEEDS_REVIEW
    if child:  # A watched agent is the user's own, and so is all that it has started.
        it.family.note_leftovers(it.space.recorder.journal.path)
    it.space.record(ev.RunEnded(time.time(), reason, failed, bool(held)))


async def _note_escaped_agent(it: Supervisor) -> None:
    """Records a loss of control if the command has ended and the agent has not."""
    own_session = it.lookout.session if it.feed.hooked_at else None
    escape = left_to_a_service(it.space.project.root, it.started_at, own_session)
    if not (escape or it.feed.hooked_at):
        escape = await asyncio.to_thread(left_running, it.family)
    if escape:
        it.space.record(ev.ControlLost(time.time(), one_line(f"not in control: {escape}", 300)))


async def _last_verdict(it: Supervisor) -> None:
    point, tried = now_point(it.run), set[str]()
    contract = it.run.ledger.contract
    if point and contract.manner.verifies and (it.orders.headless or contract.runs_unasked):
        while not it.verifier.settle(it.run, point.checkpoint, point.label, tried):
            await it.verifier.wait()


async def _doubt_the_end(it: Supervisor) -> None:
    """The verdict is on the files as the agent left them, and they may not have stayed so."""
    space, left, doubts = it.space, it.run.checkpoint, []
    assert left
    with suppress(StepwatchError):
        async with it.turn():
            now = await space.look()
        changed = await space.changed_for_checks(left, now)
        if files := [name for name in changed if not _is_our_output(space.project.root / name)]:
            doubts.append(f"{listed(files)} changed after the agent's end, and is not verified")
    if writers := it.steps.name_processes(it.family.writers()):
        doubts.append(f"still running, and may change the files: {listed(writers)}")
    for message in doubts:
        it.warden.note(Finding("outlived", Level.WARN, None, message))


def _is_our_output(file: Path) -> bool:
    with suppress(OSError):
        return any(os.path.samestat(file.stat(), os.fstat(stream)) for stream in (1, 2))
    return False


def _exit_reason(code: int) -> str:
    if code < 0:
        return f"the agent was ended by {signal.Signals(-code).name}"
    return f"the agent exited with code {code}" if code else "the agent has exited"
