"""The life of a supervised run: its start, its agent, its hooks and its end."""

import asyncio
import dataclasses
import os
import signal
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from stepwatch import processes
from stepwatch.agents.agent import Agent, Answer, Hook, Moment
from stepwatch.agents.hook_command import RUN_VARIABLE, hold_limit
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author
from stepwatch.model.points import now_point
from stepwatch.model.text import clip, listed, path_text
from stepwatch.readers.shell import runs_checks
from stepwatch.store.trees import Gap
from stepwatch.supervisor import wire
from stepwatch.supervisor.child import PlainChild, TerminalChild
from stepwatch.supervisor.control import Control
from stepwatch.supervisor.family import Family
from stepwatch.supervisor.feed import Feed
from stepwatch.supervisor.gate import Gate, Ticket
from stepwatch.supervisor.lookout import Lookout
from stepwatch.supervisor.orders import Orders
from stepwatch.supervisor.preview import not_covered
from stepwatch.supervisor.retries import Retries
from stepwatch.supervisor.server import Peer
from stepwatch.supervisor.steps import Steps
from stepwatch.supervisor.verifier import Verifier
from stepwatch.supervisor.workspace import Workspace
from stepwatch.verify.baseline.foreign import branch_tips

_NO_HOOKS = "no hooks reach stepwatch, so it cannot hold this agent"
_QUIET_START = 5.0
"""An agent that has started no session by now is asking something first, such as for trust."""


class Supervisor:
    def __init__(self, orders: Orders, agent: Agent, space: Workspace) -> None:
        self.orders, self.agent, self.space, self.run = orders, agent, space, space.run
        self.gate = Gate()
        self.family = Family(agent, space.run.info.id, space.project.root)
        self.steps = Steps(space, self.gate, self.family)
        self.control = Control(space, self.gate, self.steps)
        self.feed = Feed(space, self.gate, self.steps, self.control)
        self.lookout = Lookout(agent, space, self.feed, self.family, self.turn)
        self.verifier = Verifier(space.project, space.record)
        self.verifier.on_done = self._checks_done
        self.control.referee = Retries(space, self.verifier).decide
        self._releasing: asyncio.Task[None] | None = None
        self.child: PlainChild | TerminalChild | None = None
        self.stopping = asyncio.Event()
        self._lock = asyncio.Lock()
        self._started_at = 0.0
        self._offer: asyncio.TimerHandle | None = None

    async def begin(self) -> None:
        """Takes point 0, and for a watched agent, reads what it has done so far."""
        if self.orders.mode == ev.Mode.WATCH:
            self.gate.in_control = self.agent.has_hooks(self.space.project)
            self.feed.expect_hooks()
            self.lookout.follow(Path(os.fsdecode(self.orders.session)))
            await self.space.look()
            await self.lookout.read_history()
        async with self.turn():
            await self.space.save(Author.USER)
            await asyncio.to_thread(self.space.tree.remember)
            if tips := await asyncio.to_thread(branch_tips, self.space.project.root):
                self.space.record(ev.RefsNoted(time.time(), tips))
            self.steps.baseline()
        assert self.run.checkpoint
        if (profile := self.run.ledger.contract.profile) not in ("", "guarded"):
            text = f'the profile "{profile}" has no effect: no profile holds the agent'
            self.space.record(ev.Noticed(time.time(), text))
        gaps = not_covered(self.space, self.run.checkpoint)
        for gap in (Gap.TOO_LARGE, Gap.UNREADABLE):
            if paths := [path_text(path) for path in gaps if gaps[path] == gap]:
                text = f"not covered, {gap.reason}: {listed(paths, 5)}"
                self.space.record(ev.Noticed(time.time(), text))

    def start_agent(self, start: Callable[[dict[str, str]], PlainChild | TerminalChild]) -> None:
        own = self.agent.variables(self.orders.wishes.retries)
        self.child = child = start({**os.environ, **own, RUN_VARIABLE: self.run.info.id})
        self.family.adopt(child.pid)
        self.gate.in_turn, self._started_at = True, time.time()
        child.exit_code.add_done_callback(lambda _: self.stopping.set())
        self._publish()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """One thing happens at a time, and then everyone learns the state that it led to."""
        async with self._lock:
            try:
                yield
            finally:
                self._publish()

    def _publish(self) -> None:
        if self.run.ended:
            return
        gate = self.gate
        gate.arming = time.time() < self.feed.hooks_expected_from
        state, reason = gate.state()
        self.control.briefing.held = gate.paused is not None and not gate.busy
        status = ev.Status(
            state,
            reason or ("" if gate.in_control else _NO_HOOKS),
            gate.paused is not None,
            gate.pending,
            self.steps.name_processes(self.family.commands()) if state == ev.State.HELD else (),
            gate.in_control,
            self.verifier.stopped,
        )
        if status != self.run.status:
            self.space.record(ev.StatusChanged(time.time(), status))
        self._offer_checks()

    def _checks_done(self) -> None:
        async def release() -> None:
            async with self.turn():
                await self.control.release()

        if self.gate.judging:
            self._releasing = asyncio.create_task(release())
        self._offer_checks()

    def _offer_checks(self) -> None:
        """A moment later, so that starting a check never stands between a hook and its answer."""

        def offer() -> None:
            self._offer = None
            commands = (call.command for call in self.gate.busy if call.command)
            if not self.gate.closed and not any(map(runs_checks, commands)):
                self.verifier.offer(
                    self.run, turn_over=bool(self.run.turns) and not self.gate.in_turn
                )

        if self._offer is None and self.run.ledger.contract.runs_unasked:
            self._offer = asyncio.get_running_loop().call_later(0.05, offer)

    async def on_hook(self, peer: Peer, payload: bytes) -> None:
        mode, _, payload = payload.partition(b"\n")
        if not payload:  # The agent died as it started the hook.
            return
        hook = self.agent.parse(payload, str(self.space.project.root))
        if not self._is_ours(peer, hook, installed=mode == b"installed"):
            peer.send(wire.REPLY)
            return
        ticket = Ticket(self._with_worktree(hook))
        if self.gate.paused:
            peer.send(wire.PARKED)
        async with self.turn():
            self._greet(hook)
            await self.control.arrive(ticket)
        if not ticket.answer.done():
            peer.send(wire.PARKED)
            hung_up = asyncio.ensure_future(peer.reader.read(1))
            hung_up.add_done_callback(lambda _: ticket.answer.cancel())
            if not (await asyncio.wait([ticket.answer], timeout=hold_limit()))[0]:
                async with self.turn():
                    self.control.expire(ticket)
            hung_up.cancel()
        if ticket.answer.cancelled():  # The user pressed Escape.
            async with self.turn():
                await self.control.release()
        else:
            peer.send(wire.REPLY, self.agent.render(hook, ticket.answer.result()))

    def _with_worktree(self, hook: Hook) -> Hook:
        if hook.call is None:
            return hook
        place = hook.call.paths[0] if hook.call.paths else hook.cwd
        place = os.path.relpath(self.space.project.root / place, self.space.project.root)
        for tree in self.space.tree.worktrees():
            if f"{place}/".startswith(f"{tree}/") or tree in (hook.call.command or ""):
                return dataclasses.replace(hook, call=replace(hook.call, worktree=clip(tree)))
        return hook

    def _is_ours(self, peer: Peer, hook: Hook, *, installed: bool) -> bool:
        """Installed hooks fire for every session in the project, and only one is watched."""
        if self.orders.mode == ev.Mode.RUN or not installed:
            return self.orders.mode == ev.Mode.RUN and not installed
        session = self.lookout.session
        if session and hook.session and hook.session.name == session.name:
            return True
        return hook.moment == Moment.SESSION_START and self.family.is_agents_child(peer.pid)

    def _greet(self, hook: Hook) -> None:
        if not self.feed.hooked_at and self.child:
            self.gate.asking = None
            self.gate.in_turn = not isinstance(self.child, TerminalChild)
        self.feed.hooked_at, self.feed.hooks_expected_from = time.time(), 0.0
        if hook.session and (hook.moment == Moment.SESSION_START or not self.lookout.session):
            self.lookout.follow(hook.session)

    async def tick(self) -> None:
        """Once a second: sees the user's own edits, and an agent that has gone quiet or away."""
        async with self.turn():
            gate, agent = self.gate, self.family.agent
            if self.space.tree.has_changed and gate.is_users_turn and gate.in_control:
                await self.steps.try_save()
            silent = isinstance(self.child, TerminalChild) and not self.feed.hooked_at
            if silent and time.time() - self._started_at > _QUIET_START:
                gate.asking = "has not started its session: it may be asking you something"
            if not self.child and agent and not processes.is_alive(agent):
                self.stopping.set()

    async def end(self, *, asked: bool, halt: bool) -> None:
        """`asked`: the user ended it. `halt`: a watched agent is told to stop, and not set free."""
        gate, child = self.gate, self.child
        async with self.turn():
            gate.closed = True
            for ticket in gate.parked if not halt else ():
                if not ticket.answer.done():
                    ticket.answer.set_result(Answer())
            await self.control.release()
        if asked:
            self.verifier.cancel()
        if child and asked:
            # The agent first: it would take the end of a hook for leave to go on.
            others = self.family.everyone()
            await asyncio.to_thread(processes.end, filter(None, [self.family.agent]), 5.0)
            await asyncio.to_thread(processes.end, {*others, *self.family.everyone()}, 5.0)
        code = await child.exit_code if child else 0
        if isinstance(child, TerminalChild):
            child.drain()
        await self.lookout.look(final=True)
        async with self.turn():
            await self.steps.end_all()
            await self.steps.try_save(thorough=True)
            self.control.turn_over()
            gate.open()
        if not asked:
            await self._last_verdict()
        await self.verifier.wait()
        reason = "stopped by you" if asked else _exit_reason(code)
        self.space.record(ev.RunEnded(time.time(), reason, failed=asked or code != 0))

    async def _last_verdict(self) -> None:
        point, tried = now_point(self.run), set[str]()
        if point and (self.orders.headless or self.run.ledger.contract.runs_unasked):
            while not self.verifier.settle(self.run, point.checkpoint, point.label, tried):
                await self.verifier.wait()


def _exit_reason(code: int) -> str:
    if code < 0:
        return f"the agent was ended by {signal.Signals(-code).name}"
    return f"the agent exited with code {code}" if code else "the agent has exited"
