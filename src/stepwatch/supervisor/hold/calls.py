"""Decides whether a pending call starts, is refused, or waits."""

from stepwatch.agents.hooks import Answer
from stepwatch.model.calls import MAIN, Call
from stepwatch.model.findings import BREAKPOINT, Finding, Level
from stepwatch.model.policy import Decision, Ruling
from stepwatch.model.text import one_line
from stepwatch.model.words import DENIED_A_CALL, DENIED_BY_GATE, NOT_RUN, PREFIX
from stepwatch.supervisor.hold import agent_messages as messages
from stepwatch.supervisor.hold.limits import check_limits, hold_for, warn
from stepwatch.supervisor.hold.state import GateQuestion, PendingHook
from stepwatch.supervisor.hold.transition import Transition

STOPPED = Answer(f"{PREFIX} The user stopped this run.", refuse=True, halt=True)
_UNAPPROVED = Answer(f"{PREFIX} {NOT_RUN}the user has not approved this call.", refuse=True)
_PLANNED_EARLIER = "This call was not run, since it was planned before those changes."
_UNREAD = f"{PREFIX} {NOT_RUN}read this message first, and make the call again if it still fits."
_NO_WAY_ROUND = "Do not reach the same end by other means. If it is needed, say so and stop."
_MAX_SHOWN_REASON = 1200
"""Characters of a gate's reason on the screen. The agent gets all of it."""


def answer_call(change: Transition, pending: PendingHook, call: Call) -> Answer | None:
    """Gives the answer to a call's hook, or None if it has to wait."""
    state = change.state
    if state.is_released:
        return _let_go(change, pending, call)
    if state.is_ending:
        if not state.is_ended_by_rule:
            change.record_refusal(call, f"{NOT_RUN}the run was stopped.")
        return STOPPED
    if not state.lets_calls_start:
        return None
    refusal = _refuse_if_outdated(change, call) or _refuse_if_overdue(change, call)
    if refusal:
        return refusal
    is_single_step = state.pause is not None
    if not is_single_step and not _may_go_on(change, pending, call):
        return None
    if pending.ruling and pending.ruling.kind not in change.run.alarms.muted:
        if change.contract.profile.holds:
            return _enforce(change, pending, call, pending.ruling)
        warn(change, _gate_finding(change, pending.ruling, Level.WARN, "this call "))
    change.use_permit()
    change.start_call(call)
    return messages.news_answer(change, pending.hook)


def _may_go_on(change: Transition, pending: PendingHook, call: Call) -> bool:
    """Whether the limits and the breakpoints let a call through. A single step skips both."""
    if not check_limits(change):
        return False
    if pending.has_met_breakpoint:
        return True
    step = len(change.run.steps) + 1
    for breakpoint in change.contract.breakpoints:
        if breakpoint.step == step or breakpoint in pending.breakpoints:
            change.update_hook(pending.id, has_met_breakpoint=True)
            message = f"the breakpoint {breakpoint.words}, at {call.summary}"
            return not hold_for(change, Finding(BREAKPOINT, Level.HOLD, step, message))
    return True


def _enforce(change: Transition, pending: PendingHook, call: Call, ruling: Ruling) -> Answer | None:
    """Denies a call that a gate objects to, or asks the user about it."""
    state = change.state
    if ruling.decision == Decision.DENY or state.traits.is_headless:
        return _deny(change, call, ruling)
    if not hold_for(change, _gate_finding(change, ruling, Level.HOLD, "this call ")):
        return _UNAPPROVED  # The hooks have been removed meanwhile.
    change.update_pause(question=GateQuestion(pending.id, was_stepping=state.pause is not None))
    return None


def _deny(change: Transition, call: Call, ruling: Ruling) -> Answer:
    why = f"it {ruling.reason}."
    if ruling.decision == Decision.ASK:
        why += " That needs the user's approval, and nobody can be asked in this run."
    change.use_permit()
    change.record_refusal(call, DENIED_BY_GATE + why)
    warn(change, _gate_finding(change, ruling, Level.WARN, DENIED_A_CALL))
    reason = f"{PREFIX} This call was denied: {why} {_NO_WAY_ROUND}"
    return messages.refusal_answer(change, call.agent, reason)


def _gate_finding(change: Transition, ruling: Ruling, level: Level, opening: str) -> Finding:
    message = opening + one_line(ruling.reason, _MAX_SHOWN_REASON)
    return Finding(ruling.kind, level, len(change.run.steps) + 1, message, ruling.path)


def _let_go(change: Transition, pending: PendingHook, call: Call) -> Answer:
    """Answers a call of an agent that goes on unwatched, with the last news that it will get."""
    if pending.ruling:
        return _UNAPPROVED
    refusal = _refuse_if_outdated(change, call)
    if refusal:
        return refusal
    answer = messages.news_answer(change, pending.hook)
    return _refuse_if_overdue(change, call) or answer


def _refuse_if_outdated(change: Transition, call: Call) -> Answer | None:
    """Refuses a call that was planned before the user changed the files."""
    news = messages.outdating_news(change.state, call)
    if news is None:
        return None
    if not change.state.reports_batches:  # Nothing would tell that the model has planned anew.
        change.forget_outdated_plans(call.agent)
    text = messages.take_text(change, call.agent)
    if not text:
        text = f"{PREFIX} The files were changed." if call.agent == MAIN else news.text
    change.record_refusal(call, f"{NOT_RUN}it was planned before the files were changed.")
    return messages.refusal_answer(change, call.agent, f"{text}\n{_PLANNED_EARLIER}")


def _refuse_if_overdue(change: Transition, call: Call) -> Answer | None:
    """Gives a message that was too long for earlier answers, in place of the call's result."""
    if call.agent not in change.state.overdue:
        return None
    change.record_refusal(call, f"{NOT_RUN}the agent was given a long message first.")
    return messages.refusal_answer(change, call.agent, _UNREAD)
