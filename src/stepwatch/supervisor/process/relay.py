"""Carries the agent's terminal to the attached UIs, and their keys back."""

import json
from collections.abc import Collection

from stepwatch.runs import wire
from stepwatch.supervisor.peer import Peer
from stepwatch.supervisor.process.agent_process import ProcessStart, TerminalProcess

_MAX_UNREAD = 2_000_000
"""Bytes. A UI that is further behind misses output, so that it never slows the agent."""


class TerminalRelay:
    def __init__(self, peers: Collection[Peer]) -> None:
        self._peers = peers
        self._process: TerminalProcess | None = None
        self._size = 80, 24
        """Columns and rows."""

    def start(self, start: ProcessStart) -> TerminalProcess:
        """Starts the agent in a terminal. After a restart, the UIs get a cleared screen."""
        is_restart = self._process is not None
        self._process = TerminalProcess(start, self._size, self._send_output)
        for peer in self._peers:
            if is_restart and peer.is_ui:
                self.send_backlog(peer)
        return self._process

    def resize(self, size: tuple[int, int]) -> None:
        self._size = size
        if self._process:
            self._process.resize(size)

    def receive(self, kind: bytes, payload: bytes) -> None:
        """Takes a frame with a UI's keys or its size."""
        if kind == wire.RESIZE:
            columns, rows = json.loads(payload)
            self.resize((columns, rows))
        elif kind == wire.INPUT and self._process:
            self._process.write(payload)

    def catch_up(self) -> None:
        """Sends the screen anew to each UI that has missed output and can take more now."""
        for peer in self._peers:
            if peer.is_behind and not peer.unsent:
                self.send_backlog(peer)

    def send_backlog(self, peer: Peer) -> None:
        """Sends a UI the output from which it rebuilds the agent's screen."""
        if self._process is None:
            return
        peer.is_behind = False
        peer.send(wire.BACKLOG, self._process.backlog.encode())
        if not self._process.backlog.is_whole:
            self._process.repaint()

    def _send_output(self, data: bytes) -> None:
        for peer in self._peers:
            if not peer.is_ui:
                continue
            if peer.unsent > _MAX_UNREAD:
                peer.is_behind = True
            if not peer.is_behind:
                peer.send(wire.OUTPUT, data)
