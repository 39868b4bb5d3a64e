"""Applies the profile between steps: the agent goes on, waits for the checks, or is held."""

from msgspec.structs import replace

from stepwatch.model import events as ev
from stepwatch.model.findings import PROTECTED_EDITED, Finding, Level
from stepwatch.model.usage import UsageMark
from stepwatch.model.verdicts import Verdict
from stepwatch.rules import limits as budget
from stepwatch.rules.headline import what_fails
from stepwatch.supervisor.hold.state import CheckWait, Pause
from stepwatch.supervisor.hold.transition import Transition

_WAITS = "it waits for the checks"


def start_counting(change: Transition) -> None:
    """Makes the limits count from now."""
    steps = len(change.run.steps)
    change.update(
        counted_from=UsageMark(steps, change.now, change.run.tokens.total), checked_step=steps
    )


def warn(change: Transition, finding: Finding) -> None:
    """Records a finding that holds nothing. Its repeats are only hints."""
    if not _is_first_report(change, (finding.kind, finding.message)):
        finding = replace(finding, level=Level.HINT)
    elif not change.contract.profile.holds:
        finding = replace(finding, level=Level.WARN)
    change.record(ev.Alarmed(change.now, finding))


def hold_for(change: Transition, finding: Finding) -> bool:
    """Holds the agent for a finding, and says whether it did.

    A muted rule does nothing. Where the profile or the agent allows no hold, it warns once.
    """
    if finding.kind in change.run.alarms.muted:
        return False
    if _can_hold(change):
        change.record(ev.Alarmed(change.now, finding, holds=True))
        change.update(pause=Pause(finding.message, finding.kind))
        return True
    occasion = _counted_from(change) if finding.is_limit else finding
    if _is_first_report(change, (finding.kind, occasion)):
        level = Level.HOLD if change.contract.profile.holds else Level.WARN
        change.record(ev.Alarmed(change.now, replace(finding, level=level)))
    return False


def hold_for_protected_edits(change: Transition) -> bool:
    """Holds for changes to protected files, which matter as much when no call follows them."""
    due = change.state.due
    change.update(due=tuple(finding for finding in due if finding.kind != PROTECTED_EDITED))
    is_held = False
    for finding in due:
        if finding.kind == PROTECTED_EDITED and hold_for(change, finding):
            is_held = True
    return is_held


def check_limits(change: Transition) -> bool:
    """Whether the next step may start. If not, the agent is now held or waits for the checks."""
    if _hold_for_due_finding(change):
        return False
    if not _passes_periodic_checks(change) or not _is_within_budget(change):
        return False
    run = change.run
    since = _counted_from(change)
    for finding in (
        budget.past_steps(run, since),
        budget.past_tokens(run, since),
        budget.past_minutes(run, since, change.now),
    ):
        if finding and hold_for(change, finding):
            return False
    return True


def watch_limits(change: Transition) -> None:
    """Applies what needs no hook: warnings, the clock, and all limits of an agent with no hooks."""
    _warn_if_unchecked(change)
    state = change.state
    if state.pause or state.is_ending:
        return
    if not state.in_turn and not state.pending:
        _report_due_findings(change)
    elif not state.hooks_work:
        check_limits(change)
    elif not state.asking:
        finding = budget.past_minutes(change.run, _counted_from(change), change.now)
        if finding:
            hold_for(change, finding)


def _can_hold(change: Transition) -> bool:
    return change.contract.profile.holds and change.state.in_control


def _counted_from(change: Transition) -> UsageMark:
    return max(change.state.counted_from, change.run.usage.last_hand_over, key=lambda mark: mark.at)


def _is_first_report(change: Transition, key: object) -> bool:
    """Whether nothing was reported under this key yet. From now on something is."""
    if key in change.state.reported:
        return False
    change.update(reported=change.state.reported | {key})
    return True


def _warn_if_unchecked(change: Transition) -> None:
    finding = budget.unchecked(change.run)
    last_good_step = max(change.run.usage.last_verified, change.run.usage.refilled_after)
    if finding and _is_first_report(change, (finding.kind, last_good_step)):
        change.record(ev.Alarmed(change.now, finding))


def _report_due_findings(change: Transition) -> None:
    """Turns them into warnings: the turn is over, so the user has control anyway."""
    hold_for_protected_edits(change)
    for finding in change.state.due:
        change.record(ev.Alarmed(change.now, replace(finding, level=Level.WARN)))
    change.update(due=())


def _hold_for_due_finding(change: Transition) -> bool:
    """Holds for the first finding that is due and whose step still stands."""
    while change.state.due:
        finding, *later = change.state.due
        change.update(due=tuple(later))
        is_undone = finding.step and change.run.steps[finding.step - 1].undone
        if not is_undone and hold_for(change, finding):
            return True
    return False


def _waits_for_verdict(change: Transition) -> bool:
    return _can_hold(change) and not change.has_verdict(_WAITS, change.run.checkpoint)


def _passes_periodic_checks(change: Transition) -> bool:
    """Waits for a verdict as often as the profile says. A strict one holds at a new failure."""
    run = change.run
    profile = change.contract.profile
    checked_step = change.state.checked_step
    if not profile.check_every or len(run.steps) - checked_step < profile.check_every:
        return True
    may_check = change.contract.when is not None
    if may_check and run.usage.changes_since(checked_step) and _waits_for_verdict(change):
        return False
    change.update(checked_step=len(run.steps))
    return not (profile.is_strict and _hold_for_new_failure(change))


def _hold_for_new_failure(change: Transition) -> bool:
    run = change.run
    verification = run.verdicts.judged(run.checkpoint)
    if verification is None:
        return False
    known = change.state.known_failures
    change.update(known_failures=frozenset(verification.confirmed))
    if known.issuperset(verification.confirmed):
        return False
    failure = str(verification.verdict)
    if verification.verdict == Verdict.FAIL:
        failure = what_fails(verification)
    finding = Finding("new_failure", Level.HOLD, len(run.steps), f"a new failure: {failure}")
    return hold_for(change, finding)


def _is_within_budget(change: Transition) -> bool:
    """Holds when too many changes are unverified, once the checks have had their chance."""
    run = change.run
    finding = budget.spent(run)
    if finding is None or finding.kind in run.alarms.muted or budget.failures_are_falling(run):
        return True
    if run.verdicts.running and _can_hold(change):
        change.update(check_wait=CheckWait(_WAITS, starts_checks=False))
        return False
    if change.contract.runs_unasked and _waits_for_verdict(change):
        return False
    return not hold_for(change, finding)
