"""`stepwatch watch` follows an agent that was started elsewhere."""

import os
from dataclasses import dataclass
from pathlib import Path

from stepwatch.agents.registry import agent_naming_sessions_like, last_session, live_session
from stepwatch.cli.cockpit import WATCH_WITHOUT_TERMINAL, open_cockpit, watch_session
from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import require_terminal
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.run_flags import PolicyFlags, add_policy_flags, with_policy
from stepwatch.errors import StepwatchError
from stepwatch.formats.registry import open_session
from stepwatch.model.contract import Overrides
from stepwatch.runs.client import live_status
from stepwatch.store.project_lookup import find_project


@dataclass(frozen=True)
class WatchArguments(PolicyFlags):
    session: str | None


def add_arguments(parser: CommandParser) -> None:
    add_policy_flags(parser)
    parser.add_argument("session", nargs="?", metavar="SESSION", help="default: this project's")
    parser.set_body(run, WatchArguments)


def run(args: WatchArguments) -> int:
    overrides = with_policy(Overrides(), args)
    if args.session:
        return _watch_file(Path(args.session).absolute(), overrides)
    project = this_project()
    if live_status(project):
        require_terminal(WATCH_WITHOUT_TERMINAL)
        return open_cockpit(project)
    found = live_session(project.root) or last_session(project.root)
    if found is None:
        raise StepwatchError(
            f"no agent's session was found for {project.root}",
            "start your agent here first, name a session file, or use `stepwatch run -- AGENT`",
        )
    agent, session = found
    return watch_session(project, agent.name, session, overrides)


def _watch_file(session: Path, overrides: Overrides) -> int:
    """Follows a session in the project that it names, or else in this one."""
    if session.is_file() and not session.stat().st_size:  # Its first line is on its way.
        writer = agent_naming_sessions_like(session)
        return watch_session(
            this_project(), writer.name if writer else "session", session, overrides
        )
    reader = open_session(session)
    for _ in reader.poll():
        if reader.cwd:
            break
    if reader.cwd and os.path.isdir(reader.cwd):
        project = find_project(Path(reader.cwd))
    else:
        project = this_project()
    return watch_session(project, reader.format, reader.path, overrides)
