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
from stepwatch.rules.stages import has_failed_stage
from stepwatch.runs.check_scheduler import CheckScheduler
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.runs.run_baseline import remember_agents_work
from stepwatch.supervisor.agent_runner import AgentRunner
from stepwatch.supervisor.briefing import Briefing
from stepwatch.supervisor.checkpointer import Checkpointer
from stepwatch.supervisor.coordinator import Coordinator
from stepwatch.supervisor.end_request import EndRequest
from stepwatch.supervisor.hold.events import (
    AgentFinished,
    EndKind,
    PauseLifted,
    RunEnding,
    TurnBegan,
    TurnOver,
    WarningFound,
)
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.hookless import HooklessWatch
from stepwatch.supervisor.open_steps import OpenSteps
from stepwatch.supervisor.process.agent_process import TerminalProcess
from stepwatch.supervisor.process.escapes import left_running, left_to_a_service
from stepwatch.supervisor.process.launcher import AgentLauncher
from stepwatch.supervisor.session.tail import SessionTail
from stepwatch.supervisor.status import PauseFile

_AGENT_GRACE = 2.0
"""Seconds in which the agent may tidy up. One that ignores the signal works on for that long."""
_OTHERS_GRACE = 1.0


class Ending:
    def __init__(
        self,
        open_run: OpenRun,
        coordinator: Coordinator,
        hold: Hold,
        open_steps: OpenSteps,
        checkpointer: Checkpointer,
        briefing: Briefing,
        scheduler: CheckScheduler,
        tail: SessionTail,
        hookless: HooklessWatch,
        pause_file: PauseFile,
        process_tree: ProcessTree,
        launcher: AgentLauncher,
        runner: AgentRunner,
        end_request: EndRequest,
    ) -> None:
        self._open_run = open_run
        self._run = open_run.run
        self._coordinator = coordinator
        self._hold = hold
        self._open_steps = open_steps
        self._checkpointer = checkpointer
        self._briefing = briefing
        self._scheduler = scheduler
        self._tail = tail
        self._hookless = hookless
        self._pause_file = pause_file
        self._process_tree = process_tree
        self._launcher = launcher
        self._runner = runner
        self._end_request = end_request

    async def end_run(self) -> None:
        """Fulfils the request to end the run, up to the event that says how it ended."""
        is_users = self._end_request.is_users
        held_for = "" if is_users else self._reason_of_lasting_hold()
        ends_by_itself = not (is_users or held_for)
        await self._answer_last_hooks(is_held=bool(held_for))
        if is_users:
            self._scheduler.cancel()
        exit_code = await self._await_agents_end(forces=not ends_by_itself)
        await self._read_last_records()
        if ends_by_itself:
            await self._note_escaped_agent()
        async with self._coordinator.lock():
            await self._save_last_steps()
            if ends_by_itself:
                self._hold.send(AgentFinished())
                held_for = self._reason_of_lasting_hold()
            self._hold.send(PauseLifted())
            root = self._open_run.project.root
            await asyncio.to_thread(remember_agents_work, self._run, self._open_run.objects, root)
        if not is_users:
            await self._get_last_verdict(is_held=bool(held_for))
        await self._scheduler.wait()
        is_stopped = is_users or self._were_last_checks_stopped()
        if self._run.verdict and not (is_stopped or held_for):
            await self._warn_of_later_changes()
        self._record_end(exit_code, held_for, is_stopped=is_stopped)

    def _reason_of_lasting_hold(self) -> str:
        """Says why a rule holds a headless run, which nobody can hand back; "" if none does."""
        state = self._hold.state
        if state.traits.is_headless and state.pause and state.rule:
            return state.pause.reason
        return ""

    async def _answer_last_hooks(self, *, is_held: bool) -> None:
        async with self._coordinator.lock():
            if is_held or self._end_request.halts_agent:
                # A watched agent's pause stays on disk, and lasts until its next prompt.
                self._hold.send(RunEnding(EndKind.HALT))
                return
            self._pause_file.set(None)
            if not self._end_request.is_users:
                self._hold.send(RunEnding(EndKind.AGENT_EXITED))
                return
            if self._hold.state.pending:
                await self._checkpointer.try_save()
                await self._briefing.gather()
            self._hold.send(RunEnding(EndKind.RELEASE))

    async def _await_agents_end(self, *, forces: bool) -> int:
        """Gives the agent's exit code, or 0 for one that stepwatch has not started."""
        process = self._launcher.process
        if process is None:
            return 0
        if forces:
            await self._end_processes(has_terminal=isinstance(process, TerminalProcess))
        exit_code = await process.exit_code
        if isinstance(process, TerminalProcess):
            process.drain()
        return exit_code

    async def _end_processes(self, *, has_terminal: bool) -> None:
        """Ends the agent before its other processes: it would take a hook's end for leave."""
        tree = self._process_tree
        everyone = tree.everyone()
        if has_terminal and self._hold.state.traits.stops_processes:  # A shell ignores SIGTERM.
            processes.signal_all(everyone[:1], signal.SIGHUP)
        if tree.agent:
            await asyncio.to_thread(processes.end, [tree.agent], _AGENT_GRACE)
        await asyncio.to_thread(processes.end, {*everyone, *tree.everyone()}, _OTHERS_GRACE)

    async def _read_last_records(self) -> None:
        with suppress(StepwatchError):
            await self._hookless.look_once_more()
        await self._tail.read(final=True)

    async def _note_escaped_agent(self) -> None:
        """Records a loss of control if the command has ended and the agent has not."""
        if self._launcher.process is None:
            return
        state = self._hold.state
        own_session = state.session if state.last_hook_at else None
        root = self._open_run.project.root
        escape = left_to_a_service(root, self._runner.started_at, own_session)
        if not escape and not state.last_hook_at:
            escape = await asyncio.to_thread(left_running, self._process_tree)
        if escape:
            text = one_line(f"not in control: {escape}", 300)
            self._open_run.record(ev.ControlLost(time.time(), text))

    async def _save_last_steps(self) -> None:
        await self._checkpointer.end_all_steps()
        if self._checkpointer.makes_steps_of_bursts:  # The last changes are the agent's too.
            self._hold.send(TurnBegan())
        await self._checkpointer.try_save(thorough=True)
        self._hold.send(TurnOver())

    async def _get_last_verdict(self, *, is_held: bool) -> None:
        if not is_held:
            self._require_all_stages()
        run = self._run
        point = now_point(run)
        contract = run.contract
        is_wanted = self._hold.state.traits.is_headless or contract.runs_unasked
        if point is None or not (contract.profile.verifies and is_wanted):
            return
        attempts: set[str] = set()
        while not self._scheduler.settle(run, point.checkpoint, point.label, attempts):
            await self._scheduler.wait()

    def _require_all_stages(self) -> None:
        """Adds the checks of the stages that were never reached, which must not pass for done."""
        contract = self._run.contract
        whole = contract.at_stage(len(contract.stages))
        if whole != contract and not has_failed_stage(self._run):
            self._open_run.record(ev.ContractSet(time.time(), whole))

    def _were_last_checks_stopped(self) -> bool:
        """Whether a signal came while a headless run waited for its last verdict."""
        is_headless = self._hold.state.traits.is_headless
        return is_headless and self._scheduler.is_off and self._run.verdict is None

    async def _warn_of_later_changes(self) -> None:
        """Warns if the files have not stayed, or may not stay, as the verdict saw them."""
        messages = []
        with suppress(StepwatchError):
            files = await self._files_changed_since_last_save()
            if files:
                messages.append(
                    f"{listed(files)} changed after the agent's end, and is not verified"
                )
        writers = self._open_steps.name_processes(self._process_tree.writers())
        if writers:
            messages.append(f"still running, and may change the files: {listed(writers)}")
        for message in messages:
            self._hold.send(WarningFound(Finding("outlived", Level.WARN, None, message)))

    async def _files_changed_since_last_save(self) -> list[str]:
        saved = self._run.checkpoint
        assert saved
        async with self._coordinator.lock():
            now = await self._open_run.look()
        changed = await self._open_run.changed_for_checks(saved, now)
        return [name for name in changed if not _is_our_output(self._open_run.project.root / name)]

    def _record_end(self, exit_code: int, held_for: str, *, is_stopped: bool) -> None:
        has_failed = is_stopped or bool(held_for) or exit_code != 0
        if is_stopped:
            reason = STOPPED_BY_USER
        elif held_for:
            reason = f"held: {held_for}"
        elif has_failed or self._run.contract.profile.verifies:
            reason = _describe_exit(exit_code)
        else:
            reason = NEEDS_REVIEW
        if self._launcher.process:  # A watched agent, and all that it started, is the user's own.
            self._process_tree.note_leftovers(self._open_run.recorder.journal.path)
        self._open_run.record(ev.RunEnded(time.time(), reason, has_failed, bool(held_for)))


def _is_our_output(file: Path) -> bool:
    """Whether this process's own output is redirected to the file."""
    with suppress(OSError):
        return any(os.path.samestat(file.stat(), os.fstat(stream)) for stream in (1, 2))
    return False


def _describe_exit(exit_code: int) -> str:
    if exit_code < 0:
        return f"the agent was ended by {signal.Signals(-exit_code).name}"
    if exit_code:
        return f"the agent exited with code {exit_code}"
    return "the agent has exited"
