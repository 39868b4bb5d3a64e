"""What a live supervisor does for each request of its clients."""

import asyncio
import time

from msgspec.structs import replace

from stepwatch.agents.registry import hooked_agent_named
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Point
from stepwatch.model.states import Mode, State
from stepwatch.model.words import PAUSED_BY_USER, PAUSED_FOR_ROLLBACK
from stepwatch.runs import desk, wire
from stepwatch.runs import requests as rq
from stepwatch.runs.documents import status_document
from stepwatch.runs.gc import Collected, collect
from stepwatch.store.journal import encode_event
from stepwatch.store.settings import Limits
from stepwatch.supervisor import rewind as rewinder
from stepwatch.supervisor.hooks import take_hook
from stepwatch.supervisor.live_rollback import retry_from, roll_back
from stepwatch.supervisor.process.agent_process import TerminalProcess
from stepwatch.supervisor.process.launcher import Spawn
from stepwatch.supervisor.process.relay import Relay
from stepwatch.supervisor.server import Peer, Server
from stepwatch.supervisor.supervisor import Supervisor


class Service:
    def __init__(self, supervisor: Supervisor) -> None:
        self._it, self._space, self._run = supervisor, supervisor.space, supervisor.run
        self.server: Server = Server(self._space.project, self)
        self.relay = Relay(self.server.peers)
        self.asked_to_stop = self.halt = self.had_ui = False
        self.ended = asyncio.Event()
        self._space.recorder.listeners.append(self._broadcast)
        supervisor.stages.roll_back = self._roll_back_stage

    def _roll_back_stage(self, point: Point, text: str) -> None:
        self._it.barrier.pause(PAUSED_FOR_ROLLBACK)
        self.server.spawn(lambda: retry_from(self._it, point, text))

    def stop(self, *, halt: bool = True) -> None:
        self._it.verifier.cancel()
        self._it.verifier.stopped = True
        if not self._it.stopping.is_set():
            self.asked_to_stop, self.halt = True, halt
            self._it.stopping.set()

    async def on_hook(self, peer: Peer, payload: bytes) -> None:
        await take_hook(self._it, peer, payload)

    def on_terminal(self, kind: bytes, payload: bytes) -> None:
        if kind == wire.INPUT and not self._it.barrier.asking:
            self._it.control.draft.hear(payload)
        if kind == wire.INPUT and b"\r" in payload:
            self._it.onlooker.was_prompted = True
        self.relay.receive(kind, payload)

    def _broadcast(self, _event: ev.Event, line: bytes) -> None:
        for peer in self.server.peers:
            if peer.follows:
                peer.send(wire.EVENT, line)

    async def on_gone(self, peer: Peer) -> None:
        """Nobody is watching any more, so the agent is held."""
        it = self._it
        if it.orders.headless or it.barrier.closed or any(p.is_ui for p in self.server.peers):
            return
        async with it.turn():
            if not it.barrier.in_control and it.orders.mode == Mode.WATCH:
                self.stop(halt=False)
            elif it.barrier.in_control:
                it.barrier.pause(f"paused when {'you left the UI' if peer.left else 'the UI died'}")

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
                await self._attach(peer, request.size)
                return ""
            case rq.Leave():
                peer.left = True
                return ""
            case rq.Stop():
                self.stop(halt=not request.release or it.orders.mode == Mode.RUN)
                await self.ended.wait()
                return "stopped"
            case rq.RollBack():
                return await roll_back(it, request, lambda: peer in self.server.peers)
        async with it.turn():
            if self._run.ended:
                raise StepwatchError("the run has just ended", "try again")
            return await self._serve(request)

    async def _serve(self, request: rq.Request) -> object:
        it, space = self._it, self._space
        match request:
            case rq.Pause():
                it.helm.pause(PAUSED_FOR_ROLLBACK if request.for_rollback else PAUSED_BY_USER)
            case rq.StepOnce():
                await it.helm.step(request.call)
            case rq.Resume():
                return await it.helm.resume(request)
            case rq.Deny():
                await it.helm.deny(request.call, request.reason)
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
                return await it.helm.send_evidence()
            case rq.SwitchChecks():
                it.verifier.stopped = not request.on
                if not request.on:
                    it.verifier.cancel()
            case rq.SetLimits():
                kept = self._run.ledger.contract
                wishes = replace(kept.wishes, bounds=request.bounds)
                changed = replace(kept, bounds=request.bounds, breakpoints=request.breakpoints)
                space.record(ev.ContractSet(time.time(), replace(changed, wishes=wishes)))
                await it.control.release()
            case rq.Tag():
                desk.tag(space.recorder, request)
            case rq.SetContract():
                desk.set_contract(space.project, space.recorder, request.contract)
                it.verifier.cancel_outdated(self._run.checkpoint, self._run)
                await it.control.release()
            case rq.SwitchHooks():
                return await self._switch_hooks(request)
        return ""

    async def _switch_hooks(self, request: rq.SwitchHooks) -> str:
        it = self._it
        agent = hooked_agent_named(request.agent or it.agent.name)
        switch = agent.install_hooks if request.on else agent.remove_hooks
        file = await asyncio.to_thread(switch, self._space.project)
        if it.orders.mode == Mode.WATCH and agent.name == it.agent.name:
            it.judge_hooks()
            if not request.on:
                it.barrier.open()
                await it.control.release()
        return str(file or "")

    @property
    def _has_terminal(self) -> bool:
        return self._it.orders.mode == Mode.RUN and not self._it.orders.headless

    def _follow(self, peer: Peer) -> rq.Following:
        journal, peer.follows = self._space.recorder.journal, True
        for line in journal.unwritten.splitlines():
            peer.send(wire.EVENT, bytes(line))
        for running in self._run.ledger.running.values():
            for name in running.output.keys() - running.results.keys():
                so_far = ev.CheckPrinted(0, running.id, name, running.output[name])
                peer.send(wire.EVENT, encode_event(so_far))
        owned = not self._it.orders.headless
        is_new = self._has_terminal and not self._it.launcher.spawn
        return rq.Following(self._run.info.id, journal.size, self._has_terminal, owned, is_new)

    async def _attach(self, peer: Peer, size: tuple[int, int]) -> None:
        it = self._it
        peer.is_ui = self.had_ui = True
        if child := self.relay.child:
            self.relay.send_backlog(peer)
            child.resize(size)
        elif self._has_terminal and not it.stopping.is_set() and not it.launcher.spawn:
            # Only now, so that the agent has the right size and its first queries get answers.
            it.control.type_message = self._type if it.has_own_ui and it.barrier.hooked else None
            try:
                await self.start_agent(lambda start: self.relay.start(start, size))
            except StepwatchError:
                self.stop()
                raise

    async def start_agent(self, spawn: Spawn) -> None:
        it = self._it
        it.launcher.spawn = spawn
        async with it.turn():
            if it.orders.take_up:
                await it.helm.resume(it.orders.take_up.then)
                await rewinder.wait_in_pane(it)
            else:
                it.start_agent()

    def _type(self, text: str) -> bool:
        it = self._it
        activity = it.agent.activity(it.lookout.session) if it.lookout.session else None
        is_asking = it.barrier.asking or (activity and activity.state == State.WAITING)
        if it.barrier.closed or is_asking or not isinstance(it.child, TerminalProcess):
            return False  # Enter would answer a dialog.
        child, heard = it.child, it.feed.hooked_at

        def press_enter_again() -> None:
            """A busy agent may read the first with the paste, and take it for a line break."""
            is_unsent = it.feed.hooked_at == heard and not it.barrier.asking
            if is_unsent and not it.control.draft.may_exist:
                child.write(b"\r")

        child.submit(text)
        for seconds in (1.5, 3, 6):
            asyncio.get_running_loop().call_later(seconds, press_enter_again)
        return True

    async def collect(self, limits: Limits) -> Collected:
        space = self._space
        await asyncio.to_thread(space.tree.remember)
        try:
            arguments = space.project, space.objects, limits, space.recorder.journal.path
            return await asyncio.to_thread(collect, *arguments)
        finally:
            space.tree.start_afresh()
