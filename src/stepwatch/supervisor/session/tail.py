"""Keeps an eye on what the agent writes about itself: its session, and whether it is busy."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path

from stepwatch.agents.agent import Agent
from stepwatch.agents.plain import PlainCommand
from stepwatch.errors import StepwatchError
from stepwatch.formats.reader import Reader
from stepwatch.model import events as ev
from stepwatch.model.states import Mode
from stepwatch.model.text import clip
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.runs.workspace import Workspace
from stepwatch.supervisor.pace import Pace
from stepwatch.supervisor.session.follower import Follower
from stepwatch.supervisor.session.merge import Feed

_SETTLE = 0.04
"""Sessions are written in bursts, and one read of a burst costs the agent less than many."""


class Lookout:
    def __init__(
        self,
        agent: Agent,
        space: Workspace,
        feed: Feed,
        family: ProcessTree,
        turn: Callable[[], AbstractAsyncContextManager[None]],
    ) -> None:
        self._agent, self._space, self._feed, self._family = agent, space, feed, family
        self._turn, self._author = turn, agent
        self._changed = asyncio.Event()
        self._follower = Follower(self._changed.set)
        self._is_followed = False
        """File events tell when the session grows."""
        self.reading = asyncio.Lock()
        self._readers: list[Reader] = []
        """The present session is last. Earlier ones are read once more, and dropped."""
        self.session: Path | None = None

    def follow(self, session: Path, author: Agent | None = None) -> None:
        """`author` is for an agent that a plain command has started."""
        if session != self.session:
            self.session, self._feed.since = session, self._feed.began
            self._author = author or self._agent
            self._readers.append(self._author.reader(session, str(self._space.project.root)))
            # Known only by its look, a file from before the run may be the project's own data.
            is_guess = isinstance(self._author, PlainCommand)
            if not (is_guess and self._space.has_saved(self._space.run.start, session)):
                self._space.tree.leave_out(session)
            self._space.record(ev.SessionFound(time.time(), clip(str(session))))
            self._changed.set()

    async def read_history(self) -> None:
        self._feed.take_history(await asyncio.to_thread(self._poll, False))
        self._feed.since = 0
        await self._look_at_activity()
        self._feed.adopt_unfinished(agent_lives=self._family.lives)

    async def keep_looking(self) -> None:
        run = self._space.run
        pace = Pace(run)
        while True:
            try:
                await asyncio.wait_for(self._changed.wait(), 1.0)
                await asyncio.sleep(_SETTLE)
            except TimeoutError:
                if run.status.is_at_rest and self._is_followed and not pace.is_due():
                    continue
            self._changed.clear()
            try:
                await self.look()
            except Exception:
                logging.getLogger(__name__).exception("reading the session failed")

    async def look(self, *, final: bool = False) -> None:
        if self.session is None:
            return
        watched = [*map(self._follower.watch, self._author.folders(self.session))]
        self._is_followed = any(watched[:1])
        async with self.reading:
            events = await asyncio.to_thread(self._poll, final)
            async with self._turn():
                await self._feed.take(events)
                await self._look_at_activity()

    def _poll(self, final: bool) -> list[ev.Event]:
        readers = list(self._readers)
        del self._readers[: len(readers) - 1]
        events: list[ev.Event] = []
        for reader in readers:
            with suppress(OSError, StepwatchError):  # The hooks still tell the steps.
                events.extend(reader.poll(final=final))
        return events

    async def _look_at_activity(self) -> None:
        agent, family = self._agent, self._family
        if self.session is None:
            return
        if self._space.run.info.mode == Mode.WATCH:
            if family.agent and family.lives:
                self.follow(agent.session_of(family.agent.pid) or self.session)
            elif pid := await asyncio.to_thread(
                agent.pid_of, self.session, self._space.project.root
            ):
                family.adopt(pid)
        if activity := agent.activity(self.session):
            await self._feed.take_activity(activity)

    def close(self) -> None:
        self._follower.close()
