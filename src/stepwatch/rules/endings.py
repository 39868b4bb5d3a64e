"""Whether the agent had said its last word. If not, passing checks do not show a finished task."""

from itertools import takewhile

from stepwatch.model.rows import is_request
from stepwatch.model.run import Run
from stepwatch.model.words import EXPORTED_EARLY, STOPPED_BY_USER


def is_in_a_turn(run: Run) -> bool:
    """A slash command begins none."""
    if not run.turns or (last := run.turns[-1]).step < len(run.steps):
        return True
    return any(map(is_request, takewhile(lambda row: row.at > last.at, reversed(run.rows))))


def ended_early(run: Run) -> bool:
    """To stop an agent that has said its last word is the usual end of a run on screen."""
    if run.ended and run.ended.reason in (STOPPED_BY_USER, EXPORTED_EARLY):
        return is_in_a_turn(run)
    return run.ended is not None and run.ended.failed
