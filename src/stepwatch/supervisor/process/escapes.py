"""Finds an agent that works on after the command that started it has ended."""

import time
from contextlib import suppress
from pathlib import Path

import psutil

from stepwatch import processes
from stepwatch.agents.registry import agents, started_by
from stepwatch.supervisor.process.family import Family, describe

_PATIENCE = 1.0
"""Seconds for an agent's last processes to end after their launcher."""


def left_to_a_service(root: Path, since: float, own_session: Path | None) -> str | None:
    """Says which session an agent's background service has taken over.

    That service may be older than the run, and so none of its processes. If hooks have named the
    run's `own_session`, any other is the user's.
    """
    for agent in agents():
        for session in agent.background_sessions(root, since):
            if own_session is None or own_session.stem == session:
                return f"{agent.title} works on in its background service, as session {session}"
    return None


def left_running(family: Family) -> str | None:
    """Says which agent is still among the processes of a command that has ended."""
    found = {}
    for process in family.members.living():
        with suppress(psutil.Error, OSError):
            if agent := started_by(process.cmdline()):
                found[process] = agent
    deadline = time.monotonic() + _PATIENCE
    while living := [process for process in found if processes.is_alive(process)]:
        if time.monotonic() > deadline:
            return f"{found[living[0]].title} works on by itself, as {describe(living[0])}"
        time.sleep(0.05)
    return None
