"""Sets a supervisor up, keeps it going, and takes it down."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from stepwatch.agents.registry import agent_for, agent_named
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.run import Run
from stepwatch.model.text import clip
from stepwatch.store.project import Project, known_projects
from stepwatch.store.settings import load_limits
from stepwatch.supervisor import desk
from stepwatch.supervisor.child import PlainChild
from stepwatch.supervisor.client import connect
from stepwatch.supervisor.collect import is_due
from stepwatch.supervisor.orders import Orders
from stepwatch.supervisor.service import Service
from stepwatch.supervisor.supervisor import Supervisor
from stepwatch.supervisor.workspace import Workspace
from stepwatch.verify.choices import starting_contract

_UI_PATIENCE = 60
"""Ticks that a run waits for the UI that ordered it."""
_log = logging.getLogger(__name__)


def _refuse_overlap(project: Project) -> None:
    """A live run in a subfolder shares files with this one, unless it is a repo of its own."""
    for other in known_projects():
        if other.root != project.root and other.root.is_relative_to(project.root):
            between = [other.root, *other.root.parents][: -len(project.root.parts)]
            if not any((folder / ".git").is_file() for folder in between) and (
                link := connect(other)
            ):
                link.close()
                raise StepwatchError(
                    f"a run is already live in {other.root}, which is part of this project",
                    "end it there with `stepwatch stop`",
                )


async def supervise(
    orders: Orders,
    *,
    progress: Callable[[int], None],
    ready: Callable[[Workspace], None],
    output: int = 1,
) -> Run:
    """`output` is where a headless agent prints."""
    project = Project(Path(os.fsdecode(orders.root)))
    argv = [os.fsdecode(word) for word in orders.argv]
    agent = agent_for(argv) if orders.mode == ev.Mode.RUN else agent_named(orders.agent)
    limits = load_limits()
    async with AsyncExitStack() as stack:
        lock = desk.take_lock(project)
        stack.callback(lock.release)
        _refuse_overlap(project)
        log = logging.FileHandler(project.state / "supervisor.log", "w", delay=True)
        logging.basicConfig(handlers=[log], format="%(asctime)s %(message)s")
        await desk.recover(project)
        contract = starting_contract(project, orders.wishes)
        contract = replace(contract, when=orders.when or contract.when)
        started = ev.RunStarted(time.time(), orders.mode, agent.format, agent=agent.name)
        started = replace(started, label=clip(orders.label), scripted=agent.scripted)
        recorder = desk.begin_run(project, started, contract)
        space = Workspace(project, recorder, limits, watch=True)
        stack.callback(space.close)
        supervisor = Supervisor(orders, agent, space)
        stack.callback(supervisor.lookout.close)
        service = Service(supervisor)
        stack.callback(service.server.stop_listening)
        settings = recorder.journal.path.with_suffix(".settings")
        stack.callback(agent.after_run, settings)
        try:
            if argv:
                service.argv = agent.with_hooks(argv, service.server.path, settings)
            space.tree.on_progress = progress
            await supervisor.begin()
            space.tree.on_progress = None
            await service.server.listen()
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, service.stop)
            ready(space)
            if orders.headless:
                supervisor.start_agent(lambda env: PlainChild(service.argv, env, output))
        except BaseException:
            settings.unlink(missing_ok=True)
            recorder.journal.path.unlink()  # Nothing happened, so it must not be the latest run.
            raise
        await _keep_going(supervisor, service)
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
        asyncio.create_task(_tick(supervisor, service)),
    ]
    await supervisor.stopping.wait()
    async with supervisor.lookout.reading, supervisor.turn():  # Never in the middle of one.
        for chore in chores:
            chore.cancel()
    await supervisor.end(asked=service.asked_to_stop, halt=service.halt)


async def _tick(supervisor: Supervisor, service: Service) -> None:
    objects, journal, synced = supervisor.space.objects, supervisor.space.recorder.journal, 0
    alone = 0 if not supervisor.orders.headless else None
    while True:
        if alone is not None:
            alone = None if service.had_ui else alone + 1
            if alone == _UI_PATIENCE:
                service.stop(halt=False)
        try:
            service.relay.catch_up()
            with suppress(OSError):
                await service.server.listen()
            await supervisor.tick()
            if (size := journal.size) != synced or not objects.is_synced:
                await asyncio.to_thread(objects.sync)  # Outside the turn: no step waits for it.
                await asyncio.to_thread(journal.sync)
                synced = size
        except OSError:
            pass  # A full disk holds the agent at its next step.
        except Exception:
            _log.exception("a tick failed")
        await asyncio.sleep(1)
