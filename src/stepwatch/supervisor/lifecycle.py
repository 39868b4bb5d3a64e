"""Sets a supervisor up, keeps it going, and takes it down."""

import asyncio
import logging
import os
import shutil
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path

from msgspec.structs import replace

from stepwatch import processes
from stepwatch.agents.agent import Agent, HookedAgent, RunSetup
from stepwatch.agents.hook_command import RUN_VARIABLE
from stepwatch.agents.registry import agent_for, agent_named
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.contract import When
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.text import clip
from stepwatch.runs import opening
from stepwatch.runs.command import Command, keep_command, run_folder
from stepwatch.runs.gc import is_due
from stepwatch.runs.neighbours import live_neighbours
from stepwatch.runs.orders import Orders
from stepwatch.runs.workspace import Recorder, Workspace
from stepwatch.store.project import Project
from stepwatch.store.settings import load_limits, load_notify_command
from stepwatch.supervisor import rewind as rewinder
from stepwatch.supervisor.ending import end_run
from stepwatch.supervisor.notifier import Notifier
from stepwatch.supervisor.process.agent_process import HeadlessProcess
from stepwatch.supervisor.process.guard import Guard
from stepwatch.supervisor.requests import Service
from stepwatch.supervisor.supervisor import Supervisor
from stepwatch.supervisor.ticker import Ticker
from stepwatch.verify.choices import starting_contract, unseen_commands, written_when

_log = logging.getLogger(__name__)


def _refuse_overlap(project: Project) -> None:
    """A live run in a subfolder shares files with this one, unless it is a repo of its own."""
    for other in live_neighbours(project):
        if project.root in other.root.parents and not (other.root / ".git").is_file():
            raise StepwatchError(
                f"a run is already live in {other.root}, which is part of this project",
                "end it there with `stepwatch stop`",
            )


def _begin(project: Project, orders: Orders, agent: Agent) -> Recorder:
    contract = orders.contract or starting_contract(project, orders.wishes)
    when = orders.when or contract.when
    if not contract.manner.verifies:
        when = When.ON_REQUEST if not unseen_commands(project, contract) else None
    elif orders.headless and when is None:  # Nobody can be asked, so the file's word holds.
        when = written_when(project) or When.BACKGROUND
    contract = replace(contract, when=when)
    if orders.mode == Mode.RUN and not isinstance(agent, HookedAgent):
        for wanted, words in (contract.stages, "stages"), (contract.wishes.retries, "--retries"):
            if wanted:
                cause = f"{agent.title} has no hooks, so it cannot be sent on at the end of a turn"
                raise StepwatchError(cause, f"leave out {words}")
    if not contract.manner.verifies and any(stage.checks for stage in contract.stages):
        cause = f"the profile {contract.profile} runs no checks, so no stage could be verified"
        raise StepwatchError(cause, "choose another profile")
    contract = contract.at_stage(0)
    started = ev.RunStarted(time.time(), orders.mode, agent.format, agent=agent.name)
    started = replace(started, label=clip(orders.label), scripted=agent.scripted)
    started = replace(started, rewinds=agent.conversation is not None)
    return opening.begin_run(project, started, contract)


async def supervise(
    orders: Orders,
    *,
    progress: Callable[[int], None],
    ready: Callable[[Workspace], None],
    output: int = 1,
) -> Run:
    """`output` is where a headless agent prints."""
    project = Project(Path(os.fsdecode(orders.root)))
    if orders.take_up:
        os.chdir(orders.take_up.cwd if os.path.isdir(orders.take_up.cwd) else project.root)
    argv = [os.fsdecode(word) for word in orders.argv]
    agent = agent_for(argv) if orders.mode == Mode.RUN else agent_named(orders.agent)
    limits, notify_command = load_limits(), load_notify_command()
    async with AsyncExitStack() as stack:
        lock = opening.take_lock(project)
        stack.callback(lock.release)
        _refuse_overlap(project)
        log = logging.FileHandler(project.state / "supervisor.log", "w", delay=True)
        logging.basicConfig(handlers=[log], format="%(asctime)s %(message)s")
        await opening.recover(project)
        recorder = (
            opening.reopen(project, Path(os.fsdecode(orders.take_up.journal)))
            if orders.take_up
            else _begin(project, orders, agent)
        )
        journal = recorder.journal.path
        space = Workspace(project, recorder, limits, watch=True)
        stack.callback(space.close)
        supervisor = Supervisor(orders, agent, space)
        stack.callback(supervisor.lookout.close)
        recorder.listeners.append(Notifier(project, notify_command).hear)
        service = Service(supervisor)
        stack.callback(service.server.stop_listening)
        launcher, contract = supervisor.launcher, space.run.ledger.contract
        retries = contract.wishes.retries + sum(stage.retries + 2 for stage in contract.stages)
        launcher.argv = argv
        launcher.setup = RunSetup(service.server.path, run_folder(journal), project.root, retries)
        try:
            if argv:
                launcher.guard = Guard(RUN_VARIABLE, space.run.info.id, project.root)
                stack.callback(launcher.guard.close)
                keep_command(journal, Command(orders.argv, os.getcwdb(), orders.headless))
                stack.callback(agent.after_run, launcher.setup)
            if argv and not orders.take_up:
                await launcher.prepare(argv)
            space.tree.on_progress = progress
            await supervisor.begin()
            space.tree.on_progress = None
            if orders.take_up:
                await rewinder.take_up(supervisor, whole=orders.take_up.whole)
            await service.server.listen()
            for number in processes.ending_signals():
                asyncio.get_running_loop().add_signal_handler(number, service.stop)
            ready(space)
            if orders.headless:
                await service.start_agent(lambda start: HeadlessProcess(start, output))
        except BaseException:
            if not orders.take_up:  # Nothing happened, so it must not be the latest run.
                stack.callback(shutil.rmtree, launcher.setup.folder, ignore_errors=True)
                journal.unlink()
            raise
        await _keep_going(supervisor, service)
        if launcher.guard:
            launcher.guard.dismiss()
        try:
            if is_due(project, limits):
                async with supervisor.turn():
                    await service.collect(limits)
        except (StepwatchError, OSError):
            _log.exception("gc failed")
    service.ended.set()
    await service.server.close()
    return space.run


async def _keep_going(supervisor: Supervisor, service: Service) -> None:
    chores = [
        asyncio.create_task(supervisor.lookout.keep_looking()),
        asyncio.create_task(supervisor.onlooker.keep_looking()),
        asyncio.create_task(Ticker(supervisor, service).keep_ticking()),
    ]
    await supervisor.stopping.wait()
    async with supervisor.lookout.reading, supervisor.turn():  # Never in the middle of one.
        for chore in chores:
            chore.cancel()
    await end_run(supervisor, asked=service.asked_to_stop, halt=service.halt)
