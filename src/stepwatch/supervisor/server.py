"""The supervisor's socket: hooks, requests, and the streams that go to followers."""

import asyncio
import json
import logging
import os
import shutil
import socket
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import msgspec
from msgspec import Struct

from stepwatch import __version__
from stepwatch.errors import StepwatchError
from stepwatch.runs import requests as rq
from stepwatch.runs import wire
from stepwatch.store.project import Project
from stepwatch.system import peer_pid

_PATH_MOST = 100
_UNSENT_MOST = 64_000_000
"""A follower that is this far behind is cut off. It can attach again."""
_log = logging.getLogger(__name__)


class Peer(Struct, eq=False):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    pid: int | None
    follows: bool = False
    is_ui: bool = False
    left: bool = False
    behind: bool = False
    """It has missed terminal output, and gets the backlog when it has caught up."""

    @property
    def unsent(self) -> int:
        return self.writer.transport.get_write_buffer_size()

    def send(self, kind: bytes, payload: bytes = b"") -> None:
        if self.unsent > _UNSENT_MOST:
            self.writer.transport.abort()
        if not self.writer.is_closing():
            self.writer.write(wire.frame(kind, payload))


class Host(Protocol):
    async def on_hook(self, peer: Peer, payload: bytes) -> None: ...
    async def on_request(self, peer: Peer, request: rq.Request) -> object: ...
    def on_terminal(self, kind: bytes, payload: bytes) -> None: ...
    async def on_gone(self, peer: Peer) -> None: ...


class Server:
    def __init__(self, project: Project, host: Host) -> None:
        self._link, self._paused, self._host = project.socket, project.paused, host
        self.peers: set[Peer] = set()
        self._server: asyncio.Server | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._remove_socket()
        name = "stepwatch-12345678/socket"
        fits = len(os.fsencode(tempfile.gettempdir())) + len(name) < _PATH_MOST
        self.path = Path(tempfile.mkdtemp(prefix="stepwatch-", dir=None if fits else "/tmp"))
        self.path /= "socket"

    async def listen(self) -> None:
        """Also brings the socket back after something has cleaned the temporary folder."""
        if self._server and self._link.exists():
            return
        if self._server:
            self._server.close()
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        if self.path.parent.lstat().st_uid != os.geteuid():
            raise PermissionError(f"{self.path.parent} belongs to someone else")
        self._server = await asyncio.start_unix_server(self._serve, self.path)
        self._link.unlink(missing_ok=True)
        self._link.symlink_to(self.path)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer = Peer(reader, writer, peer_pid(writer.get_extra_info("socket")))
        self.peers.add(peer)
        try:
            while True:
                header = await reader.readexactly(wire.HEADER)
                kind, payload = header[:1], await reader.readexactly(wire.size(header))
                if kind == wire.HOOK:
                    await self._host.on_hook(peer, payload)
                    return
                if kind == wire.REQUEST:  # Apart, so that keys reach the agent meanwhile.
                    self.spawn(lambda payload=payload: self._answer(peer, payload))
                elif peer.is_ui:
                    self._host.on_terminal(kind, payload)
        except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            pass
        except Exception:
            _log.exception("a hook failed")  # With no answer, its client refuses the call.
        finally:
            self.peers.discard(peer)
            writer.close()
            if peer.is_ui:
                self.spawn(lambda: self._host.on_gone(peer))

    def spawn(self, work: Callable[..., Awaitable[None]]) -> None:
        async def guarded() -> None:
            try:
                await work()
            except Exception:
                _log.exception("a task failed")

        task = asyncio.create_task(guarded())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _answer(self, peer: Peer, payload: bytes) -> None:
        reply: dict[str, object] = {}
        try:
            envelope = json.loads(payload)
            reply["number"] = envelope["number"]
            if envelope["version"] != __version__ and envelope["request"] != {"do": "Stop"}:
                raise StepwatchError(
                    f"this run is supervised by stepwatch {__version__}, not {envelope['version']}",
                    "use that version for it, or end it with `stepwatch stop`",
                )
            request = msgspec.convert(envelope["request"], rq.Request)
            reply["reply"] = msgspec.to_builtins(await self._host.on_request(peer, request))
        except StepwatchError as error:
            reply["error"] = error.message, error.hint, error.exit_code
        except Exception as error:
            _log.exception("a request failed")
            log = self._link.with_name("supervisor.log")
            reply["error"] = f"the supervisor failed at this: {error!r}", f"see {log}", 2
        peer.send(wire.REPLY, json.dumps(reply).encode())

    def _remove_socket(self) -> None:
        with suppress(OSError):
            folder = self._link.readlink().parent
            self._link.unlink()
            if folder.name.startswith("stepwatch-"):
                shutil.rmtree(folder)

    def stop_listening(self) -> None:
        self._remove_socket()
        shutil.rmtree(self.path.parent, ignore_errors=True)
        if self._server:
            self._server.close()
        if self._server and self._paused.exists():
            self._leave_dead_socket()

    def _leave_dead_socket(self) -> None:
        """An installed hook starts its client, which honours a pause, only if it sees a socket."""
        with suppress(OSError), socket.socket(socket.AF_UNIX) as dead:
            self.path.parent.mkdir(mode=0o700)
            dead.bind(str(self.path))
            self._link.symlink_to(self.path)

    async def close(self) -> None:
        """Lets the last replies and events go out."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=5)
        writers = [peer.writer for peer in self.peers]
        for writer in writers:
            writer.close()
        with suppress(TimeoutError):
            closing = asyncio.gather(*(w.wait_closed() for w in writers), return_exceptions=True)
            await asyncio.wait_for(closing, 2)
