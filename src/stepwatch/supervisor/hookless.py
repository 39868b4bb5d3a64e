"""Follows an agent from which no hook has come: one that has none, or whose hooks are silent."""

import asyncio
import logging
import time

from stepwatch.agents.agent import Agent
from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.states import State
from stepwatch.runs.open_run import OpenRun
from stepwatch.supervisor.checkpointer import Checkpointer
from stepwatch.supervisor.coordinator import Coordinator
from stepwatch.supervisor.hold.events import AgentAnswered, AgentAsks, TurnBegan, TurnOver
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.pace import Pace
from stepwatch.supervisor.process.agent_process import TerminalProcess
from stepwatch.supervisor.process.draft import Draft
from stepwatch.supervisor.process.launcher import AgentLauncher
from stepwatch.supervisor.session.merge import SessionMerger
from stepwatch.supervisor.session.search import SessionSearch
from stepwatch.supervisor.session.tail import SessionTail

_LOOK_EVERY = 0.2
_QUIET = 0.4
"""A burst of changes has settled when the files have stayed the same for this many seconds."""
_MAX_BURST_SECONDS = 10.0
_HOOK_PATIENCE = 2.0
"""Seconds by which a first hook may come later than the first sign of work."""


class _Burst:
    """The changes since the last checkpoint, as they grow."""

    def __init__(self, open_run: OpenRun) -> None:
        self._open_run = open_run
        self._seen: Checkpoint | None = None
        self._grown_at = 0.0
        self._next_scan_at = 0.0
        self.began_at = 0.0
        """0 if nothing has changed."""

    @property
    def has_settled(self) -> bool:
        return time.time() > min(self._grown_at + _QUIET, self.began_at + _MAX_BURST_SECONDS)

    async def changed_files(self) -> tuple[str, ...]:
        open_run = self._open_run
        now = time.time()
        if open_run.tree.has_changed or (not open_run.tree.is_watched and now > self._next_scan_at):
            seen = await open_run.look()
            # With no file events each look is a whole scan, so looks get a tenth of the time.
            self._next_scan_at = now + 10 * (time.time() - now)
            if seen != self._seen:
                self._seen = seen
                self._grown_at = time.time()
                self.began_at = self.began_at or now
        saved = open_run.run.checkpoint
        if saved is None or self._seen is None or self._grown_at < open_run.saved_at:
            self.began_at = 0.0
            return ()
        return await open_run.changed(saved, self._seen)


class HooklessWatch:
    """Looks for the agent's session, and until it has one, makes steps of bursts of changes."""

    def __init__(
        self,
        agent: Agent,
        open_run: OpenRun,
        coordinator: Coordinator,
        hold: Hold,
        checkpointer: Checkpointer,
        merger: SessionMerger,
        tail: SessionTail,
        search: SessionSearch,
        launcher: AgentLauncher,
        draft: Draft,
    ) -> None:
        self._agent = agent
        self._open_run = open_run
        self._coordinator = coordinator
        self._hold = hold
        self._checkpointer = checkpointer
        self._merger = merger
        self._tail = tail
        self._search = search
        self._launcher = launcher
        self._draft = draft
        self._pace = Pace(open_run.run)
        self._burst = _Burst(open_run)
        self._next_search_at = 0.0

    async def keep_looking(self) -> None:
        while True:
            await asyncio.sleep(1 if self._hold.state.last_hook_at else _LOOK_EVERY)
            if not self._is_needed() or not self._is_due():
                continue
            try:
                await self._read_screen()
                async with self._coordinator.lock():
                    await self._look_at_files()
            except StepwatchError:  # The disk is full.
                async with self._coordinator.lock():
                    await self._checkpointer.try_save()
            except Exception:
                logging.getLogger(__name__).exception("following the agent failed")

    async def look_once_more(self) -> None:
        """Looks at an agent that has ended, perhaps too soon for its changes to be noticed."""
        if not self._is_needed():
            return
        run = self._open_run.run
        async with self._coordinator.lock():
            assert run.checkpoint
            now = await self._open_run.look(thorough=True)
            files = await self._open_run.changed(run.checkpoint, now)
            if self._hold.state.session is None and not run.steps:
                await self._search_session(files)
            self._checkpointer.makes_steps_of_bursts = False
        await self._tail.read(final=True)
        async with self._coordinator.lock():
            if files and self._may_be_at_work():
                self._merger.lose_control("changed files")
            state = self._hold.state
            has_logged_steps = state.session is not None and bool(run.steps)
            self._checkpointer.makes_steps_of_bursts = not (state.hooks_work or has_logged_steps)

    def _is_needed(self) -> bool:
        state = self._hold.state
        if state.last_hook_at or state.are_processes_stopped:
            return False
        return self._launcher.process is not None

    def _is_due(self) -> bool:
        tree = self._open_run.tree
        if self._burst.began_at or tree.has_changed or not tree.is_watched:
            return True
        process = self._launcher.process
        if isinstance(process, TerminalProcess):
            return self._pace.is_due(process.printed_at)
        return self._pace.is_due()

    async def _look_at_files(self) -> None:
        files = await self._burst.changed_files()
        has_settled = bool(files) and self._burst.has_settled
        if self._hold.state.session is None and (has_settled or time.time() > self._next_search_at):
            await self._search_session(files)
        if not self._hold.state.last_hook_at:
            self._check_for_silent_hooks(has_changes=bool(files))
        state = self._hold.state
        has_calls = state.hooks_work or state.session is not None
        self._checkpointer.makes_steps_of_bursts = not has_calls
        if has_settled and not has_calls:
            await self._checkpointer.try_save()

    async def _search_session(self, changed_files: tuple[str, ...]) -> None:
        began = time.time()
        found = await asyncio.to_thread(self._search.find, self._merger.began, changed_files)
        self._next_search_at = time.time() + max(1.0, 50 * (time.time() - began))
        if found and not self._hold.state.last_hook_at:
            self._tail.follow(*found)

    def _check_for_silent_hooks(self, *, has_changes: bool) -> None:
        too_long_ago = time.time() - _HOOK_PATIENCE
        logged_at = self._merger.oldest_unhooked()
        if logged_at and logged_at < too_long_ago:
            self._merger.lose_control("made a call")
        elif has_changes and self._burst.began_at < too_long_ago and self._may_be_at_work():
            self._merger.lose_control("changed files")

    def _may_be_at_work(self) -> bool:
        """Whether changes may be the agent's. It may still await its first prompt."""
        return self._draft.has_had_enter or not self._hold.state.traits.is_silent_until_prompted

    async def _read_screen(self) -> None:
        """Learns from the agent's terminal whether it works, asks or is idle."""
        process = self._launcher.process
        if not isinstance(process, TerminalProcess):
            return
        shown = self._agent.state_on_screen(process.backlog.tail())
        if shown is None:
            return
        if shown == State.IDLE and self._hold.state.in_turn:
            await self._tail.read(final=True)
        async with self._coordinator.lock():
            if shown == State.IDLE:
                self._hold.send(TurnOver())
                return
            if not self._hold.state.in_turn:
                await self._checkpointer.try_save()
            self._hold.send(TurnBegan())
            if shown == State.WAITING:
                self._hold.send(AgentAsks("asks you a question"))
            else:
                self._hold.send(AgentAnswered())
