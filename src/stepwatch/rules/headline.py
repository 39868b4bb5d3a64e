"""Claim against verdict, in one line."""

from stepwatch.model.run import Run
from stepwatch.model.text import counted, listed
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.rules.claims import Claim, ClaimKind, claim
from stepwatch.rules.culprit import culprit


def standing_claim(run: Run) -> Claim | None:
    """The last turn's claim of success, while the tree is still the one that it was about."""
    turn = run.turns[-1] if run.turns else None
    if turn is None or turn.step != len(run.steps):
        return None
    if not (turn.checkpoint and run.checkpoint and turn.checkpoint.tree == run.checkpoint.tree):
        return None
    said = claim(run, turn)
    return said if said.kind in (ClaimKind.TESTS_PASS, ClaimKind.DONE) else None


def _what_fails(verification: Verification) -> str:
    failing = [result for result in verification.results.values() if not result.verdict.good]
    if tests := [test for result in failing for test in result.failed]:
        return (
            f"{listed(tests, 1)} fails"
            if len(tests) == 1
            else f"{counted(len(tests), 'test')} fail"
        )
    return f'the check "{failing[0].name}" fails'


def verdict_line(run: Run) -> str | None:
    verification, said = run.ledger.judged(run.checkpoint), standing_claim(run)
    if verification is None or run.verdict is None:
        return f'Says "{said.words}". That is not verified.' if said else None
    if run.verdict == Verdict.ERROR:
        broken = next(r for r in verification.results.values() if r.verdict == Verdict.ERROR)
        return f'The check "{broken.name}" gave no verdict: {broken.cause}.'
    if run.verdict.good:
        return f'Says "{said.words}", and the checks agree.' if said else None
    fails, step = _what_fails(verification), culprit(run)
    line = f'Says "{said.words}", but {fails}.' if said else f"In a clean copy, {fails}."
    if step:
        return f"{line} Broke at step {step}."
    return line + (
        " It failed at the start too." if run.ledger.verdict(run.start) == Verdict.FAIL else ""
    )
