"""Opens the UI on a live run or a recording, and starts the supervisor behind it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import msgspec

from stepwatch.cli.loading import load
from stepwatch.cli.output import clear_progress, require_terminal, say, show_progress
from stepwatch.cli.show.timeline import show_summary
from stepwatch.cli.show.verdicts import run_exit_code
from stepwatch.errors import StepwatchError
from stepwatch.model.contract import Overrides
from stepwatch.model.states import Mode
from stepwatch.processes import own_module
from stepwatch.runs.documents import Document
from stepwatch.runs.gradual_reading import GradualReading
from stepwatch.runs.orders import Orders
from stepwatch.runs.recordings import Recording
from stepwatch.store.disk_use import size_text
from stepwatch.store.project import Project

WATCH_WITHOUT_TERMINAL = "`stepwatch log SESSION` works without one"
_LONG_SESSION = 5_000_000
"""Bytes of a session from which the wait for its history is noticed."""


def start_daemon(orders: Orders) -> None:
    """Starts a supervisor in a process of its own, and waits until it listens."""
    process = subprocess.Popen(
        own_module("stepwatch.supervisor.daemon"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    with process.stdin:
        process.stdin.write(msgspec.json.encode(orders))
    try:
        load("stepwatch.ui.app")  # Slow, so it is loaded while the supervisor starts.
        for message in map(json.loads, process.stdout):
            if "error" in message:
                raise StepwatchError(*message["error"])
            if "ready" in message:
                return
            show_progress(message["seen"])
    except KeyboardInterrupt:
        process.kill()
        raise
    finally:
        process.stdout.close()
        clear_progress()
    raise StepwatchError("the supervisor could not start", "its own message is above")


def open_cockpit(project: Project) -> int:
    """Shows a project's live run until the user leaves, and gives the exit code."""
    load("stepwatch.ui.app")
    from stepwatch.ui.app import show
    from stepwatch.ui.connection import RunConnection

    connection = RunConnection.live(project)
    show(connection)
    if connection.taken_up:
        return take_up(project, connection.taken_up)
    run = connection.run
    if not run.ended:
        say("The run goes on without the UI: `stepwatch` attaches, and `stepwatch stop` ends it.")
        if not Path.cwd().is_relative_to(project.root):
            say(f"Both work in {project.root}.")
        return 0
    show_summary(run)
    if run.info.mode != Mode.RUN or connection.stopped_here:
        return 0
    return run_exit_code(run)


def play_recording(recording: Recording, reading: GradualReading | None = None) -> None:
    """Shows a recording until the user leaves, or takes its run up again from there."""
    load("stepwatch.ui.app")
    from stepwatch.ui.app import show
    from stepwatch.ui.connection import RunConnection

    connection = RunConnection(recording, reading)
    show(connection)
    if connection.taken_up and connection.project:
        take_up(connection.project, connection.taken_up)


def watch_session(project: Project, agent: str, session: Path, overrides: Overrides) -> int:
    """Starts a run that follows a session, and shows it."""
    require_terminal(WATCH_WITHOUT_TERMINAL)
    if session.is_file() and sys.stderr.isatty():
        size = session.stat().st_size
        if size >= _LONG_SESSION:
            print(f"reading the session: {size_text(size)}", end="\r", file=sys.stderr, flush=True)
    root = os.fsencode(project.root)
    start_daemon(Orders(Mode.WATCH, root, agent, session=os.fsencode(session), overrides=overrides))
    return open_cockpit(project)


def take_up(project: Project, orders: Orders, document: Document | None = None) -> int:
    """Goes on with a run that has ended: headless or in the UI, as it ran before.

    `document` is the JSON of the rollback that came first, if JSON was asked for.
    """
    if orders.headless:
        from stepwatch.cli.headless import run_headless  # The UI needs no supervisor's code.

        return run_headless(orders, as_json=document is not None, extra_fields=document)
    start_daemon(orders)
    return open_cockpit(project)
