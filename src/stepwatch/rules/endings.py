"""Whether the agent had said its last word. If not, passing checks do not show a finished task."""

from itertools import takewhile

from stepwatch.model.rows import is_request
from stepwatch.model.run import Run
from stepwatch.model.words import EXPORTED_EARLY, STOPPED_BY_USER


def is_in_a_turn(run: Run) -> bool:
    """Whether a step or a request came after the last turn's end. A slash command is neither."""
    if not run.turns:
        return True
    last = run.turns[-1]
    if last.step < len(run.steps):
        return True
    later_rows = takewhile(lambda row: row.at > last.at, reversed(run.rows))
    return any(map(is_request, later_rows))


def ended_early(run: Run) -> bool:
    """Whether the run failed, or was cut off in the middle of a turn."""
    if run.ended is None:
        return False
    if run.ended.reason in (STOPPED_BY_USER, EXPORTED_EARLY):
        return is_in_a_turn(run)  # To stop an agent between turns is the usual end of a run.
    return run.ended.failed
