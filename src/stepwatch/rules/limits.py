"""The budget that verification earns, and the hard limits beside it."""

from stepwatch.model.findings import BUDGET, Finding, Level
from stepwatch.model.meter import Mark
from stepwatch.model.run import Run
from stepwatch.model.text import counted
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.rules.headline import what_fails

UNCHECKED_WARNING = 10
"""With no usable check, this many changes give a warning, and no number of them a hold."""
_PROGRESS_LASTS = 10
"""Changes for which a fall in the failures counts as going on."""
_CHANGES_MOST = 100


def has_usable_check(run: Run) -> bool:
    """Not if there is none, or if one that was red from the start rules out a good verdict."""
    ledger = run.ledger
    if not (ledger.contract.checks and ledger.contract.manner.verifies):
        return False
    if ledger.latest is None or ledger.latest.confirmed:
        return True
    for check in ledger.latest.checks:
        result = ledger.latest.results[check.name]
        if result.cannot_compare and not check.is_required:
            return False
        if result.verdict == Verdict.ERROR and not ledger.has_passed(check.name):
            return False
    return True


def allowance(run: Run) -> int | None:
    """How many unverified changes hold the agent; None if no number does."""
    return (run.ledger.contract.limits.unverified or None) if has_usable_check(run) else None


def _failures(verification: Verification) -> int:
    bad = (result for result in verification.results.values() if not result.verdict.good)
    return sum(len(result.failed) or 1 for result in bad)


def failures_are_falling(run: Run) -> bool:
    """A recent verdict has fewer than the one before it, and none since has had more."""
    later: tuple[int, int] | None = None
    for age, n in enumerate(reversed(run.meter.changing[-_CHANGES_MOST:])):
        verification = run.ledger.judged(run.steps[n - 1].after)
        if verification and verification.verdict != Verdict.ERROR:
            count = _failures(verification)
            if later and later[0] != count:
                return later[0] < count and later[1] < _PROGRESS_LASTS
            later = count, age
    return False


def spent(run: Run) -> Finding | None:
    most, count = allowance(run), run.meter.unverified
    if most is None or count < most:
        return None
    judged, verdict = run.ledger.judged(run.checkpoint), ""
    if judged:
        is_red = judged.verdict == Verdict.FAIL
        verdict = f", and {what_fails(judged) if is_red else f'the checks say {judged.verdict}'}"
    message = f"{counted(count, 'change')} with no good verdict{verdict}"
    return Finding(BUDGET, Level.HOLD, len(run.steps), message)


def unchecked(run: Run) -> Finding | None:
    contract, count = run.ledger.contract, run.meter.unverified
    if count < UNCHECKED_WARNING or not contract.limits.unverified or has_usable_check(run):
        return None
    why = "the checks cannot give a good verdict" if contract.checks else "there is no check"
    message = f"{counted(count, 'change')} are unverified, and {why}"
    return Finding("unverified", Level.WARN, len(run.steps), message)


def past_steps(run: Run, since: Mark) -> Finding | None:
    most = run.ledger.contract.limits.steps
    if not most or len(run.steps) - since.step < most:
        return None
    taken = counted(len(run.steps) - since.step, "step")
    return Finding(
        "max_steps", Level.HOLD, len(run.steps), f"the agent has taken {taken}, the limit"
    )


def past_tokens(run: Run, since: Mark) -> Finding | None:
    most, used = run.ledger.contract.limits.tokens, run.tokens.total
    if not most or used - since.tokens < most:
        return None
    message = f"the agent has used {used - since.tokens:,} tokens, and the limit is {most:,}"
    return Finding("max_tokens", Level.HOLD, len(run.steps), message)


def past_minutes(run: Run, since: Mark, now: float) -> Finding | None:
    most = run.ledger.contract.limits.minutes
    if not most or now - since.at < most * 60:
        return None
    message = f"the agent has worked for {most:g} minute{'s' * (most != 1)}, the limit"
    return Finding("max_minutes", Level.HOLD, len(run.steps), message)
