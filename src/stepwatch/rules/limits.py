"""The budget of unverified changes, and the hard limits on steps, tokens and time."""

from stepwatch.model.findings import BUDGET, Finding, Level
from stepwatch.model.run import Run
from stepwatch.model.text import counted
from stepwatch.model.usage import UsageMark
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.rules.headline import what_fails

UNCHECKED_WARNING = 10
"""With no usable check, this many changes give a warning, and no number of them a hold."""
_PROGRESS_LASTS = 10
"""Changes for which a fall in the failures counts as going on."""
_MAX_CHANGES_BACK = 100


def has_usable_check(run: Run) -> bool:
    """Whether there are checks, and none that was red from the start rules out a good verdict."""
    verdicts = run.verdicts
    if not (verdicts.contract.checks and verdicts.contract.profile.verifies):
        return False
    if verdicts.latest is None or verdicts.latest.confirmed:
        return True
    for check in verdicts.latest.checks:
        result = verdicts.latest.results[check.name]
        if result.cannot_compare and not check.is_required:
            return False
        if result.verdict == Verdict.ERROR and not verdicts.has_passed(check.name):
            return False
    return True


def allowance(run: Run) -> int | None:
    """Gives how many unverified changes hold the agent. None if no number does."""
    if not has_usable_check(run):
        return None
    return run.contract.limits.unverified or None


def failures_are_falling(run: Run) -> bool:
    """Whether a recent verdict has fewer failures than the one before, and none since has more."""
    later_count, later_age = None, 0
    for age, n in enumerate(reversed(run.usage.changing_steps[-_MAX_CHANGES_BACK:])):
        verification = run.verdicts.judged(run.steps[n - 1].after)
        if verification is None or verification.verdict == Verdict.ERROR:
            continue
        count = _count_failures(verification)
        if later_count is not None and later_count != count:
            return later_count < count and later_age < _PROGRESS_LASTS
        later_count, later_age = count, age
    return False


def _count_failures(verification: Verification) -> int:
    """Counts the failing tests. A bad check that names none counts as one."""
    bad = (result for result in verification.results.values() if not result.verdict.good)
    return sum(max(len(result.failed), 1) for result in bad)


def spent(run: Run) -> Finding | None:
    """Notices that the agent has made as many unverified changes as the budget allows."""
    allowed, count = allowance(run), run.usage.unverified
    if allowed is None or count < allowed:
        return None
    message = f"{counted(count, 'change')} with no good verdict"
    verification = run.verdicts.judged(run.checkpoint)
    if verification and verification.verdict == Verdict.FAIL:
        message += f", and {what_fails(verification)}"
    elif verification:
        message += f", and the checks say {verification.verdict}"
    return Finding(BUDGET, Level.HOLD, len(run.steps), message)


def unchecked(run: Run) -> Finding | None:
    """Notices that changes pile up while no check can verify them."""
    contract, count = run.contract, run.usage.unverified
    if count < UNCHECKED_WARNING or not contract.limits.unverified or has_usable_check(run):
        return None
    why = "the checks cannot give a good verdict" if contract.checks else "there is no check"
    message = f"{counted(count, 'change')} are unverified, and {why}"
    return Finding("unverified", Level.WARN, len(run.steps), message)


def past_steps(run: Run, since: UsageMark) -> Finding | None:
    """Notices that the agent has reached the limit on steps."""
    limit, taken = run.contract.limits.steps, len(run.steps) - since.step
    if not limit or taken < limit:
        return None
    message = f"the agent has taken {counted(taken, 'step')}, the limit"
    return Finding("max_steps", Level.HOLD, len(run.steps), message)


def past_tokens(run: Run, since: UsageMark) -> Finding | None:
    """Notices that the agent has reached the limit on tokens."""
    limit, used = run.contract.limits.tokens, run.tokens.total - since.tokens
    if not limit or used < limit:
        return None
    message = f"the agent has used {used:,} tokens, and the limit is {limit:,}"
    return Finding("max_tokens", Level.HOLD, len(run.steps), message)


def past_minutes(run: Run, since: UsageMark, now: float) -> Finding | None:
    """Notices that the agent has reached the limit on time."""
    limit = run.contract.limits.minutes
    if not limit or now - since.at < limit * 60:
        return None
    unit = "minute" if limit == 1 else "minutes"
    message = f"the agent has worked for {limit:g} {unit}, the limit"
    return Finding("max_minutes", Level.HOLD, len(run.steps), message)
