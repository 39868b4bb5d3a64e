"""Finds an agent that works on after the command that started it has ended."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from stepwatch import processes
from stepwatch.agents.agent import Agent
from stepwatch.agents.registry import agent_started_by, agents
from stepwatch.model.rows import Remark
from stepwatch.model.run import Run
from stepwatch.runs.process_tree import ProcessTree, describe
from stepwatch.shell.arguments import operands

_PATIENCE = 1.0
"""Seconds for an agent's last processes to end after their launcher."""
_INTERPRETER = re.compile(r"node|python[\d.]*")
_INTERPRETER_FLAGS_WITH_VALUE = "-X -W -r --require --import"
_BY_ITSELF = "works on by itself"
_IN_A_SERVICE = "works on in its background service"


def left_to_a_service(root: Path, since: float, own_session: Path | None) -> str | None:
    """Says which session an agent's background service has taken over.

    That service may be older than the run, and so none of its processes. If hooks have named the
    run's `own_session`, any other is the user's.
    """
    for agent in agents():
        for session in agent.background_sessions(root, since):
            if own_session is None or own_session.stem == session:
                return f"{agent.title} {_IN_A_SERVICE}, as session {session}"
    return None


def left_running(process_tree: ProcessTree) -> str | None:
    """Says which agent is still among the processes of a command that has ended."""
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        if not any(_naming_an_agent(process_tree)):
            return None
        time.sleep(0.05)
    for process, agent in _naming_an_agent(process_tree):
        with suppress(psutil.Error, OSError):
            if is_agent_itself(process.cmdline(), has_children=bool(process.children())):
                return f"{agent.title} {_BY_ITSELF}, as {describe(process)}"
    return None


def _naming_an_agent(process_tree: ProcessTree) -> Iterator[tuple[psutil.Process, Agent]]:
    for process in process_tree.members.living():
        with suppress(psutil.Error, OSError):
            if processes.is_alive(process) and (agent := agent_started_by(process.cmdline())):
                yield process, agent


def is_agent_itself(argv: Sequence[str], *, has_children: bool) -> bool:
    """Whether a process is an agent, and does not only have an agent's name as an argument.

    A launcher such as `npx` counts until it has started something, which is then judged instead.
    """
    agent = agent_started_by(argv)
    if not agent:
        return False
    place = agent.flags_start(argv) - 1
    if _INTERPRETER.fullmatch(Path(argv[0]).name):
        return not operands(list(argv[1:place]), _INTERPRETER_FLAGS_WITH_VALUE)
    return place == 0 or not has_children


def hint_for_escape(run: Run) -> str | None:
    """Says what to do if the run's agent worked on after its command had ended."""
    for row in reversed(run.rows):
        if isinstance(row, Remark) and row.text.startswith("not in control: "):
            if _IN_A_SERVICE in row.text:
                return "stop that session, and start the agent in the foreground"
            if _BY_ITSELF in row.text:
                return "make the wrapper wait for the agent: drop its `&`, or end it with `wait`"
    return None
