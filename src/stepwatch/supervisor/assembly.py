"""Builds the parts of a supervisor. Each is given the parts that it uses, and only earlier ones."""

import os
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import partial

from stepwatch.agents.agent import Agent, HookedAgent, RunSetup
from stepwatch.model.states import Mode
from stepwatch.runs.check_scheduler import CheckScheduler
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.orders import Orders
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.supervisor.agent_runner import AgentRunner
from stepwatch.supervisor.alarm_watch import AlarmWatch
from stepwatch.supervisor.beginning import Beginning
from stepwatch.supervisor.briefing import Briefing
from stepwatch.supervisor.checkpointer import Checkpointer
from stepwatch.supervisor.coordinator import Coordinator
from stepwatch.supervisor.end_request import EndRequest
from stepwatch.supervisor.ending import Ending
from stepwatch.supervisor.gates import Gates
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.hold.state import RunTraits
from stepwatch.supervisor.hook_reports import HookReports
from stepwatch.supervisor.hookless import HooklessWatch
from stepwatch.supervisor.hooks import HookHandler
from stepwatch.supervisor.installed_hooks import InstalledHooks
from stepwatch.supervisor.live_rollback import LiveRollback
from stepwatch.supervisor.open_steps import OpenSteps
from stepwatch.supervisor.peer import Peer
from stepwatch.supervisor.process.agent_process import HeadlessProcess
from stepwatch.supervisor.process.draft import Draft
from stepwatch.supervisor.process.guard import Guard
from stepwatch.supervisor.process.launcher import AgentLauncher, Spawn
from stepwatch.supervisor.process.relay import TerminalRelay
from stepwatch.supervisor.process.stopper import ProcessStopper
from stepwatch.supervisor.protection import Protection
from stepwatch.supervisor.requests import RequestHandler
from stepwatch.supervisor.rewind import Rewinder
from stepwatch.supervisor.server import Server
from stepwatch.supervisor.session.merge import SessionMerger
from stepwatch.supervisor.session.pairs import PromptPairs
from stepwatch.supervisor.session.search import SessionSearch
from stepwatch.supervisor.session.tail import SessionTail
from stepwatch.supervisor.socket_file import SocketFile
from stepwatch.supervisor.status import PauseFile, StatusPublisher
from stepwatch.supervisor.ticker import Ticker
from stepwatch.supervisor.user_commands import UserCommands
from stepwatch.supervisor.viewers import Viewers

LOG_FILE = "supervisor.log"
"""In the project's state folder. It is written only when something fails."""


@dataclass(frozen=True)
class SupervisorParts:
    """The parts that `lifecycle.py` starts and stops. They keep the others alive."""

    beginning: Beginning
    server: Server
    chores: Sequence[Callable[[], Coroutine[None, None, None]]]
    """Each runs for as long as the run is live."""
    coordinator: Coordinator
    tail: SessionTail
    end_request: EndRequest
    ending: Ending


def traits_of_run(orders: Orders, agent: Agent, argv: Sequence[str]) -> RunTraits:
    owns_agent = orders.mode == Mode.RUN
    has_own_ui = owns_agent and not orders.headless and agent.is_interactive(argv)
    if not isinstance(agent, HookedAgent):
        return RunTraits(orders.headless, owns_agent, has_hooks=False, has_own_ui=has_own_ui)
    return RunTraits(
        orders.headless,
        owns_agent,
        has_hooks=True,
        has_own_ui=has_own_ui,
        is_silent_until_prompted=has_own_ui and not agent.hooks_at_start,
        starts_calls_together=agent.starts_together,
        text_limits=agent.text_limits,
    )


def assemble(
    orders: Orders,
    agent: Agent,
    open_run: OpenRun,
    socket_file: SocketFile,
    setup: RunSetup,
    guard: Guard | None,
    output: int,
) -> SupervisorParts:
    """Builds all parts of a supervisor. A headless agent prints to the descriptor `output`."""
    project = open_run.project
    recorder = open_run.recorder
    argv = [os.fsdecode(word) for word in orders.argv]
    traits = traits_of_run(orders, agent, argv)

    # The hold, and what follows from it after each change.
    open_steps = OpenSteps(recorder)
    hold = Hold(traits, recorder, open_steps)
    process_tree = ProcessTree(agent, open_run.run.info.id, project.root)
    checkpointer = Checkpointer(open_run, hold, open_steps, process_tree)
    scheduler = CheckScheduler(project, recorder.record)
    protection = Protection(open_run)
    alarm_watch = AlarmWatch(recorder, protection, has_late_steps=traits.stops_processes)
    pause_file = PauseFile(project)
    publisher = StatusPublisher(recorder, hold, open_steps, process_tree, scheduler, pause_file)
    stopper = ProcessStopper(hold, process_tree, checkpointer)
    end_request = EndRequest(scheduler)
    coordinator = Coordinator(
        open_run, hold, alarm_watch, scheduler, stopper, publisher, end_request
    )

    # The agent's session, and its process.
    prompts = PromptPairs()
    merger = SessionMerger(agent, recorder, hold, checkpointer, prompts)
    tail = SessionTail(agent, open_run, coordinator, hold, merger, process_tree)
    peers: set[Peer] = set()
    relay = TerminalRelay(peers)
    spawn: Spawn = relay.start
    if orders.headless:
        spawn = partial(HeadlessProcess, output=output)
    launcher = AgentLauncher(agent, argv, setup, process_tree, guard, spawn, end_request)
    draft = Draft()
    runner = AgentRunner(agent, launcher, hold, checkpointer, merger, alarm_watch, draft)
    search = SessionSearch(agent, process_tree, project.root, shares_path=orders.has_twins)
    hookless = HooklessWatch(
        agent, open_run, coordinator, hold, checkpointer, merger, tail, search, launcher, draft
    )

    # The agent's hooks.
    briefing = Briefing(open_run, hold)
    gates = Gates(open_run, protection)
    reports = HookReports(recorder, hold, open_steps, checkpointer, briefing, prompts, draft)
    hooks = HookHandler(
        agent, open_run, coordinator, hold, gates, reports, tail, launcher, process_tree
    )
    installed_hooks = InstalledHooks(agent, project, hold, process_tree)

    # What the user can do.
    commands = UserCommands(
        agent, open_run.run, hold, checkpointer, briefing, launcher, runner, draft
    )
    rewinder = Rewinder(
        agent, recorder, hold, checkpointer, briefing, tail, launcher, runner, draft
    )
    live_rollback = LiveRollback(
        open_run,
        coordinator,
        hold,
        open_steps,
        checkpointer,
        briefing,
        tail,
        process_tree,
        runner,
        rewinder,
        commands,
        end_request,
    )

    # The life of the run, and its socket.
    beginning = Beginning(
        orders,
        agent,
        open_run,
        coordinator,
        hold,
        open_steps,
        alarm_watch,
        protection,
        tail,
        installed_hooks,
        pause_file,
        launcher,
        runner,
        rewinder,
        commands,
    )
    ending = Ending(
        open_run,
        coordinator,
        hold,
        open_steps,
        checkpointer,
        briefing,
        scheduler,
        tail,
        hookless,
        pause_file,
        process_tree,
        launcher,
        runner,
        end_request,
    )
    viewers = Viewers(peers, recorder, coordinator, hold, relay, draft, beginning, end_request)
    requests = RequestHandler(
        open_run,
        coordinator,
        hold,
        gates,
        checkpointer,
        scheduler,
        commands,
        live_rollback,
        installed_hooks,
        viewers,
        process_tree,
        end_request,
    )
    server = Server(socket_file, peers, hooks, requests, viewers, project.state / LOG_FILE)
    ticker = Ticker(
        open_run,
        coordinator,
        hold,
        checkpointer,
        process_tree,
        runner,
        relay,
        viewers,
        server,
        end_request,
    )
    chores = [
        tail.keep_reading,
        hookless.keep_looking,
        ticker.keep_ticking,
        coordinator.follow_checks,
        live_rollback.follow_stages,
    ]
    return SupervisorParts(beginning, server, chores, coordinator, tail, end_request, ending)
