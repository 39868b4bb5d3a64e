"""Takes hooks in, and answers each exactly once."""

from stepwatch.agents.hooks import Answer, Hook, Moment
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN, Outcome
from stepwatch.model.run import Run
from stepwatch.model.words import NOT_RUN, PAUSED_BY_USER, PREFIX
from stepwatch.rules.stages import restatement
from stepwatch.supervisor.hold import agent_messages as messages
from stepwatch.supervisor.hold.calls import answer_call
from stepwatch.supervisor.hold.effects import BeginBatch
from stepwatch.supervisor.hold.limits import watch_limits
from stepwatch.supervisor.hold.stages import reopen_unsigned_stage
from stepwatch.supervisor.hold.state import Pause, PendingHook
from stepwatch.supervisor.hold.transition import Transition
from stepwatch.supervisor.hold.turn_end import answer_turn_end

MAY_WAIT = (Moment.BEFORE_CALL, Moment.BEFORE_REQUEST, Moment.TURN_END)
"""Hooks at other moments are answered as they arrive."""

INTERRUPTED = Answer(f"{PREFIX} {NOT_RUN}the user interrupted you.", refuse=True)
STILL_HELD = Answer(f"{PREFIX} {NOT_RUN}the user has paused you. Make it again.", refuse=True)
_DENIED_BEFORE = Answer(f"{PREFIX} {NOT_RUN}this call was refused.", refuse=True)


def standing_answer(hook: Hook, run: Run) -> Answer | None:
    """Gives the answer that a call has had, if its hook only asks about it a second time."""
    if not (hook.is_recheck and hook.call and hook.call.id in run.by_call):
        return None
    if run.by_call[hook.call.id].outcome == Outcome.DENIED:
        return _DENIED_BEFORE
    return Answer()


def take_hook(change: Transition, pending: PendingHook) -> None:
    """Answers a hook at once, or leaves it pending for the next tick."""
    hook = pending.hook
    answer = standing_answer(hook, change.run)
    if answer:
        change.answer(pending, answer)
        return
    if hook.moment not in MAY_WAIT:
        change.answer(pending, _answer_at_once(change, hook))
        return
    change.update(pending=(*change.state.pending, pending))
    if hook.call:
        # The session may have shown the call before there were hooks. It has not begun.
        others = tuple(call for call in change.state.running if call.id != hook.call.id)
        change.update(running=others, in_turn=change.state.in_turn or hook.agent == MAIN)
    elif hook.moment != Moment.BEFORE_REQUEST:
        change.record(ev.TurnEnded(change.now, hook.text))
        change.end_turn()


def _answer_at_once(change: Transition, hook: Hook) -> Answer:
    match hook.moment:
        case Moment.PROMPT:
            if not change.state.in_turn:
                change.forget_outdated_plans(MAIN)
            change.update(in_turn=True, asking=None)
            return messages.news_answer(change, hook)
        case Moment.ASKING:
            change.update(asking=change.state.asking or hook.text)
        case Moment.ANSWERED:
            change.update(asking=None)
        case Moment.AFTER_CALL:
            change.update(asking=None)
            return messages.news_answer(change, hook)
        case Moment.AFTER_BATCH:
            change.update(asking=None)
            return _let_model_be_asked(change, hook)
        case Moment.COMPACTED:
            change.update(reports_compactions=True)
            restate_task(change)
            return messages.news_answer(change, hook)
        case Moment.TURN_FAILED:
            change.end_turn()
    return Answer()


def restate_task(change: Transition) -> None:
    """Reminds the model of its task and the rules, after a compaction."""
    if change.contract.profile.holds:
        messages.remind(change, restatement(change.run))


def tick(change: Transition) -> None:
    """Makes the next decision that is due: on the oldest hook that allows one, else on the limits.

    It stops at the first effect, since the run has to take that in before the next decision.
    """
    change.update(check_wait=None)
    requests_last = sorted(
        change.state.pending, key=lambda pending: pending.hook.moment == Moment.BEFORE_REQUEST
    )
    for pending in requests_last:
        answer = _answer_if_due(change, pending)
        if answer:
            change.answer(pending, answer)
        if change.effects:
            return
    if change.run.checkpoint and not change.run.ended:
        reopen_unsigned_stage(change)
        watch_limits(change)


def drop_withdrawn_question(change: Transition) -> None:
    """Ends a gate's hold once its call is no longer pending, and leaves the user's own pause."""
    state = change.state
    pause = state.pause
    if pause is None or pause.question is None or state.questioned or state.is_ending:
        return
    if pause.later_reason:
        change.update(pause=Pause(pause.later_reason))
    elif pause.question.was_stepping:
        change.update(pause=Pause(PAUSED_BY_USER))
    else:
        change.update(pause=None)


def _answer_if_due(change: Transition, pending: PendingHook) -> Answer | None:
    hook = pending.hook
    if hook.moment == Moment.BEFORE_REQUEST:
        return _answer_request(change, pending)
    if hook.call:
        return answer_call(change, pending, hook.call)
    return answer_turn_end(change, hook)


def _answer_request(change: Transition, pending: PendingHook) -> Answer | None:
    """Gives the answer to the hook before a request to the model, or None if it has to wait."""
    state = change.state
    if not state.is_ending:
        # A model that is asked while its call is held would go on without that call.
        if any(call.agent == pending.hook.agent for call in state.pending_calls):
            return None
        if (
            state.pause
            and pending.may_act_unhooked
            and not _step_covers_request(change, state.pause)
        ):
            return None
    if not state.running:
        change.update(asking=None)
    return _let_model_be_asked(change, pending.hook)


def _step_covers_request(change: Transition, pause: Pause) -> bool:
    """Whether a single step lets a request through. It covers one, and the call that follows."""
    if pause.has_let_request_through or not pause.permits:
        change.update_pause(permits=0, has_let_request_through=False)
        return False
    change.update_pause(has_let_request_through=True)
    return True


def _let_model_be_asked(change: Transition, hook: Hook) -> Answer:
    """Gives the last answer before the model plans anew."""
    answer = messages.news_answer(change, hook)
    change.update(reports_batches=True)
    change.effects.append(BeginBatch(hook.agent))
    if hook.agent != MAIN or change.state.news is None:
        change.forget_outdated_plans(hook.agent)
    return answer
