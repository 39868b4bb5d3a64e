"""The UI's way to a run: a live supervisor, or a recording."""

import asyncio
import itertools
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

import msgspec

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.run import Run
from stepwatch.runs import client, wire
from stepwatch.runs import requests as rq
from stepwatch.runs.history import Recording
from stepwatch.runs.intake import Intake, of_journal
from stepwatch.runs.orders import Orders
from stepwatch.store.journal import decode_event
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.supervisor.process.backlog import Pieces, decode_backlog

if TYPE_CHECKING:
    from stepwatch.runs.offline import Offline

T = TypeVar("T")
_SLICE, _PAUSE, _REDRAW = 0.008, 0.001, 0.2
"""Seconds of reading, of letting keys through, and between two drawings of what has been read."""
_FLOOD = 60_000
"""Bytes from the supervisor after which keys are let through."""
_WHILE_LOADING = rq.Attach | rq.Pause | rq.Leave | rq.Stop
"""Any other request might rest on a part of the run that the rest outdates."""


class Viewer(Protocol):
    def heard(self, event: ev.Event) -> None: ...
    def link_closed(self) -> None: ...
    def read_more(self) -> None: ...
    def agent_printed(self, data: bytes) -> None: ...
    def agent_restored(self, pieces: Pieces) -> None: ...
    async def approves(self, lines: list[str]) -> bool: ...


class Link:
    """With no supervisor, the requests that need no agent are served in this process."""

    def __init__(self, run: Run, project: Project | None, journal: Path | None) -> None:
        self.run, self.project, self.journal = run, project, journal
        self.objects = Objects(project.store) if project else None
        self.viewer: Viewer | None = None
        self.is_live = self.is_replay = self.has_terminal = self.owned = self.stopped_here = False
        self.is_new = False
        self.loading: float | None = None
        """The share of the run that has been read so far, from 0 to 1; None once it is whole."""
        self._asked_at = 0.0
        self.taken_up: Orders | None = None
        """Set as the UI ends, if the run is to go on."""
        self._offline: Offline | None = None
        self._intake: Intake | None = None
        self._reading: asyncio.Task[None] | None = None
        self._is_whole = asyncio.Event()

    async def open(self) -> None:
        if self._intake:
            self._intake.take_start()
        if self._intake and not self._intake.is_whole:
            self.loading = self._intake.share()
        else:
            self._end_loading()

    def read_on(self) -> None:
        """For when the first screen has been painted."""
        if self._intake and not self._reading:
            self._reading = asyncio.create_task(self._read_rest(self._intake))

    async def _read_rest(self, intake: Intake) -> None:
        try:
            while not intake.is_whole:
                self._show_loading(intake.share())
                due = time.monotonic() + _REDRAW
                while not intake.is_whole and time.monotonic() < due:
                    await asyncio.sleep(_PAUSE)
                    intake.take_for(_SLICE)
        except (StepwatchError, OSError) as error:
            self.run.apply(ev.Skipped(0))
            self.run.apply(ev.Noticed(0, f"the rest could not be read: {error}"))
        self._end_loading()

    def _show_loading(self, share: float | None) -> None:
        self.loading = share
        if self.viewer:
            self.viewer.read_more()

    def _end_loading(self) -> None:
        self._intake = None
        self._is_whole.set()
        self._show_loading(None)

    def _refuse_while_loading(self, request: rq.Request) -> None:
        if self.loading is not None and not isinstance(request, _WHILE_LOADING):
            raise StepwatchError("The run is still being read", "Try again in a moment")

    def _hear(self, event: ev.Event) -> None:
        asked = self.run.status.question
        self.run.apply(event)
        if self.run.status.question != asked:
            self._asked_at = time.monotonic()
        if self.viewer:
            self.viewer.heard(event)

    def question_age(self) -> float:
        """Seconds for which a gate's question has been on the screen."""
        return time.monotonic() - self._asked_at

    async def ask(self, request: rq.Request, reply: type[T]) -> T:
        if self.project is None:
            raise StepwatchError(
                "a raw session has no checkpoints", "only a run that stepwatch recorded has them"
            )
        self._refuse_while_loading(request)
        from stepwatch.runs.offline import Offline  # It takes as long to load as Textual.

        if self._offline is None:
            approve = self.viewer.approves if self.viewer else None
            self._offline = Offline(self.project, self.journal, self._hear, approve=approve)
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
        if self._reading and not self._reading.cancel():
            self._reading.result()  # A reader's own fault must not pass in silence.


class RecordedLink(Link):
    def __init__(self, recording: Recording, intake: Intake | None = None) -> None:
        """`intake` is for a recording that has not been read yet."""
        super().__init__(recording.run, recording.project, recording.journal)
        self.is_replay, self._intake = True, intake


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
        self.is_new = following.is_new
        self.journal = self.project.runs / f"{following.run}.jsonl"
        self._intake = of_journal(self.run, self.journal, following.journal_size, is_live=True)
        await super().open()

    def _end_loading(self) -> None:
        early, self._early = self._early or [], None
        for line in early:
            self._hear(decode_event(line))
        super()._end_loading()

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        unpaused = 0
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                header = await reader.readexactly(wire.HEADER)
                self._take(header[:1], payload := await reader.readexactly(wire.size(header)))
                if (unpaused := unpaused + len(payload)) > _FLOOD:
                    unpaused = 0
                    await asyncio.sleep(_PAUSE)
        self.is_live = False
        for future in self._replies.values():
            if not future.done():
                future.set_exception(client.SupervisorGone())
        await self._is_whole.wait()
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
        self._refuse_while_loading(request)
        number = next(self._numbers)
        future = self._replies[number] = asyncio.get_running_loop().create_future()
        self._writer.write(client.request_frame(msgspec.to_builtins(request), number))
        answer = msgspec.convert(client.open_reply(await future), reply)
        if isinstance(request, rq.Attach):  # What the screen does next rests on the contract.
            await self._is_whole.wait()
        return answer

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
