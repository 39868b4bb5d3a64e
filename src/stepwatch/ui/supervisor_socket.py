"""The screen's end of the socket to a live supervisor."""

import asyncio
import itertools
import json
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec

from stepwatch.runs import client, wire
from stepwatch.runs import requests as rq
from stepwatch.store.project import Project

T = TypeVar("T")
_MAX_UNPAUSED_BYTES = 60_000
_PAUSE_SECONDS = 0.001
"""For this long a flood from the supervisor is left unread, so that keys get through."""


class SupervisorSocket:
    """Sends requests and input. `received` gets each frame that is no reply, as kind and bytes."""

    def __init__(self, project: Project, received: Callable[[bytes, bytes], None]) -> None:
        self._project = project
        self._received = received
        self._writer: asyncio.StreamWriter | None = None
        self._listening: asyncio.Task[None] | None = None
        self._replies: dict[int, asyncio.Future[bytes]] = {}
        self._numbers = itertools.count(1)
        self.is_open = False

    async def open(self) -> None:
        socket = client.connect(self._project)
        if socket is None:
            raise client.no_live_run()
        reader, self._writer = await asyncio.open_unix_connection(sock=socket)
        self.is_open = True
        self._listening = asyncio.create_task(self._listen(reader))

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        unpaused = 0
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                header = await reader.readexactly(wire.HEADER)
                payload = await reader.readexactly(wire.size(header))
                self._dispatch(header[:1], payload)
                unpaused += len(payload)
                if unpaused > _MAX_UNPAUSED_BYTES:
                    unpaused = 0
                    await asyncio.sleep(_PAUSE_SECONDS)
        self.is_open = False
        for reply in self._replies.values():
            if not reply.done():
                reply.set_exception(client.SupervisorGone())

    def _dispatch(self, kind: bytes, payload: bytes) -> None:
        if kind != wire.REPLY:
            self._received(kind, payload)
            return
        reply = self._replies.pop(json.loads(payload).get("number"), None)
        if reply and not reply.done():
            reply.set_result(payload)

    async def ask(self, request: rq.Request, reply_type: type[T]) -> T:
        """Sends a request over the open socket, and returns its reply."""
        assert self._writer
        number = next(self._numbers)
        reply = self._replies[number] = asyncio.get_running_loop().create_future()
        self._writer.write(client.request_frame(msgspec.to_builtins(request), number))
        return msgspec.convert(client.open_reply(await reply), reply_type)

    def send(self, kind: bytes, payload: bytes) -> None:
        """Sends a frame that has no reply, unless the supervisor has gone."""
        if self.is_open and self._writer:
            self._writer.write(wire.frame(kind, payload))

    async def wait_closed(self) -> None:
        """Waits until the supervisor has gone."""
        if self._listening:
            await self._listening

    def close(self) -> None:
        if self._listening:
            self._listening.cancel()
        if self._writer:
            self._writer.close()
