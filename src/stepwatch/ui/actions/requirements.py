"""What several actions need of a run. Each gives the reason why it is lacking, or None."""

from stepwatch.errors import StepwatchError
from stepwatch.model.states import Mode
from stepwatch.ui.cockpit import Cockpit

_MIN_SECONDS_TO_READ = 0.8


def needs_agent(cockpit: Cockpit) -> str | None:
    connection = cockpit.connection
    if connection.is_live:
        return None
    why = "this is a replay" if connection.is_replay else "this run has ended"
    if connection.project and cockpit.run.info.rewinds:
        way_on = f"{cockpit.keymap.shown('hand_back')} takes it up"
    else:
        way_on = "`stepwatch run` starts one"
    return f"That needs a live agent, and {why}. {way_on}"


def needs_recorded_run(cockpit: Cockpit) -> str | None:
    if cockpit.run.info.mode == Mode.SESSION and not cockpit.connection.is_live:
        return "A raw session has no checkpoints. A run under `stepwatch run` has them"
    return None


def needs_checkpoints(cockpit: Cockpit) -> str | None:
    if cockpit.connection.project is None:
        parted = "This recording has no checkpoints. A run under `stepwatch run` has them"
        return needs_recorded_run(cockpit) or parted
    if cockpit.connection.loading is not None:
        return "The run is still being read. Try again in a moment"
    return None


def needs_terminal(cockpit: Cockpit) -> str | None:
    if cockpit.connection.has_terminal:
        return None
    return "There is an agent pane only under `stepwatch run`"


def refuse_if_hasty(cockpit: Cockpit) -> None:
    """Raises for a key that was on its way when a gate asked, so that it approves no call."""
    if cockpit.run.status.question and cockpit.connection.question_age() < _MIN_SECONDS_TO_READ:
        raise StepwatchError("A gate has just asked about this call", "Read it, and press again")
