"""A call or a model reply that gives nothing for long. Time with the user does not count."""

from stepwatch.model.alarm_input import MIN_SILENCE, Silence
from stepwatch.model.calls import Action
from stepwatch.model.findings import Finding, Level
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.shell.waiting import sleeps

STALL = "stall"


def stall(run: Run, now: float) -> Finding | None:
    """Notices a stall that is going on."""
    alarm_input = run.alarm_input
    seconds = now - alarm_input.alive_at
    if run.ended or not alarm_input.at_work or seconds < MIN_SILENCE:
        return None
    running = [step for step in alarm_input.running.values() if step.call.action != Action.SPAWN]
    if not running:
        return _finding(len(run.steps), "the model has given no output", seconds)
    for step in running:
        if _should_be_quick(step):
            return _finding(step.n, "this call has given no result", seconds)
    return None


def past_stall(run: Run, silence: Silence, *, supervised: bool) -> Finding | None:
    """Notices that a silence which has ended was a stall."""
    if not silence.in_call:
        return _finding(silence.step, "the model gave no output", silence.seconds)
    step = run.steps[silence.step - 1]
    # A session does not log its permission prompts, and only they make a file tool slow.
    looks_like_prompt = step.call.command is None or silence.refused
    if looks_like_prompt and not supervised:
        return None
    if not _should_be_quick(step):
        return None
    return _finding(step.n, "this call gave no result", silence.seconds)


def _should_be_quick(step: Step) -> bool:
    return step.call.action not in (Action.PLAN, Action.REASON) and not sleeps(step.call)


def _finding(n: int, what: str, seconds: float) -> Finding:
    return Finding(STALL, Level.HINT, n or None, f"{what} for {seconds // 60:,.0f} minutes")
