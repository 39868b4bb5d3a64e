"""Where a conversation is cut, so that it holds nothing later than a step."""

from pathlib import Path

from msgspec import Struct

from stepwatch.agents.conversation import ConversationCutter, Cut
from stepwatch.errors import StepwatchError
from stepwatch.model.calls import MAIN, Action
from stepwatch.model.rows import Step, is_request
from stepwatch.model.run import Run
from stepwatch.model.text import counted
from stepwatch.runs.rollbacks.overlaps import subagents_cut_short


class Rewind(Struct, frozen=True):
    step: int
    session: Path
    cut: Cut
    forgotten: tuple[int, ...]
    """Steps that stand, and that the cut has to leave out."""


def _session_at(run: Run, n: int) -> str | None:
    steps = (*run.lineage(n), *run.steps[:1])
    return next((step.session for step in steps if step.session), run.session)


def plan_cut(
    run: Run, n: int, conversation: ConversationCutter, whole: str | None = None
) -> Rewind:
    """With `whole`, that session is kept to its end."""
    session = whole or _session_at(run, n)
    if session is None:
        raise StepwatchError("the agent has named no session")
    try:
        ids = conversation.replies(Path(session))
    except OSError as error:
        raise StepwatchError(f"its session cannot be read ({error.strerror})") from None
    known = {step.logged_as or step.call.id: step for step in run.steps}
    replies = [[known[id] for id in reply if id in known] for reply in ids]
    standing = list(run.lineage(n))
    keep = len(replies) if whole else _replies_kept(run, n, replies, set(standing))
    kept = [step for reply in replies[:keep] for step in reply]
    last = max((step.n for step in kept), default=0)
    missing = [step for step in standing if step.n > last and step.session == session]
    if kept and not any(step.call.agent == MAIN for step in missing):
        missing = []  # The work of a subagent whose call is kept.
    forgotten = tuple(step.n for step in reversed(missing))
    return Rewind(n, Path(session), Cut(keep, bool(whole or forgotten or not kept)), forgotten)


def _replies_kept(run: Run, n: int, replies: list[list[Step]], standing: set[Step]) -> int:
    holding = [place for place, reply in enumerate(replies) if standing.intersection(reply)]
    if not holding:
        first = next((place for place, reply in enumerate(replies) if reply), None)
        if first is None and replies and len(run.steps) > 3:
            raise StepwatchError("the run's steps were not found in its session")
        return len(replies) if first is None else first
    last = replies[holding[-1]]
    following = next((step for step in run.steps[n:] if step.previous == n), None)
    is_inside = (
        following is not None
        and following.call.agent != MAIN
        and any(step.call.action == Action.SPAWN and step.n != n for step in last)
    )
    return holding[-1] + (not is_inside and all(step.n <= n for step in last))


def describe_cut(run: Run, rewind: Rewind) -> tuple[str, list[str]]:
    """What happens, and what deserves attention."""
    where = f"step {rewind.step}" if rewind.step else "your first prompt"
    warnings = []
    if forgotten := rewind.forgotten:
        first = run.steps[forgotten[0] - 1]
        where = f"just before step {first.n}"
        nested = any(run.steps[n - 1].call.agent != MAIN for n in forgotten)
        is_last = rewind.step == len(run.steps) and not run.status.pending
        inside = "inside a subagent's work" if nested else "inside a batch of calls"
        inside = "not whole in the session" if is_last and not nested else inside
        those = f"steps {first.n} to {forgotten[-1]}" if forgotten[1:] else f"step {first.n}"
        warnings.append(
            f"Step {rewind.step} is {inside}, so the cut falls {where}. "
            f"The agent is told that it made {those}."
        )
    if subagents_cut_short(run, rewind.step, forgotten):
        warnings.append(
            "A subagent was at work in the background then, and does not go on. "
            "The agent is told which of its calls stand."
        )
    if not rewind.cut.onward and (prompts := _prompts_after(run, rewind.step)):
        warnings.append(f"The agent also forgets {counted(prompts, 'later prompt')} of yours.")
    return (
        f"The conversation goes back to {where}: the agent restarts on a copy, with your flags.",
        warnings,
    )


def _prompts_after(run: Run, n: int) -> int:
    after = {step.n for step in run.lineage(run.tip) if step.n >= n}
    return sum(row.step in after for row in run.rows if is_request(row))
