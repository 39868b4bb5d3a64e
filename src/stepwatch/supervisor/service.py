"""What a live supervisor does for each request of its clients."""

import asyncio
from collections.abc import Callable

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.store.journal import encode_event
from stepwatch.store.settings import Limits
from stepwatch.supervisor import desk, wire
from stepwatch.supervisor import requests as rq
from stepwatch.supervisor.child import TerminalChild
from stepwatch.supervisor.collect import Collected, collect
from stepwatch.supervisor.control import BY_ROLLBACK, BY_USER
from stepwatch.supervisor.documents import status_document
from stepwatch.supervisor.live_rollback import roll_back
from stepwatch.supervisor.relay import Relay
from stepwatch.supervisor.server import Peer, Server
from stepwatch.supervisor.supervisor import Supervisor


class Service:
    def __init__(self, supervisor: Supervisor) -> None:
        self._it, self._space, self._run = supervisor, supervisor.space, supervisor.run
        self.server: Server = Server(self._space.project, self)
        self.relay = Relay(self.server.peers)
        self.argv: list[str] = []
        self.asked_to_stop = self.halt = self.had_ui = False
        self.ended = asyncio.Event()
        self._space.recorder.listeners.append(self._broadcast)

    def stop(self, *, halt: bool = True) -> None:
        self._it.verifier.cancel()
        self._it.verifier.stopped = True
        if not self._it.stopping.is_set():
            self.asked_to_stop, self.halt = True, halt
            self._it.stopping.set()

    async def on_hook(self, peer: Peer, payload: bytes) -> None:
        await self._it.on_hook(peer, payload)

    def on_terminal(self, kind: bytes, payload: bytes) -> None:
        if kind == wire.INPUT and not self._it.gate.asking:
            self._it.control.draft.hear(payload)
        self.relay.receive(kind, payload)

    def _broadcast(self, _event: ev.Event, line: bytes) -> None:
        for peer in self.server.peers:
            if peer.follows:
                peer.send(wire.EVENT, line)

    async def on_gone(self, peer: Peer) -> None:
        """Nobody is watching any more, so the agent is held."""
        it = self._it
        if it.orders.headless or it.gate.closed or any(p.is_ui for p in self.server.peers):
            return
        async with it.turn():
            if not it.gate.in_control and not it.child:
                self.stop(halt=False)
            elif it.gate.in_control:
                it.gate.pause(f"paused when {'you left the UI' if peer.left else 'the UI died'}")

    async def on_request(self, peer: Peer, request: rq.Request) -> object:
        it = self._it
        if isinstance(request, rq.GetStatus):
            return status_document(self._run)
        if not isinstance(request, rq.Resolve) and it.family.includes(peer.pid):
            raise StepwatchError(
                "the supervised agent cannot control its own run",
                "it may use status, log and diff; the rest is for the user's own terminal",
            )
        match request:
            case rq.Follow():
                return self._follow(peer)
            case rq.Attach():
                self._attach(peer, request.size)
                return ""
            case rq.Leave():
                peer.left = True
                return ""
            case rq.Stop():
                self.stop(halt=not request.release or it.child is not None)
                await self.ended.wait()
                return "stopped"
            case rq.RollBack():
                return await roll_back(it, request)
        async with it.turn():
            if self._run.ended:
                raise StepwatchError("the run has just ended", "try again")
            return await self._serve(request)

    async def _serve(self, request: rq.Request) -> object:
        it, space = self._it, self._space
        match request:
            case rq.Pause():
                it.control.pause(BY_ROLLBACK if request.for_rollback else BY_USER)
            case rq.StepOnce():
                await it.control.step(request.call)
            case rq.Resume():
                return await it.control.hand_back(request.note)
            case rq.Deny():
                await it.control.deny(request.call, request.reason)
            case rq.Resolve():
                return await space.resolve(request.where)
            case rq.NameCheckpoint():
                await it.steps.save(thorough=True)
                return desk.name_checkpoint(space, request)
            case rq.Collect():
                return await self.collect(request.limits)
            case rq.Frame() | rq.Verify() | rq.Bisect() | rq.Accept():
                if desk.is_about_now(request):
                    await it.steps.save(thorough=True)
                return await desk.judge(space, it.verifier, request)
            case rq.SendEvidence():
                return await it.control.send_evidence()
            case rq.SwitchChecks():
                it.verifier.stopped = not request.on
                if not request.on:
                    it.verifier.cancel()
            case rq.SetContract():
                desk.set_contract(space.project, space.recorder, request.contract)
                it.verifier.cancel_outdated(self._run.checkpoint, self._run)
            case rq.SwitchHooks():
                return await self._switch_hooks(request.on)
        return ""

    async def _switch_hooks(self, on: bool) -> str:
        it = self._it
        file = (it.agent.install_hooks if on else it.agent.remove_hooks)(self._space.project)
        if it.orders.mode == ev.Mode.WATCH:
            it.feed.expect_hooks()
            it.gate.in_control = on
            if not on:
                it.gate.open()
                await it.control.release()
        return str(file or "")

    @property
    def _has_terminal(self) -> bool:
        return self._it.orders.mode == ev.Mode.RUN and not self._it.orders.headless

    def _follow(self, peer: Peer) -> rq.Following:
        journal, peer.follows = self._space.recorder.journal, True
        for line in journal.unwritten.splitlines():
            peer.send(wire.EVENT, bytes(line))
        for running in self._run.ledger.running.values():
            for name in running.output.keys() - running.results.keys():
                so_far = ev.CheckPrinted(0, running.id, name, running.output[name])
                peer.send(wire.EVENT, encode_event(so_far))
        owned = not self._it.orders.headless
        return rq.Following(self._run.info.id, journal.size, self._has_terminal, owned)

    def _attach(self, peer: Peer, size: tuple[int, int]) -> None:
        peer.is_ui = self.had_ui = True
        if child := self.relay.child:
            self.relay.send_backlog(peer)
            child.resize(size)
        elif self._has_terminal and not self._it.stopping.is_set():
            self._start_in_terminal(size)

    def _start_in_terminal(self, size: tuple[int, int]) -> None:
        """Only now, so that the agent has the right size and its first queries get answers."""
        it = self._it
        try:
            it.start_agent(lambda env: self.relay.start(self.argv, env, size))
        except StepwatchError:
            self.stop()
            raise
        if isinstance(it.child, TerminalChild) and it.agent.is_interactive(self.argv):
            it.control.type_message = self._typist(it.child)

    def _typist(self, child: TerminalChild) -> Callable[[str], bool]:
        def type_message(text: str) -> bool:
            it = self._it
            activity = it.agent.activity(it.lookout.session) if it.lookout.session else None
            if it.gate.closed or (activity and activity.state == ev.State.WAITING):
                return False  # Enter would answer a dialog.
            child.submit(text)
            return True

        return type_message

    async def collect(self, limits: Limits) -> Collected:
        space = self._space
        await asyncio.to_thread(space.tree.remember)
        try:
            arguments = space.project, space.objects, limits, space.recorder.journal.path
            return await asyncio.to_thread(collect, *arguments)
        finally:
            space.tree.start_afresh()
