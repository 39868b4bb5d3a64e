"""Reads the agent's session as it grows, and what the agent says elsewhere of being busy."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path

from watchdog.events import (
    FileCreatedEvent,
    FileModifiedEvent,
    FileMovedEvent,
    FileSystemEvent,
    FileSystemEventHandler,
)
from watchdog.observers import Observer

from stepwatch.agents.agent import Agent
from stepwatch.agents.plain import PlainCommand
from stepwatch.errors import StepwatchError
from stepwatch.formats.reader import Reader
from stepwatch.model import events as ev
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.supervisor.coordinator import Coordinator
from stepwatch.supervisor.hold.events import SessionChanged
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.pace import Pace
from stepwatch.supervisor.session.merge import SessionMerger

_SETTLE = 0.04
"""Seconds. Sessions are written in bursts, and one read of a burst costs less than many."""
_WRITES: list[type[FileSystemEvent]] = [FileCreatedEvent, FileModifiedEvent, FileMovedEvent]


class _FolderWatch(FileSystemEventHandler):
    """Notices writes to the session's folders. That is for speed: it is also read unprompted."""

    def __init__(self) -> None:
        self.written = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._observer = Observer()
        self._is_watched: dict[Path, bool] = {}

    def watch(self, folder: Path) -> bool:
        """Starts to watch a folder, and says whether it does. A missing one can come later."""
        if folder not in self._is_watched and folder.is_dir():
            self._is_watched[folder] = False
            with suppress(OSError):
                if not self._observer.is_alive():
                    self._observer.start()
                self._observer.schedule(self, str(folder), event_filter=_WRITES)
                self._is_watched[folder] = True
        return self._is_watched.get(folder, False)

    def on_any_event(self, event: FileSystemEvent) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self.written.set)

    def close(self) -> None:
        if self._observer.is_alive():
            self._observer.stop()
            self._observer.join()


class SessionTail:
    def __init__(
        self,
        agent: Agent,
        open_run: OpenRun,
        coordinator: Coordinator,
        hold: Hold,
        merger: SessionMerger,
        process_tree: ProcessTree,
    ) -> None:
        self._agent = agent
        self._author = agent
        """The agent that writes the session."""
        self._open_run = open_run
        self._root = open_run.project.root
        self._coordinator = coordinator
        self._hold = hold
        self._merger = merger
        self._process_tree = process_tree
        self._watch = _FolderWatch()
        self._has_file_events = False
        self._readers: list[Reader] = []
        """The present session's is last. Earlier ones are read once more, and dropped."""
        self.reading = asyncio.Lock()

    def follow(self, session: Path, author: Agent | None = None) -> None:
        """Reads this session from now on. `author` is for an agent that a script has started."""
        if session == self._hold.state.session:
            return
        self._merger.start_new_session()
        self._author = author or self._agent
        self._readers.append(self._author.reader(session, str(self._root)))
        # Known only by its look, a file from before the run may be the project's own data.
        is_guess = isinstance(self._author, PlainCommand)
        if not (is_guess and self._open_run.has_saved(self._open_run.run.start, session)):
            self._open_run.tree.leave_out(session)
        self._hold.send(SessionChanged(session))
        self._watch.written.set()

    async def read_history(self) -> None:
        """Takes in what a watched agent has done so far."""
        self._merger.take_history(await asyncio.to_thread(self._poll, final=False))
        await self._read_activity()
        self._merger.adopt_unfinished_calls(agent_lives=self._process_tree.lives)

    async def keep_reading(self) -> None:
        run = self._open_run.run
        pace = Pace(run)
        while True:
            try:
                await asyncio.wait_for(self._watch.written.wait(), 1.0)
                await asyncio.sleep(_SETTLE)
            except TimeoutError:
                if run.status.is_at_rest and self._has_file_events and not pace.is_due():
                    continue
            self._watch.written.clear()
            try:
                await self.read()
            except Exception:
                logging.getLogger(__name__).exception("reading the session failed")

    async def read(self, *, final: bool = False) -> None:
        """Takes in what the session has gained. The caller must not have the coordinator's lock."""
        session = self._hold.state.session
        if session is None:
            return
        watched = [self._watch.watch(folder) for folder in self._author.folders(session)]
        self._has_file_events = bool(watched) and watched[0]
        async with self.reading:
            events = await asyncio.to_thread(self._poll, final=final)
            async with self._coordinator.lock():
                await self._merger.take(events)
                await self._read_activity()

    def close(self) -> None:
        self._watch.close()

    def _poll(self, *, final: bool) -> list[ev.Event]:
        readers = list(self._readers)
        del self._readers[: len(readers) - 1]
        events: list[ev.Event] = []
        for reader in readers:
            with suppress(OSError, StepwatchError):  # The hooks still tell the steps.
                events.extend(reader.poll(final=final))
        return events

    async def _read_activity(self) -> None:
        if not self._hold.state.traits.owns_agent:
            await self._keep_up_with_watched_agent()
        session = self._hold.state.session
        if session and (activity := self._agent.activity(session)):
            self._merger.take_activity(activity)

    async def _keep_up_with_watched_agent(self) -> None:
        """Follows its process to another session, or finds the process of its session."""
        session = self._hold.state.session
        process = self._process_tree.agent
        if session is None:
            return
        if process and self._process_tree.lives:
            self.follow(self._agent.session_of(process.pid) or session)
        elif pid := await asyncio.to_thread(self._agent.pid_of, session, self._root):
            self._process_tree.adopt(pid)
