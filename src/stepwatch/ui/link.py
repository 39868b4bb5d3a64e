"""The UI's way to a run: a live supervisor, or a recording."""

import asyncio
import itertools
import json
from contextlib import suppress
from pathlib import Path
from typing import Protocol, TypeVar

import msgspec

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.run import Run
from stepwatch.store.journal import decode_event, read_journal
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.supervisor import client, wire
from stepwatch.supervisor import requests as rq
from stepwatch.supervisor.backlog import Pieces, decode_backlog
from stepwatch.supervisor.history import Recording
from stepwatch.supervisor.offline import Offline

T = TypeVar("T")


class Viewer(Protocol):
    def heard(self, event: ev.Event) -> None: ...
    def link_closed(self) -> None: ...
    def agent_printed(self, data: bytes) -> None: ...
    def agent_restored(self, pieces: Pieces) -> None: ...


class Link:
    """With no supervisor, the requests that need no agent are served in this process."""

    def __init__(self, run: Run, project: Project | None, journal: Path | None) -> None:
        self.run, self.project, self._journal = run, project, journal
        self.objects = Objects(project.store) if project else None
        self.viewer: Viewer | None = None
        self.is_live = self.is_replay = self.has_terminal = self.owned = self.stopped_here = False
        self._offline: Offline | None = None

    async def open(self) -> None:
        pass

    def _hear(self, event: ev.Event) -> None:
        self.run.apply(event)
        if self.viewer:
            self.viewer.heard(event)

    async def ask(self, request: rq.Request, reply: type[T]) -> T:
        if self.project is None:
            raise StepwatchError(
                "a raw session has no checkpoints", "only a run that stepwatch recorded has them"
            )
        self._offline = self._offline or Offline(self.project, self._journal, self._hear)
        answer = await self._offline.ask(request)
        assert isinstance(answer, reply)
        return answer

    def type(self, data: bytes) -> None:
        pass

    def resize(self, columns: int, rows: int) -> None:
        pass

    async def close(self) -> None:
        self.viewer = None
        if self._offline:
            await self._offline.close()
        if self.objects:
            self.objects.close()


class RecordedLink(Link):
    def __init__(self, recording: Recording) -> None:
        super().__init__(recording.run, recording.project, recording.journal)
        self.is_replay = True


class LiveLink(Link):
    def __init__(self, project: Project) -> None:
        super().__init__(Run(), project, None)
        self._writer: asyncio.StreamWriter | None = None
        self._replies: dict[int, asyncio.Future[bytes]] = {}
        self._numbers = itertools.count(1)
        self._early: list[bytes] | None = []
        """Events that came before the journal was read."""
        self._listening: asyncio.Task[None] | None = None

    async def open(self) -> None:
        assert self.project
        socket = client.connect(self.project)
        if socket is None:
            raise client.no_live_run()
        reader, self._writer = await asyncio.open_unix_connection(sock=socket)
        self.is_live, self._listening = True, asyncio.create_task(self._listen(reader))
        following = await self.ask(rq.Follow(), rq.Following)
        self.has_terminal, self.owned = following.has_terminal, following.owned
        self._journal = self.project.runs / f"{following.run}.jsonl"
        for event in read_journal(self._journal, following.journal_size):
            self.run.apply(event)
        for line in self._early or ():
            self.run.apply(decode_event(line))
        self._early = None

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                header = await reader.readexactly(wire.HEADER)
                self._take(header[:1], await reader.readexactly(wire.size(header)))
        self.is_live = False
        for future in self._replies.values():
            if not future.done():
                future.set_exception(client.SupervisorGone())
        if end := self.run.end_by_death():
            self._hear(end)
        if self.viewer:
            self.viewer.link_closed()

    def _take(self, kind: bytes, payload: bytes) -> None:
        if kind == wire.OUTPUT and self.viewer:
            self.viewer.agent_printed(payload)
        elif kind == wire.BACKLOG and self.viewer:
            self.viewer.agent_restored(decode_backlog(payload))
        elif kind == wire.EVENT and self._early is not None:
            self._early.append(payload)
        elif kind == wire.EVENT:
            self._hear(decode_event(payload))
        elif kind == wire.REPLY:
            future = self._replies.pop(json.loads(payload).get("number"), None)
            if future and not future.done():
                future.set_result(payload)

    async def ask(self, request: rq.Request, reply: type[T]) -> T:
        if not (self.is_live and self._writer):
            return await super().ask(request, reply)
        number = next(self._numbers)
        future = self._replies[number] = asyncio.get_running_loop().create_future()
        self._writer.write(client.request_frame(msgspec.to_builtins(request), number))
        return msgspec.convert(client.open_reply(await future), reply)

    def _send(self, kind: bytes, payload: bytes) -> None:
        if self.is_live and self._writer:
            self._writer.write(wire.frame(kind, payload))

    def type(self, data: bytes) -> None:
        self._send(wire.INPUT, data)

    def resize(self, columns: int, rows: int) -> None:
        self._send(wire.RESIZE, json.dumps([columns, rows]).encode())

    async def close(self) -> None:
        if self._listening:
            self._listening.cancel()
        if self._writer:
            self._writer.close()
        await super().close()
