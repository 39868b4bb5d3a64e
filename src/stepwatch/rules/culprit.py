"""The step that broke the checks, where the verdicts at hand prove it."""

from stepwatch.model.run import Run
from stepwatch.model.verdicts import Verdict


def culprit(run: Run) -> int | None:
    """The step that began the last red stretch: green just before it, red just after."""
    if run.verdict != Verdict.FAIL:
        return None
    for step in run.lineage(run.tip):
        after, before = run.ledger.verdict(step.after), run.ledger.verdict(step.before)
        if after and after.good:
            return None  # It broke later, at a step with no verdict or between steps.
        if before and before.good:
            certain = after == Verdict.FAIL and not (step.shared or step.approximate)
            return step.n if certain else None
    return None
