"""What a supervisor sees to once a second, since no event would tell it."""

import asyncio
import logging
import time
from contextlib import suppress
from itertools import count

from stepwatch import processes
from stepwatch.agents.agent import HookedAgent
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.states import Mode
from stepwatch.store.usage import note_store_size
from stepwatch.supervisor.pace import Pace
from stepwatch.supervisor.requests import Service
from stepwatch.supervisor.supervisor import Supervisor

_UI_PATIENCE = 60
"""Ticks that a run waits for the UI that ordered it."""
_NOTING = 5.0
"""Seconds between two notes of the store's size."""
_QUIET_START = 5.0
"""An agent that has started no session by now is asking something first, such as for trust."""


class Ticker:
    def __init__(self, supervisor: Supervisor, service: Service) -> None:
        self._it, self._service = supervisor, service
        self._pace = Pace(supervisor.run)
        self._synced = 0
        """Bytes of the journal."""
        self._size_noted: tuple[Checkpoint | None, float] = None, 0.0

    async def keep_ticking(self) -> None:
        service = self._service
        for ticks in count(1):
            if ticks == _UI_PATIENCE and not (service.had_ui or self._it.orders.headless):
                service.stop(halt=False)
            try:
                service.relay.catch_up()
                with suppress(OSError):
                    await service.server.listen()
                await self._look()
                await self._sync()
                await self._note_store_size()
            except OSError:
                pass  # A full disk holds the agent at its next step.
            except Exception:
                logging.getLogger(__name__).exception("a tick failed")
            await asyncio.sleep(1)

    async def _look(self) -> None:
        """For the user's own edits, and an agent that has gone quiet or away."""
        it, barrier, status = self._it, self._it.barrier, self._it.run.status
        is_watched = it.orders.mode == Mode.WATCH and not it.awaits_restart
        if is_watched and it.family.agent and not it.family.lives:
            it.stopping.set()
        is_stirred = it.space.tree.has_changed or (status.background and it.family.has_thinned)
        if status.is_at_rest and not is_stirred and not self._pace.is_due():
            return
        async with it.turn():
            if it.space.tree.has_changed and barrier.is_users_turn and barrier.in_control:
                await it.steps.try_save()
            greets = (
                isinstance(it.agent, HookedAgent) and it.agent.hooks_at_start and barrier.hooked
            )
            silent = greets and it.child and it.has_own_ui and not it.feed.hooked_at
            if silent and time.time() - it.started_at > _QUIET_START:
                barrier.asking = "has not started its session: it may be asking you something"
            self._see_approval()

    def _see_approval(self) -> None:
        """Not every agent tells that a command was allowed. Its process does."""
        it, barrier = self._it, self._it.barrier
        if barrier.asking and any(call.command for call in barrier.running.values()):
            since = time.time() - it.feed.hooked_at
            if any(processes.age(command) < since - 0.3 for command in it.family.commands()):
                barrier.asking = None

    async def _sync(self) -> None:
        """Outside the turn: no step waits for it."""
        objects, journal = self._it.space.objects, self._it.space.recorder.journal
        if (size := journal.size) != self._synced or not objects.is_synced:
            await asyncio.to_thread(objects.sync)
            await asyncio.to_thread(journal.sync)
            self._synced = size

    async def _note_store_size(self) -> None:
        (noted, at), run = self._size_noted, self._it.run
        if run.checkpoint != noted and time.monotonic() > at + _NOTING:
            self._size_noted = run.checkpoint, time.monotonic()
            await asyncio.to_thread(note_store_size, self._it.space.project)
