"""Talks to a live supervisor and waits for it. Kept light: `status` imports it."""

from __future__ import annotations

import json
import os

from stepwatch import __version__
from stepwatch.agents.names import EXAMPLE_AGENT
from stepwatch.errors import StepwatchError
from stepwatch.runs import wire
from stepwatch.store.project import Project

TYPE_CHECKING = False  # `typing` is slow to load.
if TYPE_CHECKING:
    import socket
    from typing import Any, Self


def no_live_run() -> StepwatchError:
    return StepwatchError(
        "no run is live in this project", f"start one with: stepwatch run -- {EXAMPLE_AGENT}"
    )


class SupervisorGone(StepwatchError):
    def __init__(self) -> None:
        super().__init__(
            "the supervisor ended before it answered", "`stepwatch log` shows how far the run got"
        )


def connect(project: Project) -> socket.socket | None:
    """Connects to the project's supervisor; None if none lives, whatever a dead one has left."""
    if not project.socket.is_symlink():
        return None
    import socket

    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(os.readlink(project.socket))
    except OSError:
        connection.close()
        return None
    return connection


def request_frame(request: object, number: int = 0) -> bytes:
    envelope = {"version": __version__, "number": number, "request": request}
    return wire.frame(wire.REQUEST, json.dumps(envelope).encode())


def open_reply(payload: bytes) -> Any:
    """Gives what a reply holds, or raises the error that it holds."""
    envelope = json.loads(payload)
    if error := envelope.get("error"):
        raise StepwatchError(*error)
    return envelope["reply"]


class Client:
    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._file = connection.makefile("rb")
        self.events: list[bytes] = []
        """The events that came while a reply was awaited."""

    @classmethod
    def to(cls, project: Project) -> Self | None:
        connection = connect(project)
        return cls(connection) if connection else None

    def ask(self, request: object) -> Any:
        try:
            self._socket.sendall(request_frame(request))
        except OSError:
            raise SupervisorGone() from None
        while True:
            kind, payload = self.receive()
            if kind == wire.REPLY:
                return open_reply(payload)
            self.events.append(payload)

    def receive(self) -> tuple[bytes, bytes]:
        try:
            header = self._file.read(wire.HEADER)
            payload = self._file.read(wire.size(header))
        except OSError:
            raise SupervisorGone() from None
        if len(header) < wire.HEADER or len(payload) < wire.size(header):
            raise SupervisorGone()
        return header[:1], payload

    def close(self) -> None:
        self._file.close()
        self._socket.close()


def live_status(project: Project) -> dict[str, Any] | None:
    """Gives the document that `status` prints; None if no run is live."""
    client = Client.to(project)
    if client is None:
        return None
    try:
        return dict(client.ask({"do": "GetStatus"}))
    except SupervisorGone:
        return None
    finally:
        client.close()
