"""Joins the parts of a supervised run, and lets one thing happen at a time."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from stepwatch import processes
from stepwatch.agents.agent import Agent, HookedAgent
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author
from stepwatch.model.findings import SIGN_OFF, UNPROTECTED, Finding, Level
from stepwatch.model.states import Mode, State, Status
from stepwatch.model.text import listed, path_text
from stepwatch.model.words import NO_HOOKS, PAUSED_BY_USER
from stepwatch.rules.stages import is_unfinished
from stepwatch.runs.check_scheduler import CheckScheduler
from stepwatch.runs.orders import Orders
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.runs.rollbacks.preview import not_covered
from stepwatch.runs.run_basis import carry_over
from stepwatch.runs.workspace import Workspace
from stepwatch.shell import runs_checks
from stepwatch.store.trees import Gap
from stepwatch.supervisor.alarm_watch import LateBreakpoints
from stepwatch.supervisor.checkpointer import Steps
from stepwatch.supervisor.gates import Porter
from stepwatch.supervisor.hold.answers import Control
from stepwatch.supervisor.hold.limits import Warden
from stepwatch.supervisor.hold.retries import Retries
from stepwatch.supervisor.hold.stages import Stages
from stepwatch.supervisor.hold.state import Barrier
from stepwatch.supervisor.hold.umpire import Umpire
from stepwatch.supervisor.hookless import Onlooker
from stepwatch.supervisor.pause_file import PauseFile
from stepwatch.supervisor.process.agent_process import AgentProcess
from stepwatch.supervisor.process.brake import Brake
from stepwatch.supervisor.process.launcher import Launcher
from stepwatch.supervisor.protection import Protection
from stepwatch.supervisor.session.merge import Feed
from stepwatch.supervisor.session.tail import Lookout
from stepwatch.supervisor.user_commands import Helm
from stepwatch.verify.baseline.foreign import branch_tips

_NO_HOOKS = "no hooks reach stepwatch, so it cannot hold this agent"
_RESTART = "the hooks are installed, and the agent loads them when you start it again"


class Supervisor:
    def __init__(self, orders: Orders, agent: Agent, space: Workspace) -> None:
        self.orders, self.agent, self.space, self.run = orders, agent, space, space.run
        has_hooks = isinstance(agent, HookedAgent)
        self.barrier = Barrier(hooked=has_hooks, brakes=not has_hooks and orders.mode == Mode.RUN)
        self.barrier.together = isinstance(agent, HookedAgent) and agent.starts_together
        self.family = ProcessTree(agent, space.run.info.id, space.project.root)
        self.steps = Steps(space, self.barrier, self.family)
        self.verifier = CheckScheduler(space.project, space.record)
        self.verifier.on_done = self._checks_done
        self.warden = Warden(space, self.barrier, self.verifier)
        self._protection = Protection(space, self.warden.hold_next)
        late = LateBreakpoints(space.run, self.barrier, self.warden.hold_next)
        space.recorder.listeners.append(late.hear)
        self.porter = Porter(space, self._protection)
        umpire = Umpire(space, self.barrier, self.steps, self.warden, self.porter)
        umpire.is_headless = orders.headless
        self.control = Control(space, self.barrier, self.steps, umpire)
        self.helm = Helm(space, self.barrier, self.steps, self.control, umpire)
        if isinstance(agent, HookedAgent):
            self.control.may_act_unhooked = agent.may_act_unhooked
            self.control.outbox.limits = agent.text_limits
            self.steps.alarm = self.warden.hold
        self.feed = Feed(agent, space, self.barrier, self.steps, self.control)
        self.lookout = Lookout(agent, space, self.feed, self.family, self.turn)
        self.stages = Stages(space, self.verifier, self.warden)
        self.stages.remind = self.control.outbox.remind
        self._retries = Retries(space, self.verifier)
        self.control.referee, self.control.is_signed_off = self._referee, self.stages.is_signed_off
        self.stages.has_user = not orders.headless
        self._releasing: asyncio.Task[None] | None = None
        self.stopping = asyncio.Event()
        self.launcher = Launcher(agent, self.family, self.stopping.set)
        self.onlooker = Onlooker(self)
        self.awaits_restart = False
        """A watched agent has to be started again, to load the hooks."""
        self._brake = Brake(self.barrier, self.family, self.steps)
        self.pause_file = PauseFile(space.project)
        self._lock = asyncio.Lock()
        self.started_at = 0.0
        """When the agent was last started."""
        self._offer: asyncio.TimerHandle | None = None

    def _referee(self) -> str | None:
        if self.warden.holds_for_protected():
            return None
        return (self.stages if is_unfinished(self.run) else self._retries).decide()

    @property
    def child(self) -> AgentProcess | None:
        return self.launcher.child

    @property
    def has_own_ui(self) -> bool:
        """In a pane of ours."""
        has_pane = self.orders.mode == Mode.RUN and not self.orders.headless
        return has_pane and self.agent.is_interactive(self.launcher.argv)

    async def begin(self) -> None:
        """Takes point 0, and for a watched agent, reads what it has done so far."""
        if self.orders.mode == Mode.WATCH:
            self.lookout.follow(Path(os.fsdecode(self.orders.session)))
            await self.space.look()
            await self.lookout.read_history()
            self.judge_hooks()
            if self.barrier.hooked and self.pause_file.session == self.lookout.session:
                self.barrier.pause(PAUSED_BY_USER)
        elif session := self.agent.session_for(self.launcher.argv, self.space.project.root):
            self.lookout.follow(session)
        for file in self.launcher.records:
            self.space.tree.leave_out(file)
        self.warden.begin()
        async with self.turn():
            await self.space.save(Author.USER)
            await asyncio.to_thread(self.space.tree.remember)
            await self._carry_over()
            if self.orders.take_up:  # Its branches may hold the agent's own commits by now.
                return
            if tips := await asyncio.to_thread(branch_tips, self.space.project.root):
                self.space.record(ev.RefsNoted(time.time(), tips))
            self.steps.baseline()
            self.stages.find_place(is_forgotten=False)
        assert self.run.checkpoint
        if self.barrier.brakes:
            self.space.record(ev.Noticed(time.time(), NO_HOOKS))
            if self.run.ledger.contract.gates:
                message = f"the contract's gates do not apply: {self.agent.title} has no hooks"
                self.warden.note(Finding(UNPROTECTED, Level.WARN, None, message))
        gaps = not_covered(self.space, self.run.checkpoint)
        for doubt in self._protection.doubts(self.run.checkpoint, gaps):
            self.warden.note(doubt)
        for gap in (Gap.TOO_LARGE, Gap.UNREADABLE):
            if paths := [path_text(path) for path in gaps if gaps[path] == gap]:
                text = f"not covered, {gap.reason}: {listed(paths, 5)}"
                self.space.record(ev.Noticed(time.time(), text))

    async def _carry_over(self) -> None:
        take_up = self.orders.take_up
        if take_up and Path(os.fsdecode(take_up.journal)) == self.space.recorder.journal.path:
            return  # No other run has come between.
        with suppress(StepwatchError, OSError):  # Such as a newer version's journal.
            if carried := await asyncio.to_thread(carry_over, self.space):
                self.space.record(ev.ChangesCarried(time.time(), carried))

    def judge_hooks(self) -> None:
        """Whether a watched agent has loaded the hooks that are installed."""
        agent, process = self.agent, self.family.agent
        file = agent.hooks_file(self.space.project) if isinstance(agent, HookedAgent) else None
        self.awaits_restart = False
        if file and process and isinstance(agent, HookedAgent) and not agent.reloads_hooks:
            with suppress(OSError, psutil.Error):
                started = time.time() - processes.age(process)
                self.awaits_restart = started < file.stat().st_mtime and not self.feed.hooked_at
        self.barrier.hooked = bool(file) and not self.awaits_restart
        self.feed.expect_hooks()

    def start_agent(self, *, prompted: bool = False) -> None:
        self.feed.start_afresh()
        self.launcher.start()
        waits = (
            isinstance(self.agent, HookedAgent)
            and not self.agent.hooks_at_start
            and self.has_own_ui
        )
        self.barrier.in_turn = prompted or not (waits or self.control.restart)
        self.control.is_prompted, self.started_at = prompted, time.time()
        self.warden.begin()
        self.steps.by_bursts = self.barrier.brakes and not self.lookout.session
        self._publish()

    async def end_agent(self) -> None:
        """For another to take its place. The caller has the turn."""
        await self.launcher.kill()
        self.control.forget_agent()
        await self.steps.end_all()
        self.feed.start_afresh()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """One thing happens at a time, and then everyone learns the state that it led to."""
        async with self._lock:
            try:
                yield
            finally:
                if self.run.checkpoint and not self.run.ended:
                    await self._look()
                await self._brake.follow_barrier()
                self._publish()
                self._stop_if_held()

    async def _look(self) -> None:
        barrier = self.barrier
        if barrier.question and barrier.question not in barrier.parked:
            self.control.drop_void_question()
            await self.control.release()
        if barrier.rule != SIGN_OFF and not barrier.closed:
            self.stages.reopen_unsigned()
        self.warden.look()

    def _stop_if_held(self) -> None:
        """A headless run has nobody to hand back. Only the clock cuts a running call short."""
        barrier = self.barrier
        if (
            self.orders.headless
            and barrier.rule
            and (not barrier.busy or barrier.rule == "max_minutes")
        ):
            self.stopping.set()
        if self.orders.headless and barrier.paused and not self.space.project.root.is_dir():
            barrier.pause(barrier.paused, "folder_gone")
            self.stopping.set()

    def _publish(self) -> None:
        if self.run.ended:
            return
        barrier = self.barrier
        barrier.arming = time.time() < self.feed.hooks_expected_from
        state, reason = barrier.state()
        self.control.outbox.briefing.held = barrier.paused is not None and not barrier.busy
        is_held = state == State.HELD and not barrier.stopped
        asked = (
            barrier.question.hook.call
            if barrier.question in barrier.parked and barrier.question
            else None
        )
        status = Status(
            state,
            reason
            or ("" if barrier.in_control else _RESTART if self.awaits_restart else _NO_HOOKS),
            barrier.paused is not None,
            barrier.pending,
            self.steps.name_processes(self.family.commands()) if is_held else (),
            barrier.in_control,
            self.verifier.stopped,
            barrier.brakes,
            self.awaits_restart,
            barrier.rule,
            asked.id if asked else "",
        )
        if self.orders.mode == Mode.WATCH and not barrier.closed:
            self.pause_file.set(self.lookout.session if status.paused else None)
        if status != self.run.status:
            self.space.record(ev.StatusChanged(time.time(), status))
        self._offer_checks()

    def _checks_done(self) -> None:
        async def release() -> None:
            async with self.turn():
                await self.control.release()

        if self.barrier.judging:
            self._releasing = asyncio.create_task(release())
        self._offer_checks()

    def _offer_checks(self) -> None:
        """A moment later, so that starting a check never stands between a hook and its answer."""

        def offer() -> None:
            self._offer = None
            commands = (call.command for call in self.barrier.busy if call.command)
            if not self.barrier.closed and not any(map(runs_checks, commands)):
                self.verifier.offer(
                    self.run, turn_over=bool(self.run.turns) and not self.barrier.in_turn
                )

        if self._offer is None and self.run.ledger.contract.runs_unasked:
            self._offer = asyncio.get_running_loop().call_later(0.05, offer)
