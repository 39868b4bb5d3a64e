"""Begins a run: its first checkpoint, what earlier runs left unreviewed, and its agent."""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path

from stepwatch.agents.agent import Agent
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author
from stepwatch.model.findings import UNPROTECTED, Finding, Level
from stepwatch.model.states import Mode
from stepwatch.model.text import listed, path_text
from stepwatch.model.words import NO_HOOKS
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.orders import Orders
from stepwatch.runs.rollbacks.preview import not_covered
from stepwatch.runs.run_baseline import carry_over
from stepwatch.store.trees import Gap
from stepwatch.supervisor.agent_runner import AgentRunner
from stepwatch.supervisor.alarm_watch import AlarmWatch
from stepwatch.supervisor.coordinator import Coordinator
from stepwatch.supervisor.hold.events import (
    PauseAsked,
    PointReached,
    SupervisionBegan,
    WarningFound,
)
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.installed_hooks import InstalledHooks
from stepwatch.supervisor.open_steps import OpenSteps
from stepwatch.supervisor.process.launcher import AgentLauncher
from stepwatch.supervisor.protection import Protection
from stepwatch.supervisor.rewind import Rewinder
from stepwatch.supervisor.session.tail import SessionTail
from stepwatch.supervisor.status import PauseFile
from stepwatch.supervisor.user_commands import UserCommands
from stepwatch.verify.baseline.git_history import branch_tips


class Beginning:
    def __init__(
        self,
        orders: Orders,
        agent: Agent,
        open_run: OpenRun,
        coordinator: Coordinator,
        hold: Hold,
        open_steps: OpenSteps,
        alarm_watch: AlarmWatch,
        protection: Protection,
        tail: SessionTail,
        installed_hooks: InstalledHooks,
        pause_file: PauseFile,
        launcher: AgentLauncher,
        runner: AgentRunner,
        rewinder: Rewinder,
        commands: UserCommands,
    ) -> None:
        self._orders = orders
        self._agent = agent
        self._open_run = open_run
        self._coordinator = coordinator
        self._hold = hold
        self._open_steps = open_steps
        self._alarm_watch = alarm_watch
        self._protection = protection
        self._tail = tail
        self._installed_hooks = installed_hooks
        self._pause_file = pause_file
        self._launcher = launcher
        self._runner = runner
        self._rewinder = rewinder
        self._commands = commands
        self.has_started_agent = False

    async def prepare(self) -> None:
        """Does all that comes before the socket opens and the agent starts."""
        take_up = self._orders.take_up
        if self._orders.mode == Mode.WATCH:
            await self._catch_up_with_watched_agent()
        else:
            await self._prepare_launch()
        self._alarm_watch.skip_earlier_alarms()
        self._hold.send(SupervisionBegan())
        async with self._coordinator.lock():
            await self._open_run.save(Author.USER)
            await asyncio.to_thread(self._open_run.tree.remember)
            await self._carry_over()
            if take_up is None:  # A run that is taken up may have made commits of its own.
                await self._note_branches()
                self._open_steps.count_from_now()
                self._hold.send(PointReached())
        if take_up:
            await self._rewinder.take_up(take_up)
        else:
            self._warn_of_missing_hooks()
            self._warn_of_unsaved_paths()

    async def start_agent(self) -> None:
        """Starts the agent: anew, or with the hand-back that takes up an ended run."""
        self.has_started_agent = True
        async with self._coordinator.lock():
            if self._orders.take_up:
                await self._commands.resume(self._orders.take_up.then)
                await self._runner.show_rewound_conversation()
            else:
                self._runner.start()

    async def _catch_up_with_watched_agent(self) -> None:
        """Reads what it has done so far, and takes over a pause that an earlier watch has left."""
        self._tail.follow(Path(os.fsdecode(self._orders.session)))
        await self._open_run.look()  # The slow first scan, so that the history is fresh after it.
        await self._tail.read_history()
        self._installed_hooks.look_up()
        state = self._hold.state
        if state.hooks_work and self._pause_file.session == state.session:
            self._hold.send(PauseAsked())

    async def _prepare_launch(self) -> None:
        argv = self._launcher.argv
        if self._orders.take_up is None:
            await self._launcher.prepare(argv)
        session = self._agent.session_for(argv, self._open_run.project.root)
        if session:
            self._tail.follow(session)
        for file in self._launcher.records:
            self._open_run.tree.leave_out(file)

    async def _carry_over(self) -> None:
        """Records the changes to tests that earlier runs left unreviewed."""
        take_up = self._orders.take_up
        if take_up and Path(os.fsdecode(take_up.journal)) == self._open_run.recorder.journal.path:
            return  # No other run has come between.
        with suppress(StepwatchError, OSError):  # Such as a newer version's journal.
            carried = await asyncio.to_thread(carry_over, self._open_run)
            if carried:
                self._open_run.record(ev.ChangesCarried(time.time(), carried))

    async def _note_branches(self) -> None:
        tips = await asyncio.to_thread(branch_tips, self._open_run.project.root)
        if tips:
            self._open_run.record(ev.RefsNoted(time.time(), tips))

    def _warn_of_missing_hooks(self) -> None:
        if not self._hold.state.traits.stops_processes:
            return
        self._open_run.record(ev.Noticed(time.time(), NO_HOOKS))
        if self._open_run.run.contract.gates:
            message = f"the contract's gates do not apply: {self._agent.title} has no hooks"
            self._hold.send(WarningFound(Finding(UNPROTECTED, Level.WARN, None, message)))

    def _warn_of_unsaved_paths(self) -> None:
        start = self._open_run.run.checkpoint
        assert start
        gaps = not_covered(self._open_run, start)
        for finding in self._protection.warnings(start, gaps):
            self._hold.send(WarningFound(finding))
        for gap in (Gap.TOO_LARGE, Gap.UNREADABLE):
            paths = [path_text(path) for path in gaps if gaps[path] == gap]
            if paths:
                text = f"not covered, {gap.reason}: {listed(paths, 5)}"
                self._open_run.record(ev.Noticed(time.time(), text))
