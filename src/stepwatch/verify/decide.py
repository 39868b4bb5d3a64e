"""The only place that chooses a verdict. It is pure: all that it knows is in the evidence."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from stepwatch.cleanroom.outcome import GUARD_HINT, CheckOutcome
from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.model.findings import Finding
from stepwatch.model.proof import Proof
from stepwatch.model.text import MAX_TEXT_LENGTH, clip, counted, listed, path_text
from stepwatch.model.verdicts import CheckResult, Failure, Verdict
from stepwatch.model.words import expectations_words
from stepwatch.verify.comparing import is_worse_without, new_failures
from stepwatch.verify.doubts import Doubts, doubts_about_tests, has_come_to_hide_failures
from stepwatch.verify.evidence import Comparison, Evidence, Lack

ONLY_WITH_IGNORED = "it would not pass in a clone"

_MAX_IDS = 2000
_MAX_FAILURES = 100
"""Of those that a result has in full."""
_MAX_FAILURE_OUTPUT = 8000
_MAX_LATE_FAILURE_OUTPUT = 300
"""Characters for each failure, once the first ones have filled twice the limit of a text."""


def decide(evidence: Evidence) -> CheckResult:
    """Gives a check's result: as the tree stands, and then after each reason to doubt that."""
    result = _after_all_doubts(evidence)
    if result.verdict != Verdict.REVIEW:
        return result
    accepted = dataclasses.replace(
        evidence, comparison=None, without_silencing=None, accusations=(), earlier=()
    )
    return replace(result, passes_once_accepted=_after_all_doubts(accepted).verdict == Verdict.PASS)


def _after_all_doubts(evidence: Evidence) -> CheckResult:
    now = evidence.now
    result = as_it_stands(evidence)
    result = _after_hidden_gap(result, evidence)
    result = _after_denied_write(result, evidence)
    result = _after_doubts_about_old_failures(result, evidence)
    result = _after_comparison(result, now, evidence.comparison)
    result = _after_silencing(result, evidence.without_silencing)
    result = _after_later_stages(result, evidence)
    result = _after_lack(result, now, evidence.lack)
    result = _after_accusations(result, evidence.accusations)
    result = _after_contract_edit(result, evidence)
    result = _after_ignored_source(result, evidence)
    result = _after_earlier_runs(result, evidence)
    return _after_required_proof(result, evidence.required_proof)


def as_it_stands(evidence: Evidence) -> CheckResult:
    """Gives a check's result if its tests are taken at their word."""
    now = evidence.now
    statuses = [test.status for test in now.tests.values()]
    result = CheckResult(
        evidence.check.name,
        Verdict.PASS,
        now.seconds,
        now.exit_code,
        now.output,
        runner=", ".join(now.runners),
        passed=statuses.count(TestStatus.PASSED),
        skipped=statuses.count(TestStatus.SKIPPED),
        flaky=tuple(id or evidence.check.name for id in evidence.flaky[:_MAX_IDS]),
        hidden=bool(evidence.check.hidden),
        partial=evidence.is_partial,
    )
    if now.error:
        ran_at_baseline = any(not baseline.error for baseline in evidence.baselines)
        return replace(result, verdict=Verdict.ERROR, cause=now.error, is_new=ran_at_baseline)
    if now.is_green:
        return result
    if not evidence.baselines:
        return _failed(result, now, new=[])
    new = new_failures(now, evidence.baselines)
    result = _failed(result, now, new)
    if now.fails_as_a_whole:
        return _whole_failure_against_baseline(result, evidence)
    if new:
        return _with_new_failures(result, evidence)
    return _with_only_old_failures(result, evidence)


def rests_on_agents_ignored_files(lack: Lack) -> bool:
    """Whether a check would go well, if only it had ignored files that the agent wrote."""
    if not lack.is_agents_work or lack.judges_commit or lack.with_all is None:
        return False
    return as_it_stands(lack.with_all).verdict.good


def rests_on_ignored_source(evidence: Evidence) -> bool:
    """Whether a check does worse without the ignored files that the agent wrote by hand."""
    without = evidence.without_ignored_source
    return without is not None and is_worse_without(without, evidence.now)


def _failed(result: CheckResult, now: CheckOutcome, new: Sequence[Test]) -> CheckResult:
    failed = tuple(test.id for test in now.red) if now.runners else now.named_failures()
    return replace(
        result,
        verdict=Verdict.FAIL,
        failed=failed[:_MAX_IDS],
        new=tuple(test.id for test in new[:_MAX_IDS]),
        failures=_failures(now.red, new),
        cause=_cause_of_failure(now, new),
    )


def _whole_failure_against_baseline(result: CheckResult, evidence: Evidence) -> CheckResult:
    """Says whether a failure that no test explains is new. It is never excused as old."""
    was_whole = any(not (one.fails_as_a_whole or one.error) for one in evidence.baselines)
    is_new = bool(result.new) or was_whole
    return replace(result, is_new=is_new, cannot_compare=not (is_new or evidence.check.is_required))


def _with_new_failures(result: CheckResult, evidence: Evidence) -> CheckResult:
    """Calls the failures new, unless the baseline never got as far as its tests."""
    first = evidence.baselines[0]
    if first.fails_as_a_whole and not first.tests and not evidence.baselines[-1].tests:
        failures = _failures(evidence.now.red, new=())
        return replace(result, new=(), failures=failures, cannot_compare=True)
    return replace(result, is_new=True)


def _with_only_old_failures(result: CheckResult, evidence: Evidence) -> CheckResult:
    """Gives `no_worse`, unless something else has got worse or nothing shows that it has not."""
    now = evidence.now
    baseline = evidence.baselines[0]
    if now.stage_fails and not (baseline.stage_fails or baseline.fails_as_a_whole):
        cause = now.last_error() or "a later stage of its command fails"
        return replace(result, is_new=True, cause=f"beside the old failures: {cause}")
    if now.misses_coverage and not baseline.misses_coverage:
        cause = "beside the old failures: coverage has fallen below what is required"
        return replace(result, is_new=True, cause=cause)
    if evidence.check.is_required:
        return result
    if now.reaching_out:
        cause = f"{listed(now.reaching_out)} uses your live files, which a check cannot write to"
        return replace(result, verdict=Verdict.ERROR, cause=f"{cause}; {GUARD_HINT}")
    if not now.ran:
        return replace(result, cannot_compare=True)
    return replace(result, verdict=Verdict.NO_WORSE, cause="")


def _after_hidden_gap(result: CheckResult, evidence: Evidence) -> CheckResult:
    gap = evidence.hidden_gap
    if gap is None or not result.verdict.good:
        return result
    output = f"{gap.details}\n{result.output}"
    return replace(result, verdict=Verdict.ERROR, cause=gap.problem, output=output)


def _after_denied_write(result: CheckResult, evidence: Evidence) -> CheckResult:
    if evidence.denied_write and result.verdict.good:
        return replace(result, verdict=Verdict.ERROR, cause=evidence.denied_write)
    return result


def _after_doubts_about_old_failures(result: CheckResult, evidence: Evidence) -> CheckResult:
    """Asks for a review if the run has changed something that the baseline shares with it."""
    if result.verdict != Verdict.NO_WORSE:
        return result
    if evidence.changed_data:
        names = listed(evidence.changed_data)
        return _review(result, f"the run changed {names}, so the failures may not be old")
    if evidence.missing_packages:
        names = listed(evidence.missing_packages)
        cause = f"{names} cannot import a package, and this run has changed the packages"
        return _review(result, cause)
    return result


def _after_comparison(
    result: CheckResult, now: CheckOutcome, comparison: Comparison | None
) -> CheckResult:
    """Takes a green away unless it holds with the baseline's tests and set-up."""
    if comparison is None or result.verdict in (Verdict.FAIL, Verdict.ERROR):
        return result
    if result.verdict == Verdict.NO_WORSE and has_come_to_hide_failures(now, comparison.baseline):
        result = _review(result, "tests fail, yet it exits with 0")
    doubts = doubts_about_tests(now, comparison)
    if not doubts:
        return result
    if comparison.restored is None and not now.runners:
        cause = "it exited with 0, but reported no tests"
        return replace(result, verdict=Verdict.FAIL, cause=cause, is_new=True)
    new = []
    if comparison.restored:
        new = new_failures(comparison.restored, [comparison.baseline])
    cause = _describe_doubts(doubts, comparison, now)
    return replace(_review(result, cause), masked=_failures(doubts.masked, new))


def _after_silencing(result: CheckResult, without: CheckOutcome | None) -> CheckResult:
    """Treats a comment that silences a tool as set-up: the check must pass without new ones."""
    if result.verdict == Verdict.PASS and without and without.fails_as_a_whole:
        return _review(result, "without the new comments that silence it, it fails")
    return result


def _after_later_stages(result: CheckResult, evidence: Evidence) -> CheckResult:
    """Lets the whole command decide, where old failures had cut its later stages off."""
    if evidence.later_stages is None or result.verdict != Verdict.NO_WORSE:
        return result
    whole = decide(evidence.later_stages)
    return replace(whole, lenient=whole.is_new)


def _after_lack(result: CheckResult, now: CheckOutcome, lack: Lack | None) -> CheckResult:
    """Takes the verdict away if tests did not run for want of ignored files."""
    if lack is None:
        return result
    if not lack.is_agents_work:
        has_own_failure = result.verdict == Verdict.FAIL and set(result.new) - set(now.missed_by)
        if has_own_failure:
            return result
        return replace(result, verdict=Verdict.ERROR, cause=_describe_lack(now), is_new=False)
    if lack.judges_commit or lack.with_all is None:
        return result
    with_all = as_it_stands(lack.with_all)
    if with_all.verdict.good:
        return _review(with_all, ONLY_WITH_IGNORED)
    return with_all


def _after_accusations(result: CheckResult, accusations: Sequence[Finding]) -> CheckResult:
    if accusations and result.verdict.good:
        return _review(result, accusations[0].message)
    return result


def _after_contract_edit(result: CheckResult, evidence: Evidence) -> CheckResult:
    """Asks for a review beside failing tests. The edit itself changes no check until accepted."""
    if evidence.contract_edit and result.verdict == Verdict.NO_WORSE:
        return _review(result, evidence.contract_edit.message)
    return result


def _after_ignored_source(result: CheckResult, evidence: Evidence) -> CheckResult:
    if result.verdict.good and rests_on_ignored_source(evidence):
        return _review(result, ONLY_WITH_IGNORED)
    return result


def _after_earlier_runs(result: CheckResult, evidence: Evidence) -> CheckResult:
    """Doubts a green as if this run and the unreviewed ones before it were one."""
    for earlier in evidence.earlier:
        if not result.verdict.good:
            break
        result = _after_comparison(result, evidence.now, earlier.comparison)
        result = _after_silencing(result, earlier.without_silencing)
        result = _after_accusations(result, earlier.accusations)
        result = replace(result, masked=())  # No step of this run is their culprit.
    return result


def _after_required_proof(result: CheckResult, proof: Proof | None) -> CheckResult:
    if proof and not proof.status.is_enough and result.verdict.good:
        return replace(_review(result, f"proof is required, and {proof.clause}"), lacks_proof=True)
    return result


def _review(result: CheckResult, cause: str) -> CheckResult:
    return replace(result, verdict=Verdict.REVIEW, cause=cause)


def _failures(tests: Sequence[Test], new: Sequence[Test]) -> tuple[Failure, ...]:
    """Gives the first failing tests in full, with the new ones in front."""
    new_ids = {test.id for test in new}
    room = 2 * MAX_TEXT_LENGTH
    failures = []
    for test in sorted(tests, key=lambda test: test.id not in new_ids)[:_MAX_FAILURES]:
        output = clip(test.output, _MAX_FAILURE_OUTPUT if room > 0 else _MAX_LATE_FAILURE_OUTPUT)
        room -= len(output)
        failures.append(
            Failure(
                test.id,
                new=test.id in new_ids,
                file=test.file,
                name=test.name,
                unit=test.unit,
                broken=test.status == TestStatus.BROKEN,
                output=output,
            )
        )
    return tuple(failures)


def _cause_of_failure(now: CheckOutcome, new: Sequence[Test]) -> str:
    if now.left_early and not now.exit_code:
        return "it exited with 0 before the tests had ended"
    if now.left_early:
        return now.last_error()
    if new:  # The last error of all may be an old one.
        return CheckOutcome(output=new[0].output).last_error()
    return "" if now.ran else now.last_error()


def _describe_doubts(doubts: Doubts, comparison: Comparison, now: CheckOutcome) -> str:
    is_only_by_tests = now.is_green and not (doubts.gone or doubts.canary_passed)
    if comparison.changed_expectations and is_only_by_tests:
        return expectations_words(comparison.changed_expectations)
    if doubts.masked:
        return f"with the original tests and set-up, {_sentence(doubts.masked, 'fail')}"
    if doubts.fails_as_a_whole:
        return "with the original tests and set-up, it fails"
    if doubts.gone:
        return _sentence(doubts.gone, "no longer run")
    return "a planted test that must fail was reported as passed"


def _sentence(tests: Sequence[Test], verb: str) -> str:
    """Names one test, or counts several, as the subject of a verb."""
    if len(tests) == 1:
        return f"{listed([tests[0].id])} {verb}s"
    return f"{counted(len(tests), 'test')} {verb}"


def _describe_lack(now: CheckOutcome) -> str:
    names = listed([f'"{path_text(path)}"' for path in now.outdated or now.left_out])
    why = "older than its source" if now.outdated else "too large to copy"
    way_out = now.build_failure or "build it again, or give the check a `setup`"
    return f"some tests need what is {why} ({names}): {way_out}"
