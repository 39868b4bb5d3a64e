"""One client of the supervisor's socket: a hook, a command or a UI."""

import asyncio
from dataclasses import dataclass

from stepwatch.runs import wire

_MAX_UNSENT = 64_000_000
"""Bytes. A follower that is further behind is cut off, and can attach again."""


@dataclass(eq=False)
class Peer:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    pid: int | None
    follows: bool = False
    """It is sent every event."""
    is_ui: bool = False
    has_left: bool = False
    """It has said that it is closing on purpose."""
    is_behind: bool = False
    """It has missed terminal output, and gets the backlog when it has caught up."""

    @property
    def unsent(self) -> int:
        """The number of bytes that it has not taken yet."""
        return self.writer.transport.get_write_buffer_size()

    def send(self, kind: bytes, payload: bytes = b"") -> None:
        if self.unsent > _MAX_UNSENT:
            self.writer.transport.abort()
        if not self.writer.is_closing():
            self.writer.write(wire.frame(kind, payload))
