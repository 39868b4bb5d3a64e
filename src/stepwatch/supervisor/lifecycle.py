"""Sets a supervisor up, keeps it going, and takes it down."""

import asyncio
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec.structs import replace

from stepwatch import processes
from stepwatch.agents.agent import Agent, HookedAgent, RunSetup
from stepwatch.agents.hook_command import RUN_VARIABLE
from stepwatch.agents.registry import agent_for, agent_named
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.contract import Contract, When
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.text import clip
from stepwatch.runs import opening
from stepwatch.runs.agent_command import AgentCommand, run_folder, save_command
from stepwatch.runs.gc import collect_beside, is_due
from stepwatch.runs.neighbours import live_neighbours
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.orders import Orders
from stepwatch.runs.recorder import Recorder
from stepwatch.store.project import Project
from stepwatch.store.settings import StoreLimits, load_limits, load_notify_command
from stepwatch.supervisor.assembly import LOG_FILE, SupervisorParts, assemble
from stepwatch.supervisor.coordinator import Coordinator
from stepwatch.supervisor.notifier import Notifier
from stepwatch.supervisor.process.guard import Guard
from stepwatch.supervisor.socket_file import SocketFile
from stepwatch.verify.contract.assembly import starting_contract, when_in_file
from stepwatch.verify.contract.choices import unseen_commands


async def supervise(
    orders: Orders,
    *,
    progress: Callable[[int], None],
    ready: Callable[[OpenRun], None],
    output: int = 1,
) -> Run:
    """Supervises a run from its beginning to its end.

    `progress` is told how far the first checkpoint has got, and `ready` that the socket is open.
    `output` is the descriptor that a headless agent prints to.
    """
    project = Project(Path(os.fsdecode(orders.root)))
    if orders.take_up:
        os.chdir(orders.take_up.cwd if os.path.isdir(orders.take_up.cwd) else project.root)
    agent = _agent_of(orders)
    limits = load_limits()
    notifier = Notifier(project, load_notify_command())
    with ExitStack() as stack:
        stack.callback(opening.take_lock(project).release)
        recorder = await _open_journal(project, orders, agent)
        recorder.subscribe(notifier.hear)
        open_run = OpenRun(project, recorder, limits, watch=True, progress=progress)
        stack.callback(open_run.close)
        socket_file = SocketFile(project)
        stack.callback(socket_file.remove)
        with _removed_if_it_fails(stack, recorder.journal.path, is_new=orders.take_up is None):
            setup = _setup_for(open_run, socket_file)
            guard = _guard_own_agent(stack, orders, agent, open_run, setup)
            parts = assemble(orders, agent, open_run, socket_file, setup, guard, output)
            stack.callback(parts.tail.close)
            stack.callback(parts.server.stop_listening)
            await parts.beginning.prepare()
            await parts.server.listen()
            for number in processes.ending_signals():
                loop = asyncio.get_running_loop()
                loop.add_signal_handler(number, parts.end_request.make_for_user)
            ready(open_run)
            if orders.headless:
                await parts.beginning.start_agent()
        await _keep_going(parts)
        await parts.ending.end_run()
        if guard:
            guard.dismiss()
        await _collect_if_due(open_run, parts.coordinator, limits)
    parts.end_request.fulfilled.set()
    await parts.server.close()
    return open_run.run


def _agent_of(orders: Orders) -> Agent:
    if orders.mode == Mode.RUN:
        return agent_for([os.fsdecode(word) for word in orders.argv])
    return agent_named(orders.agent)


async def _open_journal(project: Project, orders: Orders, agent: Agent) -> Recorder:
    """Begins a new run's journal, or opens that of the run which is taken up."""
    _refuse_overlap(project)
    log = logging.FileHandler(project.state / LOG_FILE, "w", delay=True)
    logging.basicConfig(handlers=[log], format="%(asctime)s %(message)s")
    await opening.recover(project)
    if orders.take_up:
        return opening.reopen(project, Path(os.fsdecode(orders.take_up.journal)))
    contract = _contract_for(project, orders)
    _refuse_what_cannot_be_kept(contract, orders, agent)
    started = ev.RunStarted(
        time.time(),
        orders.mode,
        agent.format,
        agent=agent.name,
        label=clip(orders.label),
        scripted=agent.scripted,
        rewinds=agent.conversation is not None,
    )
    return opening.begin_run(project, started, contract.at_stage(0))


def _refuse_overlap(project: Project) -> None:
    """Raises if a run is live in a subfolder, unless that is a repo of its own."""
    for other in live_neighbours(project):
        if project.root in other.root.parents and not (other.root / ".git").is_file():
            raise StepwatchError(
                f"a run is already live in {other.root}, which is part of this project",
                "end it there with `stepwatch stop`",
            )


def _contract_for(project: Project, orders: Orders) -> Contract:
    """Gives a new run's contract, which also says when its checks may run."""
    contract = orders.contract or starting_contract(project, orders.overrides)
    when = orders.when or contract.when
    if not contract.profile.verifies:
        when = None if unseen_commands(project, contract) else When.ON_REQUEST
    elif orders.headless and when is None:  # Nobody can be asked, so the file's word holds.
        when = when_in_file(project) or When.BACKGROUND
    return replace(contract, when=when)


def _refuse_what_cannot_be_kept(contract: Contract, orders: Orders, agent: Agent) -> None:
    """Raises if the contract has stages or retries that this agent or profile rules out."""
    if orders.mode == Mode.RUN and not isinstance(agent, HookedAgent):
        cause = f"{agent.title} has no hooks, so it cannot be sent on at the end of a turn"
        if contract.stages:
            raise StepwatchError(cause, "leave out stages")
        if contract.overrides.retries:
            raise StepwatchError(cause, "leave out --retries")
    if not contract.profile.verifies and any(stage.checks for stage in contract.stages):
        cause = f"the profile {contract.profile_name} runs no checks, so no stage could be verified"
        raise StepwatchError(cause, "choose another profile")


@contextmanager
def _removed_if_it_fails(stack: ExitStack, journal: Path, *, is_new: bool) -> Iterator[None]:
    """Removes a new run that fails to begin. Nothing has happened, so it must not be the latest."""
    try:
        yield
    except BaseException:
        if is_new:
            stack.callback(shutil.rmtree, run_folder(journal), ignore_errors=True)
            journal.unlink()
        raise


def _setup_for(open_run: OpenRun, socket_file: SocketFile) -> RunSetup:
    contract = open_run.run.contract
    # Besides its retries, a stage may send the agent back for a sign-off, and with the next stage.
    send_backs = contract.overrides.retries + sum(stage.retries + 2 for stage in contract.stages)
    folder = run_folder(open_run.recorder.journal.path)
    return RunSetup(socket_file.path, folder, open_run.project.root, send_backs)


def _guard_own_agent(
    stack: ExitStack, orders: Orders, agent: Agent, open_run: OpenRun, setup: RunSetup
) -> Guard | None:
    """Starts the guard and keeps the command, if stepwatch is to start the agent."""
    if not orders.argv:
        return None
    guard = Guard(RUN_VARIABLE, open_run.run.info.id, open_run.project.root)
    stack.callback(guard.close)
    command = AgentCommand(orders.argv, os.getcwdb(), orders.headless)
    save_command(open_run.recorder.journal.path, command)
    stack.callback(agent.after_run, setup)
    return guard


async def _keep_going(parts: SupervisorParts) -> None:
    """Runs the chores until the run is to end. None is stopped in the middle of a change."""
    tasks = [asyncio.create_task(chore()) for chore in parts.chores]
    await parts.end_request.wait()
    async with parts.tail.reading, parts.coordinator.lock():
        for task in tasks:
            task.cancel()


async def _collect_if_due(open_run: OpenRun, coordinator: Coordinator, limits: StoreLimits) -> None:
    try:
        if is_due(open_run.project, limits):
            async with coordinator.lock():
                await collect_beside(open_run, limits)
    except (StepwatchError, OSError):
        logging.getLogger(__name__).exception("gc failed")
