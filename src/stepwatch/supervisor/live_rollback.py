"""A rollback beside a live agent: nothing of the agent's may write while it happens."""

import asyncio
import logging
import time
from collections.abc import Callable

import psutil
from msgspec.structs import replace

from stepwatch import processes
from stepwatch.agents.hooks import CallResult
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.calls import Outcome
from stepwatch.model.checkpoints import Preview
from stepwatch.model.text import listed
from stepwatch.model.words import NOT_RUN, PAUSED_FOR_ROLLBACK, PREFIX
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.runs.requests import RollBack
from stepwatch.runs.rollbacks.preview import about_processes
from stepwatch.runs.rollbacks.rollback import refuse_hazards, roll_back_files
from stepwatch.supervisor.agent_runner import AgentRunner
from stepwatch.supervisor.briefing import Briefing
from stepwatch.supervisor.checkpointer import Checkpointer
from stepwatch.supervisor.coordinator import Coordinator
from stepwatch.supervisor.end_request import EndRequest
from stepwatch.supervisor.hold.effects import RollBackStage
from stepwatch.supervisor.hold.events import NewsGathered, PauseLifted, PointReached
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.hold.state import News
from stepwatch.supervisor.hold.status import status_of
from stepwatch.supervisor.open_steps import OpenSteps
from stepwatch.supervisor.rewind import Rewinder
from stepwatch.supervisor.session.tail import SessionTail
from stepwatch.supervisor.user_commands import UserCommands

_CALL_PATIENCE = 60
"""Seconds for which a rollback waits for a running call."""
_REWIND_PATIENCE = 5
"""The same for one that rewinds. It ends the agent anyway, and so then ends the call."""
_MAX_ROUNDS_OF_ENDING = 5
"""A process may start another as it ends."""


class LiveRollback:
    def __init__(
        self,
        open_run: OpenRun,
        coordinator: Coordinator,
        hold: Hold,
        open_steps: OpenSteps,
        checkpointer: Checkpointer,
        briefing: Briefing,
        tail: SessionTail,
        process_tree: ProcessTree,
        runner: AgentRunner,
        rewinder: Rewinder,
        commands: UserCommands,
        end_request: EndRequest,
    ) -> None:
        self._open_run = open_run
        self._coordinator = coordinator
        self._hold = hold
        self._open_steps = open_steps
        self._checkpointer = checkpointer
        self._briefing = briefing
        self._tail = tail
        self._process_tree = process_tree
        self._runner = runner
        self._rewinder = rewinder
        self._commands = commands
        self._end_request = end_request

    async def roll_back(
        self, request: RollBack, is_wanted: Callable[[], bool] = lambda: True
    ) -> Preview:
        """Holds the agent and rolls back, or gives the preview.

        `is_wanted` turns false if whoever asked goes away while a call is still running.
        """
        await self._tail.read()
        async with self._coordinator.lock():
            if request.then and (request.then.note or request.then.account):
                self._commands.require_notes_to_reach()
            preview = await self._preview(request)
            if request.dry_run:
                return preview
            refuse_hazards(preview, request)
            was_paused = self._hold.state.pause is not None
            self._hold_agent()
        try:
            return await self._roll_back_once_quiet(request, is_wanted, rewinds=preview.rewinds)
        except StepwatchError:
            async with self._coordinator.lock():
                if not was_paused and not self._hold.state.restart_from:
                    self._lift_own_pause()
            raise

    async def follow_stages(self) -> None:
        """Carries out the rollbacks that failing stages call for."""
        while True:
            wanted = await self._hold.stage_rollbacks.get()
            try:
                await self._retry_stage(wanted)
            except Exception:
                logging.getLogger(__name__).exception("a stage's rollback failed")

    async def _retry_stage(self, wanted: RollBackStage) -> None:
        """Rolls a stage back, unless that would undo edits of the user's, and hands back."""
        request = RollBack(wanted.start, files_only=True)
        try:
            preview = await self.roll_back(replace(request, dry_run=True))
            if preview.user_edits:
                raise StepwatchError(f"you have edited {listed(preview.user_edits)}")
            await self.roll_back(replace(request, seen=preview.current))
        except StepwatchError as error:
            text = f"the stage was not rolled back: {error.message}"
            self._open_run.record(ev.Noticed(time.time(), text))
        async with self._coordinator.lock():
            await self._briefing.gather()
            self._hold.send(NewsGathered(News(f"{PREFIX} {wanted.text}")))
            self._lift_own_pause()

    def _hold_agent(self) -> None:
        state = self._hold.state
        if state.in_control:
            reason = PAUSED_FOR_ROLLBACK
            if state.pause and not state.rule:
                reason = state.pause.reason
            self._commands.pause(reason)
        elif state.in_turn:
            raise StepwatchError(
                "the agent is at work, and cannot be held without hooks",
                f"let its turn end, or {self._commands.way_to_control()}",
            )

    def _lift_own_pause(self) -> None:
        """Ends a pause that was only for a rollback, unless the files are half rolled back."""
        pause = self._hold.state.pause
        if (
            pause
            and pause.reason == PAUSED_FOR_ROLLBACK
            and not self._open_run.run.unfinished_rollback
        ):
            self._hold.send(PauseLifted())

    async def _roll_back_once_quiet(
        self, request: RollBack, is_wanted: Callable[[], bool], *, rewinds: bool
    ) -> Preview:
        deadline = time.monotonic() + (_REWIND_PATIENCE if rewinds else _CALL_PATIENCE)
        while True:
            was_busy = bool(self._hold.state.busy_calls)
            if rewinds and not was_busy:
                await self._rewinder.let_session_catch_up()
            async with self._coordinator.lock():
                if self._end_request.is_made or not is_wanted():
                    raise StepwatchError("nothing was rolled back: the run has ended", "try again")
                state = self._hold.state
                gives_up = bool(state.asking) or time.monotonic() > deadline
                is_quiet = not (was_busy or state.busy_calls)
                if self._starts_no_call() and (is_quiet or (rewinds and gives_up)):
                    return await self._carry_out(request)
                if gives_up or state.pause is None:
                    raise self._not_quiet()
            await asyncio.sleep(0.05)

    def _starts_no_call(self) -> bool:
        """Whether the agent is held. One that cannot be was found idle before."""
        state = self._hold.state
        return not state.in_control or (state.is_held and time.time() >= state.hooks_ready_at)

    def _not_quiet(self) -> StepwatchError:
        reason = status_of(self._hold.state, time.time()).reason or "the agent was resumed"
        return StepwatchError(
            f"nothing was rolled back: {reason}",
            "let that call end, or interrupt it in the agent, and try again",
        )

    async def _preview(self, request: RollBack) -> Preview:
        await self._checkpointer.save(thorough=True)
        ending = [process.pid for process in self._processes_to_end(rewinds=False)]
        preview = await roll_back_files(self._open_run, replace(request, dry_run=True), ending)
        preview, _ = await self._rewinder.plan(request, preview)
        warnings = self._warnings_about_agent(rewinds=preview.rewinds)
        return replace(preview, warnings=(*preview.warnings, *warnings))

    def _warnings_about_agent(self, *, rewinds: bool) -> list[str]:
        state = self._hold.state
        warnings = []
        if state.traits.stops_processes:
            warnings.append(
                "The agent is stopped wherever it is, and may then carry on from there."
            )
        elif state.busy_calls and not state.asking:
            wait = f"{_REWIND_PATIENCE} s, and then ends it" if rewinds else "for it to end"
            warnings.append(f"A call is still running. The rollback waits {wait}.")
        elif state.busy_calls and not rewinds:
            warnings.append("The agent is asking about a call. Answer that first.")
        ending = self._processes_to_end(rewinds=rewinds)
        if state.busy_calls:  # The running call's own processes may well end by themselves.
            ending = [process for process in ending if self._open_steps.is_in_background(process)]
        if ending:
            warnings.append(about_processes(self._open_steps.name_processes(ending), ended=False))
        if not state.hooks_work:
            warnings.append("With no hooks, the agent cannot be told: tell it yourself.")
        return warnings

    def _processes_to_end(self, *, rewinds: bool) -> list[psutil.Process]:
        """Gives the agent's commands that could write. A restart ends all of its commands."""
        if self._hold.state.traits.stops_processes:
            return []
        if rewinds:
            return self._process_tree.commands()
        return self._process_tree.writers()

    async def _carry_out(self, request: RollBack) -> Preview:
        await self._checkpointer.save(thorough=True)
        of_files = await roll_back_files(self._open_run, replace(request, dry_run=True))
        planned, rewind = await self._rewinder.plan(request, replace(of_files, warnings=()))
        if self._hold.state.busy_calls and rewind is None:
            raise StepwatchError(
                "nothing was rolled back: a call is still open", "let it end first"
            )
        ended = await self._end_processes(rewinds=planned.rewinds)
        if ended:
            request = replace(request, seen=None)  # What they wrote last is saved too.
        self._briefing.add_ended_processes(ended)
        await self._end_open_calls()
        copy = await self._rewinder.copy_session(rewind) if rewind else None
        await self._checkpointer.save(thorough=True)
        done = await roll_back_files(self._open_run, request)
        if rewind and copy:
            await self._rewinder.switch_to(rewind, copy, with_rollback=request.where is not None)
            self._briefing.add_ended_processes(ended)  # A rewind begins the briefing anew.
        if not done.paths and not done.target.builds_on_now:
            self._hold.send(PointReached(is_task_forgotten=planned.rewinds))
        done = _with_plan(done, planned, ended)
        if request.then and not done.failed:
            return replace(done, handed_back=await self._commands.resume(request.then))
        if rewind:
            await self._runner.show_rewound_conversation()
        return done

    async def _end_processes(self, *, rewinds: bool) -> list[str]:
        """Ends the processes that could write during the rollback, and gives their names."""
        names: list[str] = []
        for _ in range(_MAX_ROUNDS_OF_ENDING):
            ending = self._processes_to_end(rewinds=rewinds)
            if not ending:
                break
            names += self._open_steps.name_processes(ending)
            await asyncio.to_thread(processes.end, ending, 3.0)
        return names

    async def _end_open_calls(self) -> None:
        state = self._hold.state
        outcome, output = Outcome.UNKNOWN, ""
        if state.asking:
            outcome, output = Outcome.DENIED, f"{NOT_RUN}it was waiting for permission."
        results = [CallResult(call, outcome, output) for call in state.busy_calls]
        await self._checkpointer.end_steps(results)


def _with_plan(done: Preview, planned: Preview, ended: list[str]) -> Preview:
    """Adds to a rollback's result what became of the conversation and the processes."""
    warnings = [*planned.warnings, *done.warnings]
    if ended:
        warnings.append(about_processes(ended, ended=True))
    return replace(
        done, rewinds=planned.rewinds, conversation=planned.conversation, warnings=tuple(warnings)
    )
