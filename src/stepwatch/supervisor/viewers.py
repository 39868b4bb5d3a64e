"""Serves those who look at a live run: followers get its events, and UIs also its terminal."""

from collections.abc import Collection

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.runs import requests as rq
from stepwatch.runs import wire
from stepwatch.runs.recorder import Recorder
from stepwatch.store.journal import encode_event
from stepwatch.supervisor.beginning import Beginning
from stepwatch.supervisor.coordinator import Coordinator
from stepwatch.supervisor.end_request import EndRequest
from stepwatch.supervisor.hold.events import PauseAsked
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.peer import Peer
from stepwatch.supervisor.process.draft import Draft
from stepwatch.supervisor.process.relay import TerminalRelay


class Viewers:
    def __init__(
        self,
        peers: Collection[Peer],
        recorder: Recorder,
        coordinator: Coordinator,
        hold: Hold,
        relay: TerminalRelay,
        draft: Draft,
        beginning: Beginning,
        end_request: EndRequest,
    ) -> None:
        self._peers = peers
        self._recorder = recorder
        self._coordinator = coordinator
        self._hold = hold
        self._relay = relay
        self._draft = draft
        self._beginning = beginning
        self._end_request = end_request
        self.has_had_ui = False
        recorder.subscribe(self._broadcast)

    def is_connected(self, peer: Peer) -> bool:
        return peer in self._peers

    def follow(self, peer: Peer) -> rq.Following:
        """Sends a peer what is not in the journal on disk, and from now on every event."""
        run = self._recorder.run
        journal = self._recorder.journal
        peer.follows = True
        for line in journal.unwritten.splitlines():
            peer.send(wire.EVENT, bytes(line))
        for running in run.verdicts.running.values():
            for name in running.output.keys() - running.results.keys():
                so_far = ev.CheckPrinted(0, running.id, name, running.output[name])
                peer.send(wire.EVENT, encode_event(so_far))
        return rq.Following(
            run.info.id,
            journal.size,
            has_terminal=self._has_terminal,
            owned=not self._hold.state.traits.is_headless,
            is_new=self._awaits_first_ui,
        )

    async def attach(self, peer: Peer, size: tuple[int, int]) -> None:
        """Gives a UI the agent's terminal.

        The agent starts with the first UI, so that it has the right size, and its first queries
        to the terminal get answers.
        """
        peer.is_ui = True
        self.has_had_ui = True
        self._relay.send_backlog(peer)
        self._relay.resize(size)
        if self._awaits_first_ui and not self._end_request.is_made:
            try:
                await self._beginning.start_agent()
            except StepwatchError:
                self._end_request.make_for_user()
                raise

    def pass_to_terminal(self, kind: bytes, payload: bytes) -> None:
        """Passes a UI's keys, or its new size, to the agent."""
        if kind == wire.INPUT:
            self._draft.hear(payload, answers_question=bool(self._hold.state.asking))
        self._relay.receive(kind, payload)

    async def note_gone(self, ui: Peer) -> None:
        """Holds the agent if its last UI has gone. A watch that cannot hold it ends."""
        state = self._hold.state
        if state.traits.is_headless or state.is_ending or any(one.is_ui for one in self._peers):
            return
        async with self._coordinator.lock():
            if self._hold.state.in_control:
                how = "you left the UI" if ui.has_left else "the UI died"
                self._hold.send(PauseAsked(f"paused when {how}"))
            elif not state.traits.owns_agent:
                self._end_request.make_for_user(halts_agent=False)

    @property
    def _has_terminal(self) -> bool:
        traits = self._hold.state.traits
        return traits.owns_agent and not traits.is_headless

    @property
    def _awaits_first_ui(self) -> bool:
        return self._has_terminal and not self._beginning.has_started_agent

    def _broadcast(self, _event: ev.Event, line: bytes) -> None:
        for peer in self._peers:
            if peer.follows:
                peer.send(wire.EVENT, line)
