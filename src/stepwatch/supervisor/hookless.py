"""Follows an agent from which no hook has come: one that has none, or whose hooks are silent."""

import asyncio
import logging
import time
from typing import TYPE_CHECKING

from stepwatch.agents.agent import HookedAgent
from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.states import State
from stepwatch.supervisor.pace import Pace
from stepwatch.supervisor.process.agent_process import TerminalProcess
from stepwatch.supervisor.session.search import Finder

if TYPE_CHECKING:
    from stepwatch.supervisor.supervisor import Supervisor

_BEAT = 0.2
_QUIET = 0.4
"""A burst of changes has settled when the files have stayed the same for this many seconds."""
_LONGEST_BURST = 10.0
_HOOK_PATIENCE = 2.0
"""Seconds by which a first hook may come later than the first sign of work."""


class Onlooker:
    def __init__(self, it: "Supervisor") -> None:
        self._it = it
        self._finder = Finder(it.agent, it.family, it.space.project.root, it.orders.has_twins)
        self._pace = Pace(it.run)
        self._seen: Checkpoint | None = None
        self._first = self._last = 0.0
        """When the present burst began, and when it last grew."""
        self._next_look = self._next_search = 0.0
        self.was_prompted = False
        """The user has pressed Enter in its pane."""

    async def keep_looking(self) -> None:
        it = self._it
        while True:
            await asyncio.sleep(1 if it.feed.hooked_at else _BEAT)
            if it.child and not it.feed.hooked_at and not it.barrier.stopped and self._is_due():
                try:
                    await self._look()
                except StepwatchError:  # The disk is full.
                    async with it.turn():
                        await it.steps.try_save()
                except Exception:
                    logging.getLogger(__name__).exception("looking on failed")

    def _is_due(self) -> bool:
        child, tree = self._it.child, self._it.space.tree
        if self._first or tree.has_changed or not tree.is_watched:
            return True
        return self._pace.is_due(child.printed_at if isinstance(child, TerminalProcess) else 0.0)

    async def _look(self) -> None:
        it = self._it
        await self._read_screen()
        async with it.turn():
            files = await self._unsaved_files()
            now = time.time()
            is_settled = bool(files) and (
                now > self._last + _QUIET or now > self._first + _LONGEST_BURST
            )
            if not it.lookout.session and (is_settled or now > self._next_search):
                await self._search(files)
            if it.barrier.hooked and not it.feed.hooked_at:
                self._doubt_hooks(has_changed=bool(files))
            it.steps.by_bursts = not (it.barrier.hooked or it.lookout.session)
            if is_settled and it.steps.by_bursts:
                await it.steps.try_save()

    async def _unsaved_files(self) -> tuple[str, ...]:
        space, began = self._it.space, time.time()
        # With no file events each look is a whole scan, so it takes a tenth of the time at most.
        if space.tree.has_changed or (not space.tree.is_watched and began > self._next_look):
            seen = await space.look()
            self._next_look = began + 10 * (time.time() - began)
            if seen != self._seen:
                self._seen, self._last = seen, time.time()
                self._first = self._first or began
        saved, seen_last = space.run.checkpoint, self._seen
        if not (saved and seen_last) or self._last < space.saved_at:
            self._first = 0.0
            return ()
        return await space.changed(saved, seen_last)

    async def _search(self, files: tuple[str, ...]) -> None:
        it, began = self._it, time.time()
        found = await asyncio.to_thread(self._finder.find, it.feed.began, files)
        self._next_search = time.time() + max(1.0, 50 * (time.time() - began))
        if found and not it.feed.hooked_at:
            it.lookout.follow(*found)

    def _doubt_hooks(self, *, has_changed: bool) -> None:
        it, limit = self._it, time.time() - _HOOK_PATIENCE
        if (logged := it.feed.oldest_unhooked()) and logged < limit:
            it.feed.lose_control("made a call")
        elif has_changed and self._first < limit and self._may_be_at_work():
            it.feed.lose_control("changed files")

    def _may_be_at_work(self) -> bool:
        """One that greets nobody may wait for its first prompt, while the user edits."""
        it = self._it
        is_quiet = (
            isinstance(it.agent, HookedAgent) and not it.agent.hooks_at_start and it.has_own_ui
        )
        return not is_quiet or self.was_prompted

    async def _read_screen(self) -> None:
        it, child = self._it, self._it.child
        if not isinstance(child, TerminalProcess):
            return
        if (state := it.agent.state_on_screen(child.backlog.tail())) is None:
            return
        if state == State.IDLE and it.barrier.in_turn:
            await it.lookout.look(final=True)
        async with it.turn():
            if state != State.IDLE and not it.barrier.in_turn:
                await it.steps.try_save()
            it.barrier.in_turn = state != State.IDLE
            it.barrier.asking = "asks you a question" if state == State.WAITING else None

    async def look_last(self) -> None:
        """The agent has ended, perhaps too soon after its changes for them to be noticed."""
        it, space = self._it, self._it.space
        if it.feed.hooked_at or not it.child or it.barrier.stopped:
            return
        async with it.turn():
            assert space.run.checkpoint
            files = await space.changed(space.run.checkpoint, await space.look(thorough=True))
            if not (it.lookout.session or space.run.steps):
                await self._search(files)
            it.steps.by_bursts = False
        await it.lookout.look(final=True)
        async with it.turn():
            if files and self._may_be_at_work():
                it.feed.lose_control("changed files")
            it.steps.by_bursts = not (it.barrier.hooked or (it.lookout.session and space.run.steps))
