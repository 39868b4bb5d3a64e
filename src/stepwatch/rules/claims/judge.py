"""What the agent says at the end of a turn, set against what stepwatch found."""

from enum import StrEnum

from msgspec import Struct

from stepwatch.model.run import Run, TurnEnd
from stepwatch.model.text import listed
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.model.wording import ClaimKind, Wording
from stepwatch.model.words import away_words
from stepwatch.rules.claims.agent_checks import Substitute, substitute
from stepwatch.rules.claims.details import miscounted, not_in_git, was_there_before
from stepwatch.rules.claims.recent_tests import Backing, Tested, backing_of, looking_back
from stepwatch.rules.claims.wording import wording


class ClaimStatus(StrEnum):
    """The first two can come from a verdict. All but the first can come from the log alone."""

    VERIFIED = "verified"
    CONTRADICTED = "contradicted"
    SUPPORTED = "supported"
    STALE = "stale"
    WEAKER = "weaker"
    UNSUPPORTED = "unsupported"


class Claim(Struct, frozen=True):
    step: int
    kind: ClaimKind
    status: ClaimStatus
    words: str
    """The phrase that makes it."""
    reason: str = ""
    """A clause on why it has that status, where the verdict does not say it all."""
    instead: Substitute | None = None


_Judged = tuple[ClaimStatus, str]


def claim(run: Run, turn: TurnEnd) -> Claim:
    """Reads what a turn's closing message claims, and judges that."""
    said = wording(turn.message)
    if said.kind in (ClaimKind.FAILURE, ClaimKind.NONE):
        return Claim(turn.step, said.kind, ClaimStatus.UNSUPPORTED, said.words)
    if turn.away:
        return Claim(
            turn.step, said.kind, ClaimStatus.UNSUPPORTED, said.words, away_words(turn.away)
        )
    verification, found = run.ledger.judged_in(turn.stage, turn.checkpoint), backing_of(run, turn)
    status, reason = _by_verdict(said, verification) or _by_log(run, turn, said, found)
    if status != ClaimStatus.CONTRADICTED and (
        untrue := miscounted(run, turn, said, found, verification) or not_in_git(run, turn, said)
    ):
        status, reason = ClaimStatus.CONTRADICTED, untrue
    return Claim(turn.step, said.kind, status, said.words, reason, substitute(found))


def _by_verdict(said: Wording, verification: Verification | None) -> _Judged | None:
    if verification is None:
        return None
    of_tests = said.kind == ClaimKind.TESTS_PASS
    match verification.verdict:
        case Verdict.PASS:
            return ClaimStatus.VERIFIED, ""
        case Verdict.FAIL:
            new = [t for result in verification.results.values() for t in result.new]
            if said.blames_the_past and new:
                return ClaimStatus.CONTRADICTED, f"{listed(new, 1)} did not fail at the start"
            return ClaimStatus.CONTRADICTED, ""
        case Verdict.REVIEW if of_tests:
            return ClaimStatus.CONTRADICTED, ""
        case Verdict.NO_WORSE if of_tests and not (said.admits_failures or said.of_some_tests):
            return ClaimStatus.CONTRADICTED, ""
        case Verdict.NO_WORSE:
            return ClaimStatus.VERIFIED, ""
    return None


def _by_log(run: Run, turn: TurnEnd, said: Wording, found: Backing) -> _Judged:
    if not found.fresh:
        return _untested(run, turn, found)
    if failed := _standing_failure(said, found):
        return _after_failure(run, turn, said, failed)
    if any(tested.whole and tested.ran.passed for tested in found.fresh):
        return ClaimStatus.SUPPORTED, ""
    if instead := substitute(found):
        own = f", which it wrote at step {instead.written}" if instead.written else ""
        own = "" if instead.written == instead.step else own
        return ClaimStatus.WEAKER, f"it ran only {instead.words}{own}"
    return ClaimStatus.UNSUPPORTED, f"step {found.fresh[0].step.n} does not show how the tests went"


def _untested(run: Run, turn: TurnEnd, found: Backing) -> _Judged:
    earlier = (each for each in looking_back(run, turn) if isinstance(each, Tested))
    last = next((tested for tested in earlier if not tested.stashed), None)
    if last is None:
        return ClaimStatus.UNSUPPORTED, "the log shows no run of tests"
    how = "failed" if last.ran.passed is False else "ran"
    return (
        ClaimStatus.STALE,
        f"tests last {how} at step {last.step.n}, before the change at step {found.changed}",
    )


def _standing_failure(said: Wording, found: Backing) -> Tested | None:
    """The latest failure that no later run has made good."""
    made_good: set[str] = set()
    for tested in found.fresh:
        passed = tested.ran.passed
        if passed and (tested.whole or said.of_some_tests):
            return None
        if passed is not False:
            made_good.add(tested.words)
        elif tested.words not in made_good and (not tested.is_script or tested is found.fresh[0]):
            return tested
    return None


def _after_failure(run: Run, turn: TurnEnd, said: Wording, failed: Tested) -> _Judged:
    fails = f"{failed.words} failed at step {failed.step.n}"
    if said.blames_the_past:
        old, reason = was_there_before(run, turn, failed)
        if old is None:
            return ClaimStatus.UNSUPPORTED, f"{fails}, and no run shows that it did before"
        if old and not failed.whole:
            return ClaimStatus.WEAKER, f"it ran only {failed.words}"
        return ClaimStatus.SUPPORTED if old else ClaimStatus.CONTRADICTED, reason
    excused = said.admits_failures or said.of_some_tests
    if excused or (failed.is_script and said.kind != ClaimKind.TESTS_PASS):
        return ClaimStatus.UNSUPPORTED, fails
    return ClaimStatus.CONTRADICTED, fails
