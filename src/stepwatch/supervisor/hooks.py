"""Takes in a hook: tells whose it is, saves the files, and keeps it waiting for its answer."""

import asyncio
import dataclasses
import itertools
import os
import time
from contextlib import suppress

from msgspec.structs import replace

from stepwatch.agents.agent import Agent, HookedAgent
from stepwatch.agents.hook_command import hold_limit
from stepwatch.agents.hooks import Answer, Hook, Moment
from stepwatch.model.calls import MAIN
from stepwatch.model.policy import Ruling
from stepwatch.model.text import clip
from stepwatch.runs import wire
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.supervisor.coordinator import Coordinator
from stepwatch.supervisor.gates import Gates
from stepwatch.supervisor.hold.answers import MAY_WAIT, standing_answer
from stepwatch.supervisor.hold.events import HookAbandoned, HookExpired, HookHeard
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.hold.state import PendingHook
from stepwatch.supervisor.hook_reports import HookReports
from stepwatch.supervisor.peer import Peer
from stepwatch.supervisor.process.launcher import AgentLauncher
from stepwatch.supervisor.session.tail import SessionTail


class HookHandler:
    def __init__(
        self,
        agent: Agent,
        open_run: OpenRun,
        coordinator: Coordinator,
        hold: Hold,
        gates: Gates,
        reports: HookReports,
        tail: SessionTail,
        launcher: AgentLauncher,
        process_tree: ProcessTree,
    ) -> None:
        self._agent = agent
        self._open_run = open_run
        self._coordinator = coordinator
        self._hold = hold
        self._gates = gates
        self._reports = reports
        self._tail = tail
        self._launcher = launcher
        self._process_tree = process_tree
        self._ids = itertools.count(1)

    async def handle(self, peer: Peer, payload: bytes) -> None:
        """Replies to a hook's client. With no reply, the client refuses the call by itself."""
        mode, _, payload = payload.partition(b"\n")
        if not payload:  # The agent died as it started the hook.
            return
        agent = self._agent
        is_from_run = mode != b"installed"
        if not isinstance(agent, HookedAgent) or is_from_run != self._hold.state.traits.owns_agent:
            peer.send(wire.REPLY)
            return
        hook = agent.parse(payload, str(self._open_run.project.root))
        if not self._is_ours(peer, hook):
            peer.send(wire.REPLY)
            return
        id = next(self._ids)
        try:
            answer = await self._answer(id, agent, peer, hook)
        finally:
            if self._hold.state.pending_hook(id):  # Something has failed.
                self._hold.send(HookAbandoned(id))
        if answer:
            peer.send(wire.REPLY, agent.render(hook, answer))

    async def _answer(self, id: int, agent: HookedAgent, peer: Peer, hook: Hook) -> Answer | None:
        """Gives a hook's answer, or None if its process has gone."""
        generation = self._launcher.generation
        if self._hold.state.pause:
            peer.send(wire.PARKED)
        hook = self._with_worktree(hook)
        ruling = await self._gates.check_gates(hook)
        moves_on = hook.moment in MAY_WAIT
        if moves_on and self._hold.state.busy_calls and not agent.reports_every_end:
            await self._tail.read()
        async with self._coordinator.lock():
            if generation != self._launcher.generation:
                return None
            self._note_sender(peer, hook)
            if standing_answer(hook, self._open_run.run) is None:
                await self._reports.take(hook)
            answer = self._hold.ask(self._pending(id, agent, hook, ruling))
        if answer.done():
            return answer.result()
        return await self._wait(id, peer, answer)

    async def _wait(self, id: int, peer: Peer, answer: asyncio.Future[Answer]) -> Answer | None:
        """Waits for the answer, until the hook's process goes or its agent is about to give up."""
        peer.send(wire.PARKED)
        hung_up = asyncio.create_task(_wait_for_hang_up(peer))
        either: list[asyncio.Future[Answer] | asyncio.Task[None]] = [answer, hung_up]
        await asyncio.wait(either, timeout=hold_limit(), return_when=asyncio.FIRST_COMPLETED)
        has_gone = hung_up.done()
        hung_up.cancel()
        if answer.done():
            return answer.result()
        if has_gone:  # Not under the lock: whoever has that must not let the call start.
            self._hold.send(HookAbandoned(id))
        async with self._coordinator.lock():
            self._hold.send(HookExpired(id))
        return None if has_gone else answer.result()

    def _pending(
        self, id: int, agent: HookedAgent, hook: Hook, ruling: Ruling | None
    ) -> PendingHook:
        state = self._hold.state
        may_act_unhooked = False
        # Asking means a look at all processes, so it is done only if a hold may follow.
        if hook.moment == Moment.BEFORE_REQUEST and (state.pause or state.pending):
            may_act_unhooked = agent.may_act_unhooked(hook)
        breakpoints = self._gates.matching_breakpoints(hook)
        return PendingHook(id, hook, ruling, breakpoints, may_act_unhooked=may_act_unhooked)

    def _is_ours(self, peer: Peer, hook: Hook) -> bool:
        """Whether it is the supervised agent's. Installed hooks fire for every session here."""
        state = self._hold.state
        if state.session and hook.session and hook.session.name == state.session.name:
            return True
        if self._process_tree.is_nested(peer.pid):
            return False
        if state.traits.owns_agent or not self._process_tree.lives:
            return True
        return self._process_tree.includes(peer.pid)

    def _note_sender(self, peer: Peer, hook: Hook) -> None:
        """Learns from a hook that hooks work, and which process and session are the agent's."""
        state = self._hold.state
        is_first = not state.last_hook_at
        if self._launcher.process is None and not self._process_tree.lives:
            self._process_tree.adopt_above(peer.pid)
            is_first = True
        self._hold.send(HookHeard(at=time.time()))
        opens_session = hook.agent == MAIN and hook.moment in (Moment.SESSION_START, Moment.PROMPT)
        if hook.session and (opens_session or is_first or state.session is None):
            self._tail.follow(hook.session)

    def _with_worktree(self, hook: Hook) -> Hook:
        """Marks a hook's call with the other worktree that it works in, if it does."""
        call = hook.call
        if call is None:
            return hook
        root = self._open_run.project.root
        place = os.path.relpath(root / (call.paths[0] if call.paths else hook.cwd), root)
        worktree = self._worktree_of(place, call.command or "")
        if not worktree:
            return hook
        return dataclasses.replace(hook, call=replace(call, worktree=clip(worktree)))

    def _worktree_of(self, place: str, command: str) -> str | None:
        for worktree in self._open_run.tree.worktrees():
            if f"{place}/".startswith(f"{worktree}/") or worktree in command:
                return worktree
        return self._open_run.tree.worktree_beyond(self._open_run.project.root / place)


async def _wait_for_hang_up(peer: Peer) -> None:
    with suppress(ConnectionError):
        await peer.reader.read(1)
