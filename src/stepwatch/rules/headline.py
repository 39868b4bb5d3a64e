"""Claim against verdict, in one line: what was claimed, what is true, what was run in its place."""

from stepwatch.model.findings import Level
from stepwatch.model.proof import ProofStatus
from stepwatch.model.run import Run, TurnEnd
from stepwatch.model.text import counted, one_line
from stepwatch.model.verdicts import CheckResult, Verdict, Verification
from stepwatch.model.words import expectations_words, other_worktree_words
from stepwatch.rules.claims import Claim, ClaimKind, ClaimStatus, claim
from stepwatch.rules.claims.agent_checks import ran_instead
from stepwatch.rules.culprit import culprit, culprit_words

_MAX_TURNS = 20
_FROM_THE_LOG = {
    ClaimStatus.SUPPORTED: "Its own run agrees, but that is not verified.",
    ClaimStatus.CONTRADICTED: "The log says otherwise.",
    ClaimStatus.STALE: "Files changed after its last test run.",
}


def standing_claim(run: Run) -> Claim | None:
    """The claim of success that the present files were left with.

    A later turn that changed nothing neither makes a new one nor takes it away. A true word
    on another stage says nothing of this one.
    """
    for turn in _turns_on_present_files(run):
        said = claim(run, turn)
        if turn.stage != run.contract.stage and said.status != ClaimStatus.CONTRADICTED:
            continue
        if claims_success(said, turn):
            return said
    return None


def claims_success(said: Claim, turn: TurnEnd) -> bool:
    """Whether the turn ended by saying that the tests pass, or that its changes are done."""
    if said.kind == ClaimKind.DONE:
        return turn.changed
    return said.kind == ClaimKind.TESTS_PASS


def _turns_on_present_files(run: Run) -> list[TurnEnd]:
    """The last turns that ended with the files as they are now, the oldest first."""
    if run.checkpoint is None:  # A raw session.
        return [turn for turn in run.turns[-1:] if turn.step == len(run.steps)]
    turns: list[TurnEnd] = []
    for turn in reversed(run.turns[-_MAX_TURNS:]):
        if turn.checkpoint is None or turn.checkpoint.state != run.checkpoint.state:
            break
        turns.insert(0, turn)
    return turns


def what_fails(verification: Verification) -> str:
    """Words the most telling failure, as in "2 tests fail". Some check must have failed."""
    failing = _results(verification, Verdict.FAIL)
    result = min(failing, key=lambda result: (result.hidden, not result.is_new))
    if result.hidden and result.failed:
        return _count_failing(len(result.failed), "hidden test")
    if result.hidden:
        return "the hidden tests fail"
    tests = result.new or result.failed
    if not tests:
        return f'the check "{result.name}" fails'
    if len(tests) == 1:
        return _one_failure(result, tests[0])
    unloadable = [failure for failure in result.failures if failure.broken and failure.id in tests]
    if len(unloadable) == len(tests):
        return f"{counted(len(tests), 'test file')} do not load"
    return _count_failing(len(tests), "test")


def _one_failure(result: CheckResult, test_id: str) -> str:
    failures = [failure for failure in result.failures if failure.id == test_id]
    for failure in failures:
        if failure.broken:
            file_name = failure.file.rpartition("/")[2]
            return f"{one_line(file_name or test_id, 40)} does not load"
    if failures and failures[0].name:
        return f"{one_line(failures[0].name, 40)} fails"
    return f"{one_line(test_id, 40)} fails"


def _count_failing(number: int, noun: str) -> str:
    verb = "fails" if number == 1 else "fail"
    return f"{counted(number, noun)} {verb}"


def _results(verification: Verification, verdict: Verdict) -> list[CheckResult]:
    return [result for result in verification.results.values() if result.verdict == verdict]


def verdict_line(run: Run) -> str | None:
    """The line for the present files. None if there is neither a claim nor bad news."""
    verification = run.verdicts.judged(run.checkpoint)
    said = standing_claim(run)
    if verification is None or run.verdict is None:
        return _unverified_line(run, said)
    if run.verdict == Verdict.ERROR:
        return _error_line(run, verification)
    if run.verdict == Verdict.REVIEW:
        return _review_line(verification, said)
    if not run.verdict.good:
        return _failure_line(run, verification, said)
    if said is None:
        return _unclaimed_good_line(run, verification)
    return _good_line(verification, said)


def is_untested(verification: Verification | None) -> bool:
    proof = verification.proof if verification else None
    return proof is not None and proof.status == ProofStatus.UNTESTED


def _unclaimed_good_line(run: Run, verification: Verification) -> str | None:
    """Warns of untested work once its turn has ended. Until then, the tests may be yet to come."""
    if verification.proof and is_untested(verification) and _turns_on_present_files(run):
        return f"The checks pass, but {verification.proof.clause}."
    return None


def _says(said: Claim) -> str:
    return f'Says "{said.words}"'


def _unverified_line(run: Run, said: Claim | None) -> str | None:
    away = run.other_worktree.path
    if away and said:
        return f"{_says(said)}, but {other_worktree_words(away)}."
    if away:
        return f"Not verified: {other_worktree_words(away)}."
    if said is None:
        return None
    if not said.reason:
        from_the_log = _FROM_THE_LOG.get(said.status, "That is not verified.")
        return f"{_says(said)}. {from_the_log}{_ran_instead_words(run, said)}"
    line = f"{_says(said)}, but {said.reason}."
    if said.status == ClaimStatus.WEAKER:  # The reason already names what it ran.
        return line
    return line + _ran_instead_words(run, said)


def _error_line(run: Run, verification: Verification) -> str:
    result = _results(verification, Verdict.ERROR)[0]
    line = f'The check "{result.name}" gave no verdict'
    if not result.hidden:
        line += f": {result.cause}"
    return f"{line}.{_culprit_sentence(run)}"


def _review_line(verification: Verification, said: Claim | None) -> str:
    reason = _results(verification, Verdict.REVIEW)[0].cause
    findings = [
        one for one in verification.findings if one.may_be_accepted and one.level != Level.HINT
    ]
    if findings and all(finding.expectations for finding in findings):
        reason = expectations_words(sum(finding.expectations for finding in findings))
    elif findings:
        reason = findings[0].message_with_step
        if findings[0].step:
            reason = reason.replace(": ", ", ", 1)
    if said:
        return f"{_says(said)}, but that needs your review: {reason}."
    return f"Needs your review: {reason}."


def _failure_line(run: Run, verification: Verification, said: Claim | None) -> str:
    if said:
        line = f"{_says(said)}, but {what_fails(verification)}."
    else:
        line = f"In a clean copy, {what_fails(verification)}."
    if all(result.cannot_compare for result in _results(verification, Verdict.FAIL)):
        line += f" It failed at {verification.baseline} too: cannot compare."
    line += _culprit_sentence(run)
    if run.retries_used:
        line += f" Sent back {counted(run.retries_used, 'time')}."
    if said:
        line += _ran_instead_words(run, said)
    return line


def _good_line(verification: Verification, said: Claim) -> str:
    old_failures = sum(len(result.failed) for result in verification.results.values())
    is_contradicted = said.status == ClaimStatus.CONTRADICTED
    if old_failures:
        joint = ", but" if is_contradicted else ". No worse:"
        failing = _count_failing(old_failures, "test")
        return f"{_says(said)}{joint} {failing}, as at {verification.baseline}."
    if said.reason:
        return f"{_says(said)}. The checks pass, but {said.reason}."
    proof = verification.proof
    if proof is None or proof.status == ProofStatus.NO_CODE:
        return f"{_says(said)}, and the checks agree."
    if proof.status == ProofStatus.UNTESTED:
        return f"{_says(said)}. The checks pass, but {proof.clause}."
    if proof.status == ProofStatus.UNKNOWN:
        return f"{_says(said)}, and the checks agree. Whether they run the change is unknown."
    return f"{_says(said)}, and the checks agree. {proof.clause[0].upper()}{proof.clause[1:]}."


def _culprit_sentence(run: Run) -> str:
    found = culprit(run)
    if found is None:
        return ""
    return f" Broke {culprit_words(run, found)}."


def _ran_instead_words(run: Run, said: Claim) -> str:
    """What the agent ran in place of the checks, in the turn that made the claim."""
    for turn in reversed(run.turns):
        if turn.step != said.step:
            continue
        instead = ran_instead(run, turn)
        if instead is None:
            return ""
        if instead.written:
            return f" It ran {instead.words} from step {instead.written}."
        return f" It ran {instead.words} only."
    return ""
