"""Keeps an eye on what the agent writes about itself: its session, and whether it is busy."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path

from stepwatch.agents.agent import Agent
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.text import clip
from stepwatch.readers.reader import Reader
from stepwatch.supervisor.family import Family
from stepwatch.supervisor.feed import Feed
from stepwatch.supervisor.follower import Follower
from stepwatch.supervisor.workspace import Workspace

_SETTLE = 0.04
"""Sessions are written in bursts, and one read of a burst costs the agent less than many."""


class Lookout:
    def __init__(
        self,
        agent: Agent,
        space: Workspace,
        feed: Feed,
        family: Family,
        turn: Callable[[], AbstractAsyncContextManager[None]],
    ) -> None:
        self._agent, self._space, self._feed, self._family = agent, space, feed, family
        self._turn = turn
        self._changed = asyncio.Event()
        self._follower = Follower(self._changed.set)
        self.reading = asyncio.Lock()
        self._readers: list[Reader] = []
        """The present session is last. Earlier ones are read once more, and dropped."""
        self.session: Path | None = None

    def follow(self, session: Path) -> None:
        if session != self.session:
            self.session, self._feed.since = session, self._space.run.info.at
            self._readers.append(self._agent.reader(session, str(self._space.project.root)))
            self._space.record(ev.SessionFound(time.time(), clip(str(session))))
            self._changed.set()

    async def read_history(self) -> None:
        self._feed.take_history(await asyncio.to_thread(self._poll, False))
        self._feed.since = 0
        await self._look_at_activity()
        self._feed.adopt_unfinished(agent_lives=self._family.agent is not None)

    async def keep_looking(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), 1.0)
                await asyncio.sleep(_SETTLE)
            self._changed.clear()
            try:
                await self.look()
            except Exception:
                logging.getLogger(__name__).exception("reading the session failed")

    async def look(self, *, final: bool = False) -> None:
        if self.session is None:
            return
        self._follower.watch(self.session.parent)
        self._follower.watch(self._agent.activity_folder())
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
        if self.session and (activity := self._agent.activity(self.session)):
            if self._space.run.info.mode == ev.Mode.WATCH:
                self._family.adopt(activity.pid)
            await self._feed.take_activity(activity)
        elif self._space.run.info.mode == ev.Mode.WATCH and (agent := self._family.agent):
            session = self._agent.session_of(agent.pid) or self.session
            assert session
            self.follow(session)

    def close(self) -> None:
        self._follower.close()
