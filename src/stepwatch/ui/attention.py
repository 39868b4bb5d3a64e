"""When the screen calls for its user: by the bell, a notification, or the terminal's title."""

from pathlib import Path

from stepwatch import alerts
from stepwatch.model import events as ev
from stepwatch.model.findings import Level
from stepwatch.model.run import Run
from stepwatch.model.states import State, Status
from stepwatch.rules.stages import has_failed_stage


def alert_for(event: ev.Event, run: Run, before: Status) -> str:
    """What to send to the terminal for an event that has just been applied; mostly nothing."""
    if isinstance(event, ev.Alarmed) and event.finding.level == Level.HOLD:
        return alerts.notification(run.info.project, event.finding.message)
    if isinstance(event, ev.ControlLost):
        return alerts.BELL
    if isinstance(event, ev.TurnEnded) and 0 < run.contract.overrides.retries <= run.retries_used:
        return alerts.BELL
    if run.status.state == State.WAITING and before.state != State.WAITING:
        return alerts.BELL
    return ""


def title_for(run: Run) -> str:
    """The title for a live run. It is empty, and so the user's own, unless the agent needs them."""
    status = run.status
    project = Path(run.info.project).name
    if status.rule:
        return f"held: {project} · {status.reason}"
    if status.state == State.WAITING:
        return f"waiting: {project} · {status.reason}"
    if status.state == State.IDLE and has_failed_stage(run):
        return f"failed: {project} · a stage has no retry left"
    return ""
