"""Says what state a hold is in, as the screen and `status` show it."""

from stepwatch.model.states import State, Status
from stepwatch.supervisor.hold.state import HoldState, Pause

_NO_HOOKS = "no hooks reach stepwatch, so it cannot hold this agent"
_AWAITS_RESTART = "the hooks are installed, and the agent loads them when you start it again"


def status_of(hold: HoldState, now: float) -> Status:
    """Gives the status, but for what the hold does not know: processes, and the checks' switch."""
    state, reason = _state_and_reason(hold, now)
    if not reason and not hold.in_control:
        reason = _AWAITS_RESTART if hold.awaits_restart else _NO_HOOKS
    question = ""
    if hold.questioned and hold.questioned.hook.call:
        question = hold.questioned.hook.call.id
    return Status(
        state,
        reason,
        paused=hold.pause is not None,
        pending=hold.pending_calls,
        in_control=hold.in_control,
        approximate=hold.traits.stops_processes,
        awaits_restart=hold.awaits_restart,
        rule=hold.rule,
        question=question,
    )


def _state_and_reason(hold: HoldState, now: float) -> tuple[State, str]:
    if hold.asking:
        return State.WAITING, hold.asking
    if hold.check_wait and hold.pause is None:
        return State.RUNNING, hold.check_wait.reason
    if hold.pause and hold.in_control:
        return _while_paused(hold, hold.pause, now)
    if _is_active(hold):
        return State.RUNNING, ""
    return State.IDLE, ""


def _while_paused(hold: HoldState, pause: Pause, now: float) -> tuple[State, str]:
    if hold.are_processes_stopped:
        return State.HELD, pause.reason
    if hold.traits.stops_processes:
        return State.PAUSING, "it is stopped again after its next step"
    if hold.busy_calls:
        call = hold.busy_calls[0]
        return State.PAUSING, f"a call is still running: {call.tool} {call.summary}"
    if now < hold.hooks_ready_at and not hold.pending:
        return State.PAUSING, "the agent is still loading the hooks"
    if pause.permits:
        state = State.PAUSING if _is_active(hold) else State.IDLE
        return state, "the next call may run"
    if hold.pending or not _is_active(hold):
        return State.HELD, pause.reason
    return State.PAUSING, "the model is still answering; its next call will be held"


def _is_active(hold: HoldState) -> bool:
    return hold.in_turn or bool(hold.running)
