"""Takes in a hook: tells whose it is, and keeps it waiting until it has an answer."""

import asyncio
import dataclasses
import os
import time

from msgspec.structs import replace

from stepwatch.agents.agent import HookedAgent
from stepwatch.agents.hook_command import hold_limit
from stepwatch.agents.hooks import Hook, Moment
from stepwatch.model.calls import MAIN
from stepwatch.model.states import Mode
from stepwatch.model.text import clip
from stepwatch.runs import wire
from stepwatch.supervisor.hold.state import Ticket
from stepwatch.supervisor.server import Peer
from stepwatch.supervisor.supervisor import Supervisor

_MOVING_ON = (Moment.BEFORE_CALL, Moment.BEFORE_REQUEST, Moment.TURN_END)


async def take_hook(it: Supervisor, peer: Peer, payload: bytes) -> None:
    agent, life = it.agent, it.launcher.life
    mode, _, payload = payload.partition(b"\n")
    if not payload:  # The agent died as it started the hook.
        return
    is_installed = mode == b"installed"
    if not isinstance(agent, HookedAgent) or is_installed != (it.orders.mode == Mode.WATCH):
        peer.send(wire.REPLY)
        return
    hook = agent.parse(payload, str(it.space.project.root))
    if not _is_ours(it, peer, hook):
        peer.send(wire.REPLY)
        return
    ticket = Ticket(_with_worktree(it, hook))
    if it.barrier.paused:
        peer.send(wire.PARKED)
    if call := ticket.hook.call:
        ticket.ruling = await it.porter.rule_on(hook, call)
    if it.barrier.busy and not agent.reports_every_end and hook.moment in _MOVING_ON:
        await it.lookout.look()
    async with it.turn():
        if life != it.launcher.life:
            return
        _greet(it, peer, hook)
        await it.control.arrive(ticket)
    if not ticket.answer.done():
        await _park(it, peer, ticket)
    if ticket.answer.cancelled():  # The user pressed Escape.
        async with it.turn():
            await it.control.release()
    else:
        peer.send(wire.REPLY, agent.render(hook, ticket.answer.result()))


async def _park(it: Supervisor, peer: Peer, ticket: Ticket) -> None:
    peer.send(wire.PARKED)
    hung_up = asyncio.ensure_future(peer.reader.read(1))
    hung_up.add_done_callback(lambda _: ticket.answer.cancel())
    if not (await asyncio.wait([ticket.answer], timeout=hold_limit()))[0]:
        async with it.turn():
            it.control.expire(ticket)
    hung_up.cancel()


def _is_ours(it: Supervisor, peer: Peer, hook: Hook) -> bool:
    """Installed hooks fire for every session in the project, and only one is watched."""
    session = it.lookout.session
    if session and hook.session and hook.session.name == session.name:
        return True
    if it.family.is_nested(peer.pid):
        return False
    return it.orders.mode == Mode.RUN or not it.family.lives or it.family.includes(peer.pid)


def _greet(it: Supervisor, peer: Peer, hook: Hook) -> None:
    is_first = not it.feed.hooked_at
    if is_first and it.child:
        it.barrier.asking, it.steps.by_bursts = None, False
        it.barrier.in_turn = not it.has_own_ui or it.control.is_prompted
    if not it.child and not it.family.lives:
        it.family.adopt_above(peer.pid)
        is_first = True
    it.feed.hooked_at, it.feed.hooks_expected_from = time.time(), 0.0
    it.awaits_restart = False
    opens = hook.moment in (Moment.SESSION_START, Moment.PROMPT) and hook.agent == MAIN
    if hook.session and (opens or is_first or not it.lookout.session):
        it.lookout.follow(hook.session)


def _with_worktree(it: Supervisor, hook: Hook) -> Hook:
    if hook.call is None:
        return hook
    root = it.space.project.root
    place = os.path.relpath(root / (hook.call.paths[0] if hook.call.paths else hook.cwd), root)
    inside = (
        tree
        for tree in it.space.tree.worktrees()
        if f"{place}/".startswith(f"{tree}/") or tree in (hook.call.command or "")
    )
    if tree := next(inside, None) or it.space.tree.worktree_beyond(root / place):
        return dataclasses.replace(hook, call=replace(hook.call, worktree=clip(tree)))
    return hook
