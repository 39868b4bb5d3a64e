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
    """None if no supervisor lives, whatever a dead one has left behind."""
    if not project.socket.is_symlink():
        return None
    import socket

    link = socket.socket(socket.AF_UNIX)
    try:
        link.connect(os.readlink(project.socket))
    except OSError:
        link.close()
        return None
    return link


def request_frame(request: object, number: int = 0) -> bytes:
    envelope = {"version": __version__, "number": number, "request": request}
    return wire.frame(wire.REQUEST, json.dumps(envelope).encode())


def open_reply(payload: bytes) -> Any:
    envelope = json.loads(payload)
    if error := envelope.get("error"):
        raise StepwatchError(*error)
    return envelope["reply"]


class Client:
    def __init__(self, link: socket.socket) -> None:
        self._link = link
        self._file = link.makefile("rb")
        self.events: list[bytes] = []
        """Those that came while a reply was awaited."""

    @classmethod
    def to(cls, project: Project) -> Self | None:
        link = connect(project)
        return cls(link) if link else None

    def ask(self, request: object) -> Any:
        try:
            self._link.sendall(request_frame(request))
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
        self._link.close()


def live_status(project: Project) -> dict[str, Any] | None:
    """The document that `status` prints; None if no run is live."""
    client = Client.to(project)
    if client is None:
        return None
    try:
        return dict(client.ask({"do": "GetStatus"}))
    except SupervisorGone:
        return None
    finally:
        client.close()
