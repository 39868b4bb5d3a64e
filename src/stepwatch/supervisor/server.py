"""Listens on the supervisor's socket, and passes on each hook, request and key."""

import asyncio
import json
import logging
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path

import msgspec

from stepwatch import __version__
from stepwatch.errors import StepwatchError
from stepwatch.runs import requests as rq
from stepwatch.runs import wire
from stepwatch.supervisor.hooks import HookHandler
from stepwatch.supervisor.peer import Peer
from stepwatch.supervisor.requests import RequestHandler
from stepwatch.supervisor.socket_file import SocketFile
from stepwatch.supervisor.viewers import Viewers
from stepwatch.system import peer_pid

_log = logging.getLogger(__name__)


class Server:
    def __init__(
        self,
        socket_file: SocketFile,
        peers: set[Peer],
        hooks: HookHandler,
        requests: RequestHandler,
        viewers: Viewers,
        log_file: Path,
    ) -> None:
        """It keeps `peers` up to date, for others to read."""
        self._socket_file = socket_file
        self._peers = peers
        self._hooks = hooks
        self._requests = requests
        self._viewers = viewers
        self._log_file = log_file
        self._listener: asyncio.Server | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    async def listen(self) -> None:
        """Starts to listen, also anew if something has removed the socket."""
        if self._socket_file.is_reachable:
            return
        if self._listener:
            self._listener.close()
        self._socket_file.prepare_folder()
        self._listener = await asyncio.start_unix_server(self._serve, self._socket_file.path)
        self._socket_file.link()

    def stop_listening(self) -> None:
        if self._listener:
            self._listener.close()

    async def close(self) -> None:
        """Lets the last replies and events go out, and hangs up."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=5)
        writers = [peer.writer for peer in self._peers]
        for writer in writers:
            writer.close()
        closing = [writer.wait_closed() for writer in writers]
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*closing, return_exceptions=True), 2)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer = Peer(reader, writer, peer_pid(writer.get_extra_info("socket")))
        self._peers.add(peer)
        try:
            await self._read_frames(peer)
        except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            pass
        except Exception:
            _log.exception("a hook failed")  # With no answer, its client refuses the call.
        finally:
            self._peers.discard(peer)
            writer.close()
            if peer.is_ui:
                self._start_task(self._viewers.note_gone(peer))

    async def _read_frames(self, peer: Peer) -> None:
        while True:
            header = await peer.reader.readexactly(wire.HEADER)
            payload = await peer.reader.readexactly(wire.size(header))
            kind = header[:1]
            if kind == wire.HOOK:
                await self._hooks.handle(peer, payload)
                return
            if kind == wire.REQUEST:  # In a task, so that keys reach the agent meanwhile.
                self._start_task(self._answer(peer, payload))
            elif peer.is_ui:
                self._viewers.pass_to_terminal(kind, payload)

    def _start_task(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget_task)

    def _forget_task(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            _log.error("a task failed", exc_info=task.exception())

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
            reply["reply"] = msgspec.to_builtins(await self._requests.handle(peer, request))
        except StepwatchError as error:
            reply["error"] = error.message, error.hint, error.exit_code
        except Exception as error:
            _log.exception("a request failed")
            reply["error"] = f"the supervisor failed at this: {error!r}", f"see {self._log_file}", 2
        peer.send(wire.REPLY, json.dumps(reply).encode())
