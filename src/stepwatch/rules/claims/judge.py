"""Judges what the agent says at the end of a turn: by the verdict, or else by the log."""

from enum import StrEnum

from msgspec import Struct

from stepwatch.model.run import Run, TurnEnd
from stepwatch.model.text import listed
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.model.words import other_worktree_words
from stepwatch.rules.claims.agent_checks import Substitute, substitute
from stepwatch.rules.claims.details import miscounted, not_in_git, was_there_before
from stepwatch.rules.claims.recent_tests import (
    AgentTestRun,
    RecentTests,
    earlier_test_runs,
    recent_tests,
)
from stepwatch.rules.claims.wording import ClaimKind, Wording, wording


class ClaimStatus(StrEnum):
    """How far a claim holds.

    The first two can come from a verdict. All but the first can come from the log alone.
    """

    VERIFIED = "verified"
    CONTRADICTED = "contradicted"
    SUPPORTED = "supported"
    STALE = "stale"
    WEAKER = "weaker"
    UNSUPPORTED = "unsupported"


class Claim(Struct, frozen=True):
    """What the agent said at the end of a turn, and how far that holds."""

    step: int
    kind: ClaimKind
    status: ClaimStatus
    words: str
    """The phrase that makes it."""
    reason: str = ""
    """A clause on why it has that status, where the verdict does not say it all."""
    instead: Substitute | None = None


_StatusAndReason = tuple[ClaimStatus, str]


def claim(run: Run, turn: TurnEnd) -> Claim:
    """Reads what a turn's closing message claims, and judges that."""
    said = wording(turn.message)
    if said.kind in (ClaimKind.FAILURE, ClaimKind.NONE):
        return Claim(turn.step, said.kind, ClaimStatus.UNSUPPORTED, said.words)
    if turn.other_worktree:
        reason = other_worktree_words(turn.other_worktree)
        return Claim(turn.step, said.kind, ClaimStatus.UNSUPPORTED, said.words, reason)
    verification = run.verdicts.judged_in(turn.stage, turn.checkpoint)
    tests = recent_tests(run, turn)
    status, reason = _by_verdict(said, verification) or _by_log(run, turn, said, tests)
    if status != ClaimStatus.CONTRADICTED:
        untrue = miscounted(run, turn, said, tests, verification) or not_in_git(run, turn, said)
        if untrue:
            status, reason = ClaimStatus.CONTRADICTED, untrue
    return Claim(turn.step, said.kind, status, said.words, reason, substitute(tests))


def _by_verdict(said: Wording, verification: Verification | None) -> _StatusAndReason | None:
    """Judges a claim by the verdict on its files. None if there is none, or it does not tell."""
    if verification is None:
        return None
    is_about_tests = said.kind == ClaimKind.TESTS_PASS
    match verification.verdict:
        case Verdict.PASS:
            return _by_proof(said, verification)
        case Verdict.FAIL:
            new = [test for result in verification.results.values() for test in result.new]
            if said.blames_the_past and new:
                return ClaimStatus.CONTRADICTED, f"{listed(new, 1)} did not fail at the start"
            return ClaimStatus.CONTRADICTED, ""
        case Verdict.REVIEW:
            has_failures = any(result.failed for result in verification.results.values())
            if is_about_tests and has_failures and not said.allows_failures:
                return ClaimStatus.CONTRADICTED, ""
            return ClaimStatus.WEAKER, "that awaits your review"
        case Verdict.NO_WORSE if is_about_tests and not said.allows_failures:
            return ClaimStatus.CONTRADICTED, ""
        case Verdict.NO_WORSE:
            return _by_proof(said, verification)
    return None


def _by_proof(said: Wording, verification: Verification) -> _StatusAndReason:
    """Judges a claim that the checks agree with. They cannot vouch for code that they never ran."""
    doubts = (finding for finding in verification.findings if not finding.may_be_accepted)
    doubt = next(doubts, None)
    if doubt and said.says_done:
        return ClaimStatus.WEAKER, doubt.message
    return ClaimStatus.VERIFIED, ""


def _by_log(run: Run, turn: TurnEnd, said: Wording, tests: RecentTests) -> _StatusAndReason:
    """Judges a claim by the tests that the agent ran itself."""
    if not tests.fresh:
        return _without_fresh_tests(run, turn, tests)
    failed = _standing_failure(said, tests)
    if failed:
        return _after_failure(run, turn, said, failed)
    if any(each.is_whole and each.check_run.passed for each in tests.fresh):
        return ClaimStatus.SUPPORTED, ""
    instead = substitute(tests)
    if instead is None:
        last = tests.fresh[0].step
        return ClaimStatus.UNSUPPORTED, f"step {last.n} does not show how the tests went"
    reason = f"it ran only {instead.words}"
    if instead.written not in (None, instead.step):
        reason += f", which it wrote at step {instead.written}"
    return ClaimStatus.WEAKER, reason


def _without_fresh_tests(run: Run, turn: TurnEnd, tests: RecentTests) -> _StatusAndReason:
    last = next((each for each in earlier_test_runs(run, turn) if not each.stashed), None)
    if last is None:
        return ClaimStatus.UNSUPPORTED, "the log shows no run of tests"
    how = "failed" if last.check_run.passed is False else "ran"
    when = f"at step {last.step.n}, before the change at step {tests.last_change}"
    return ClaimStatus.STALE, f"tests last {how} {when}"


def _standing_failure(said: Wording, tests: RecentTests) -> AgentTestRun | None:
    """Gives the latest failure that no later run has made good."""
    made_good: set[str] = set()
    for each in tests.fresh:
        passed = each.check_run.passed
        if passed and (each.is_whole or said.of_some_tests):
            return None
        is_abandoned_script = each.is_own_script and each is not tests.fresh[0]
        if passed is not False:
            made_good.add(each.words)
        elif each.words not in made_good and not is_abandoned_script:
            return each
    return None


def _after_failure(
    run: Run, turn: TurnEnd, said: Wording, failed: AgentTestRun
) -> _StatusAndReason:
    """Judges a claim that was made although these tests failed."""
    fails = f"{failed.words} failed at step {failed.step.n}"
    if said.blames_the_past:
        is_old, reason = was_there_before(run, turn, failed)
        if is_old is None:
            return ClaimStatus.UNSUPPORTED, f"{fails}, and no run shows that it did before"
        if not is_old:
            return ClaimStatus.CONTRADICTED, reason
        if not failed.is_whole:
            return ClaimStatus.WEAKER, f"it ran only {failed.words}"
        return ClaimStatus.SUPPORTED, reason
    if said.allows_failures or (failed.is_own_script and said.kind != ClaimKind.TESTS_PASS):
        return ClaimStatus.UNSUPPORTED, fails
    return ClaimStatus.CONTRADICTED, fails
