"""`stepwatch`, with no command"""

from argparse import Namespace
from pathlib import Path

from stepwatch.agents.names import EXAMPLE_AGENT
from stepwatch.agents.registry import live_session
from stepwatch.cli.current_project import this_project
from stepwatch.cli.headless import run_exit_code, take_up
from stepwatch.cli.main import load
from stepwatch.cli.output import require_terminal, say
from stepwatch.cli.show import timeline
from stepwatch.errors import StepwatchError
from stepwatch.model.contract import Wishes
from stepwatch.model.states import Mode
from stepwatch.runs.client import live_status
from stepwatch.store.project import NoProject, Project


def main(args: Namespace) -> int:
    require_terminal("`stepwatch status` and `stepwatch log` work without one")
    try:
        project = this_project()
    except NoProject:
        return _choose(None)
    if live_status(project):
        return open_cockpit(project)
    if found := live_session(project.root):
        from stepwatch.cli.commands.watch import watch

        return watch(project, found[0].name, found[1], Wishes())
    return _choose(project)


def _choose(project: Project | None) -> int:
    from stepwatch.cli.commands.replay import play
    from stepwatch.runs.catalogue import everything
    from stepwatch.ui.picker import pick

    if not (entries := everything(project)):
        raise StepwatchError(
            "nothing is live, and no run or session has been recorded",
            f"start with `stepwatch run -- {EXAMPLE_AGENT}`, or try `stepwatch demo`",
        )
    if entry := pick("Runs and sessions", entries):
        if entry.live and live_status(entry.live):
            return open_cockpit(entry.live)
        play(entry.open())
    return 0


def open_cockpit(project: Project) -> int:
    load("stepwatch.ui.app")
    from stepwatch.ui.app import show
    from stepwatch.ui.connection import LiveLink

    link = LiveLink(project)
    show(link)
    if link.taken_up:
        return take_up(project, link.taken_up)
    run = link.run
    if not run.ended:
        say("The run goes on without the UI: `stepwatch` attaches, and `stepwatch stop` ends it.")
        if not Path.cwd().is_relative_to(project.root):
            say(f"Both work in {project.root}.")
        return 0
    timeline.show_summary(run)
    return run_exit_code(run) if run.info.mode == Mode.RUN and not link.stopped_here else 0
