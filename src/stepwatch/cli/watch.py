"""`stepwatch watch`"""

import os
from argparse import Namespace
from pathlib import Path

from stepwatch.agents.registry import AGENTS, agent_named
from stepwatch.cli.attach import open_cockpit
from stepwatch.cli.here import this_project
from stepwatch.cli.output import require_terminal
from stepwatch.cli.starting import start_daemon
from stepwatch.errors import StepwatchError
from stepwatch.model.events import Mode
from stepwatch.readers.formats import open_session
from stepwatch.store.project import Project, find_project
from stepwatch.supervisor.client import live_status
from stepwatch.supervisor.orders import Orders

_NO_TERMINAL = "`stepwatch log SESSION` works without one"


def main(args: Namespace) -> int:
    if args.session:
        session = Path(args.session).absolute()
        if session.is_file() and not session.stat().st_size:  # Its first line is on its way.
            return watch(this_project(), AGENTS[0].name, session)
        reader = open_session(session)
        next((event for event in reader.poll() if reader.cwd), None)
        there = reader.cwd and os.path.isdir(reader.cwd)
        project = find_project(Path(reader.cwd)) if there and reader.cwd else this_project()
        return watch(project, agent_named(reader.format).name, session)
    project = this_project()
    if live_status(project):
        require_terminal(_NO_TERMINAL)
        return open_cockpit(project)
    for agent in AGENTS:
        if found := agent.find_session(project.root):
            return watch(project, agent.name, found)
    raise StepwatchError(
        f"no Claude Code session was found for {project.root}",
        "start `claude` here first, name a session file, or use `stepwatch run -- claude`",
    )


def watch(project: Project, agent: str, session: Path) -> int:
    require_terminal(_NO_TERMINAL)
    start_daemon(Orders(Mode.WATCH, os.fsencode(project.root), agent, session=os.fsencode(session)))
    return open_cockpit(project)
