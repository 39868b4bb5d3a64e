"""`stepwatch`, with no command, shows what is live here, or else offers the recordings."""

from stepwatch.agents.names import EXAMPLE_AGENT
from stepwatch.agents.registry import live_session
from stepwatch.cli.cockpit import open_cockpit, play_recording, watch_session
from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import require_terminal
from stepwatch.errors import StepwatchError
from stepwatch.model.contract import Overrides
from stepwatch.runs.client import live_status
from stepwatch.store.project import Project
from stepwatch.store.project_lookup import NoProject


def attach() -> int:
    require_terminal("`stepwatch status` and `stepwatch log` work without one")
    try:
        project = this_project()
    except NoProject:
        return _pick_recording(None)
    if live_status(project):
        return open_cockpit(project)
    if found := live_session(project.root):
        agent, session = found
        return watch_session(project, agent.name, session, Overrides())
    return _pick_recording(project)


def _pick_recording(project: Project | None) -> int:
    from stepwatch.runs.catalogue import all_entries
    from stepwatch.ui.picker import pick

    entries = all_entries(project)
    if not entries:
        raise StepwatchError(
            "nothing is live, and no run or session has been recorded",
            f"start with `stepwatch run -- {EXAMPLE_AGENT}`, or try `stepwatch demo`",
        )
    entry = pick("Runs and sessions", entries)
    if entry is None:
        return 0
    if entry.live and live_status(entry.live):
        return open_cockpit(entry.live)
    play_recording(entry.open())
    return 0
