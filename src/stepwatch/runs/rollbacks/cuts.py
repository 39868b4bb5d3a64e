"""Finds where a conversation is cut, so that it holds nothing later than a step."""

from pathlib import Path

from msgspec import Struct

from stepwatch.agents.conversation import ConversationCutter, Cut
from stepwatch.errors import StepwatchError
from stepwatch.model.calls import MAIN, Action
from stepwatch.model.rows import Step, is_request
from stepwatch.model.run import Run
from stepwatch.model.text import counted
from stepwatch.runs.rollbacks.overlaps import subagents_cut_short

_MAX_UNLOGGED_STEPS = 3
"""A session that lacks more steps than this does not merely lag behind."""


class Rewind(Struct, frozen=True):
    """A planned cut of a session after a step."""

    step: int
    session: Path
    cut: Cut
    forgotten: tuple[int, ...]
    """Steps that stand, and that the cut has to leave out."""


def plan_cut(
    run: Run, n: int, conversation: ConversationCutter, whole: str | None = None
) -> Rewind:
    """Plans the cut after step `n`. With `whole`, that session is kept to its end."""
    session = whole or _session_at(run, n)
    if session is None:
        raise StepwatchError("the agent has named no session")
    replies = _steps_by_reply(run, conversation, Path(session))
    standing = list(run.lineage(n))
    keep = len(replies) if whole else _count_replies_to_keep(run, n, replies, set(standing))
    kept = [step for reply in replies[:keep] for step in reply]
    forgotten = _forgotten_steps(standing, kept, session)
    goes_onward = bool(whole or forgotten or not kept)
    return Rewind(n, Path(session), Cut(keep, goes_onward), forgotten)


def describe_cut(run: Run, rewind: Rewind) -> tuple[str, list[str]]:
    """Says what becomes of the conversation, and gives the warnings that go with that."""
    where = f"step {rewind.step}" if rewind.step else "your first prompt"
    warnings = []
    if rewind.forgotten:
        where = f"just before step {rewind.forgotten[0]}"
        warnings.append(_explain_earlier_cut(run, rewind, where))
    if subagents_cut_short(run, rewind.step, rewind.forgotten):
        warnings.append(
            "A subagent was at work in the background then, and does not go on. "
            "The agent is told which of its calls stand."
        )
    prompts = _count_prompts_after(run, rewind.step)
    if prompts and not rewind.cut.onward:
        warnings.append(f"The agent also forgets {counted(prompts, 'later prompt')} of yours.")
    words = f"The conversation goes back to {where}: the agent restarts on a copy, with your flags."
    return words, warnings


def _session_at(run: Run, n: int) -> str | None:
    steps = (*run.lineage(n), *run.steps[:1])
    return next((step.session for step in steps if step.session), run.session)


def _steps_by_reply(run: Run, conversation: ConversationCutter, session: Path) -> list[list[Step]]:
    """Gives, for each reply of the model in the session, the steps that it called for."""
    try:
        ids_by_reply = conversation.replies(session)
    except OSError as error:
        raise StepwatchError(f"its session cannot be read ({error.strerror})") from None
    steps = {step.logged_as or step.call.id: step for step in run.steps}
    return [[steps[id] for id in ids if id in steps] for ids in ids_by_reply]


def _count_replies_to_keep(run: Run, n: int, replies: list[list[Step]], standing: set[Step]) -> int:
    """Counts the replies up to the last whose calls all stand. A reply is kept whole, or not."""
    with_standing = [place for place, reply in enumerate(replies) if standing.intersection(reply)]
    if not with_standing:
        return _count_replies_before_any_step(run, replies)
    place = with_standing[-1]
    last = replies[place]
    if _is_inside_subagent(run, n, last) or any(step.n > n for step in last):
        return place
    return place + 1


def _count_replies_before_any_step(run: Run, replies: list[list[Step]]) -> int:
    for place, reply in enumerate(replies):
        if reply:
            return place
    if replies and len(run.steps) > _MAX_UNLOGGED_STEPS:
        raise StepwatchError("the run's steps were not found in its session")
    return len(replies)


def _is_inside_subagent(run: Run, n: int, reply: list[Step]) -> bool:
    """Whether a subagent that this reply started has more steps after step `n`."""
    following = next((step for step in run.steps[n:] if step.previous == n), None)
    if following is None or following.call.agent == MAIN:
        return False
    return any(step.call.action == Action.SPAWN and step.n != n for step in reply)


def _forgotten_steps(standing: list[Step], kept: list[Step], session: str) -> tuple[int, ...]:
    """Gives, oldest first, the standing steps that come after the kept part of the session."""
    last_kept = max((step.n for step in kept), default=0)
    missing = [step for step in standing if step.n > last_kept and step.session == session]
    if kept and not any(step.call.agent == MAIN for step in missing):
        return ()  # They are the work of a subagent whose call is kept.
    return tuple(step.n for step in reversed(missing))


def _explain_earlier_cut(run: Run, rewind: Rewind, where: str) -> str:
    forgotten = rewind.forgotten
    if any(run.steps[n - 1].call.agent != MAIN for n in forgotten):
        cause = "inside a subagent's work"
    elif rewind.step == len(run.steps) and not run.status.pending:
        cause = "not whole in the session"
    else:
        cause = "inside a batch of calls"
    those = f"step {forgotten[0]}"
    if len(forgotten) > 1:
        those = f"steps {forgotten[0]} to {forgotten[-1]}"
    return (
        f"Step {rewind.step} is {cause}, so the cut falls {where}. "
        f"The agent is told that it made {those}."
    )


def _count_prompts_after(run: Run, n: int) -> int:
    later_steps = {step.n for step in run.lineage(run.tip) if step.n >= n}
    return sum(row.step in later_steps for row in run.rows if is_request(row))
