"""Sees once a second to all that no event would tell the supervisor."""

import asyncio
import logging
import time
from contextlib import suppress
from itertools import count

from stepwatch import processes
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.store.disk_use import note_store_size
from stepwatch.supervisor.agent_runner import AgentRunner
from stepwatch.supervisor.checkpointer import Checkpointer
from stepwatch.supervisor.coordinator import Coordinator
from stepwatch.supervisor.end_request import EndRequest
from stepwatch.supervisor.hold.events import AgentAnswered, AgentAsks
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.pace import Pace
from stepwatch.supervisor.process.relay import TerminalRelay
from stepwatch.supervisor.server import Server
from stepwatch.supervisor.viewers import Viewers

_UI_PATIENCE = 60
"""Ticks for which a run waits for the UI that ordered it."""
_NOTE_SIZE_EVERY = 5.0
"""Seconds between two notes of the store's size."""
_QUIET_START = 5.0
"""Seconds. An agent that has started no session by then asks something first, such as for trust."""
_COMMAND_LAG = 0.3
"""Seconds by which a process has to be younger than a question to count as its approved command."""


class Ticker:
    def __init__(
        self,
        open_run: OpenRun,
        coordinator: Coordinator,
        hold: Hold,
        checkpointer: Checkpointer,
        process_tree: ProcessTree,
        runner: AgentRunner,
        relay: TerminalRelay,
        viewers: Viewers,
        server: Server,
        end_request: EndRequest,
    ) -> None:
        self._open_run = open_run
        self._coordinator = coordinator
        self._hold = hold
        self._checkpointer = checkpointer
        self._process_tree = process_tree
        self._runner = runner
        self._relay = relay
        self._viewers = viewers
        self._server = server
        self._end_request = end_request
        self._pace = Pace(open_run.run)
        self._synced_journal_size = 0
        self._size_noted_for: Checkpoint | None = None
        self._size_noted_at = 0.0

    async def keep_ticking(self) -> None:
        for ticks in count(1):
            needs_ui = not self._hold.state.traits.is_headless
            if ticks == _UI_PATIENCE and needs_ui and not self._viewers.has_had_ui:
                self._end_request.make_for_user(halts_agent=False)
            try:
                await self._tick()
            except OSError:
                pass  # A full disk holds the agent at its next step.
            except Exception:
                logging.getLogger(__name__).exception("a tick failed")
            await asyncio.sleep(1)

    async def _tick(self) -> None:
        self._relay.catch_up()
        with suppress(OSError):
            await self._server.listen()
        self._end_if_watched_agent_is_gone()
        if self._is_worth_a_look():
            async with self._coordinator.lock():
                await self._save_users_edits()
                self._notice_quiet_start()
                self._notice_approval()
        await self._sync_store()  # Without the lock, so that no step waits for it.
        await self._note_store_size()

    def _end_if_watched_agent_is_gone(self) -> None:
        state = self._hold.state
        if state.traits.owns_agent or state.awaits_restart:
            return
        if self._process_tree.agent and not self._process_tree.lives:
            self._end_request.make()

    def _is_worth_a_look(self) -> bool:
        status = self._open_run.run.status
        if self._open_run.tree.has_changed or not status.is_at_rest:
            return True
        if status.background and self._process_tree.has_a_command_ended:
            return True
        return self._pace.is_due()

    async def _save_users_edits(self) -> None:
        state = self._hold.state
        if self._open_run.tree.has_changed and state.is_users_turn and state.in_control:
            await self._checkpointer.try_save()

    def _notice_quiet_start(self) -> None:
        """Takes it for a question if an agent that should have sent a first hook has not."""
        state = self._hold.state
        expects_hook = state.traits.can_type and not state.traits.is_silent_until_prompted
        if not expects_hook or not state.hooks_work or state.last_hook_at:
            return
        if self._runner.is_running and time.time() - self._runner.started_at > _QUIET_START:
            question = "has not started its session: it may be asking you something"
            self._hold.send(AgentAsks(question))

    def _notice_approval(self) -> None:
        """Takes a new process as the sign that the user has allowed a command."""
        state = self._hold.state
        if not state.asking or not any(call.command for call in state.running):
            return
        max_age = time.time() - state.last_hook_at - _COMMAND_LAG
        if any(processes.age(command) < max_age for command in self._process_tree.commands()):
            self._hold.send(AgentAnswered())

    async def _sync_store(self) -> None:
        objects = self._open_run.objects
        journal = self._open_run.recorder.journal
        size = journal.size
        if size != self._synced_journal_size or not objects.is_synced:
            await asyncio.to_thread(objects.sync)
            await asyncio.to_thread(journal.sync)
            self._synced_journal_size = size

    async def _note_store_size(self) -> None:
        checkpoint = self._open_run.run.checkpoint
        is_due = time.monotonic() > self._size_noted_at + _NOTE_SIZE_EVERY
        if is_due and checkpoint != self._size_noted_for:
            self._size_noted_for = checkpoint
            self._size_noted_at = time.monotonic()
            await asyncio.to_thread(note_store_size, self._open_run.project)
