"""`stepwatch watch`"""

import os
import sys
from argparse import Namespace
from pathlib import Path

from stepwatch.agents.registry import last_session, live_session
from stepwatch.cli.commands.attach import open_cockpit
from stepwatch.cli.current_project import this_project
from stepwatch.cli.headless import start_daemon
from stepwatch.cli.output import require_terminal
from stepwatch.cli.run_flags import with_policy
from stepwatch.errors import StepwatchError
from stepwatch.formats.registry import open_session
from stepwatch.model.contract import Wishes
from stepwatch.model.states import Mode
from stepwatch.runs.client import live_status
from stepwatch.runs.orders import Orders
from stepwatch.store.project import Project, find_project
from stepwatch.store.usage import size_text

_NO_TERMINAL = "`stepwatch log SESSION` works without one"
_LONG = 5_000_000
"""Bytes of a session from which the wait for its history is noticed."""


def main(args: Namespace) -> int:
    wishes = with_policy(Wishes(), args)
    if args.session:
        session = Path(args.session).absolute()
        if session.is_file() and not session.stat().st_size:  # Its first line is on its way.
            return watch(this_project(), _author_of(session), session, wishes)
        reader = open_session(session)
        next((event for event in reader.poll() if reader.cwd), None)
        there = reader.cwd and os.path.isdir(reader.cwd)
        project = find_project(Path(reader.cwd)) if there and reader.cwd else this_project()
        return watch(project, reader.format, reader.path, wishes)
    project = this_project()
    if live_status(project):
        require_terminal(_NO_TERMINAL)
        return open_cockpit(project)
    if found := live_session(project.root) or last_session(project.root):
        return watch(project, found[0].name, found[1], wishes)
    raise StepwatchError(
        f"no agent's session was found for {project.root}",
        "start your agent here first, name a session file, or use `stepwatch run -- AGENT`",
    )


def _author_of(session: Path) -> str:
    """The agent of a file that is still empty."""
    marks = {"rollout-": "codex", "session-": "gemini", ".aider": "aider"}
    found = next((name for mark, name in marks.items() if session.name.startswith(mark)), None)
    return found or ("claude" if session.suffix == ".jsonl" else "session")


def watch(project: Project, agent: str, session: Path, wishes: Wishes) -> int:
    require_terminal(_NO_TERMINAL)
    if session.is_file() and (size := session.stat().st_size) >= _LONG and sys.stderr.isatty():
        print(f"reading the session: {size_text(size)}", end="\r", file=sys.stderr, flush=True)
    root, file = os.fsencode(project.root), os.fsencode(session)
    start_daemon(Orders(Mode.WATCH, root, agent, session=file, wishes=wishes))
    return open_cockpit(project)
