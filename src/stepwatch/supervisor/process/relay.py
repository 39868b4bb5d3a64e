"""Carries the agent's terminal to the attached UIs, and their keys back."""

import json
from collections.abc import Collection

from stepwatch.runs import wire
from stepwatch.supervisor.process.agent_process import ProcessStart, TerminalProcess
from stepwatch.supervisor.server import Peer

_BEHIND = 2_000_000
"""A UI with this many bytes unread misses output, so that it never slows the agent."""


class Relay:
    def __init__(self, peers: Collection[Peer]) -> None:
        self._peers = peers
        self.child: TerminalProcess | None = None

    def start(self, start: ProcessStart, size: tuple[int, int]) -> TerminalProcess:
        """A later one takes the first one's place, on a cleared screen of the present size."""
        before = self.child
        self.child = TerminalProcess(start, before.backlog.size if before else size, self._printed)
        for peer in self._peers if before else ():
            if peer.is_ui:
                self.send_backlog(peer)
        return self.child

    def _printed(self, data: bytes) -> None:
        for peer in self._peers:
            if peer.is_ui:
                peer.behind = peer.behind or peer.unsent > _BEHIND
                if not peer.behind:
                    peer.send(wire.OUTPUT, data)

    def catch_up(self) -> None:
        for peer in self._peers:
            if peer.behind and not peer.unsent:
                self.send_backlog(peer)

    def send_backlog(self, peer: Peer) -> None:
        if self.child:
            peer.behind = False
            peer.send(wire.BACKLOG, self.child.backlog.encode())
            if not self.child.backlog.is_whole:
                self.child.repaint()

    def receive(self, kind: bytes, payload: bytes) -> None:
        if self.child and kind == wire.INPUT:
            self.child.write(payload)
        elif self.child and kind == wire.RESIZE:
            columns, rows = json.loads(payload)
            self.child.resize((columns, rows))
