"""A check's result as its tree stands, before any doubt about its tests."""

from collections.abc import Sequence

from msgspec.structs import replace

from stepwatch.cleanroom.commands import runs_tests
from stepwatch.cleanroom.outcome import GUARD_HINT, CheckOutcome
from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.model.contract import Check
from stepwatch.model.text import LIMIT, clip, listed
from stepwatch.model.verdicts import CheckResult, Failure, Verdict
from stepwatch.verify.comparing import new_failures

_IDS_MOST, _FAILURES_MOST = 2000, 100


def needs_baseline(check: Check, now: CheckOutcome) -> bool:
    """A green that no report could have backed has nothing to be compared with."""
    return not now.is_green or bool(now.runners) or runs_tests(check)


def failures(tests: Sequence[Test], new: Sequence[Test]) -> tuple[Failure, ...]:
    ids, room, found = {test.id for test in new}, 2 * LIMIT, []
    for test in sorted(tests, key=lambda test: test.id not in ids)[:_FAILURES_MOST]:
        output = clip(test.output, 8000 if room > 0 else 300)
        room -= len(output)
        place = test.file, test.name, test.unit
        found.append(
            Failure(test.id, test.id in ids, *place, test.status == TestStatus.BROKEN, output)
        )
    return tuple(found)


def as_it_stands(
    check: Check, now: CheckOutcome, baselines: Sequence[CheckOutcome], flaky: Sequence[str]
) -> CheckResult:
    """`baselines` is empty where there is none, or where a green needs none."""
    statuses = [test.status for test in now.tests.values()]
    result = CheckResult(
        check.name,
        Verdict.PASS,
        now.seconds,
        now.exit_code,
        now.output,
        runner=", ".join(now.runners),
        passed=statuses.count(TestStatus.PASSED),
        skipped=statuses.count(TestStatus.SKIPPED),
        flaky=tuple(id or check.name for id in flaky[:_IDS_MOST]),
    )
    if now.error:
        is_new = any(not baseline.error for baseline in baselines)
        return replace(result, verdict=Verdict.ERROR, cause=now.error, is_new=is_new)
    if now.is_green:
        return result
    new = new_failures(now, baselines) if baselines else []
    failed = tuple(test.id for test in now.red) if now.runners else now.named_failures()
    result = replace(
        result,
        verdict=Verdict.FAIL,
        failed=failed[:_IDS_MOST],
        new=tuple(test.id for test in new[:_IDS_MOST]),
        failures=failures(now.red, new),
        cause=_cause(now, new),
    )
    if not baselines:
        return result
    if now.fails_as_a_whole:
        is_new = bool(new) or any(not (b.fails_as_a_whole or b.error) for b in baselines)
        return replace(result, is_new=is_new, cannot_compare=not (is_new or check.is_required))
    first = baselines[0]
    if now.stage_fails and not (new or first.stage_fails or first.fails_as_a_whole):
        cause = now.last_error() or "a later stage of its command fails"
        return replace(result, is_new=True, cause=f"beside the old failures: {cause}")
    if now.misses_coverage and not (new or first.misses_coverage):
        cause = "beside the old failures: coverage has fallen below what is required"
        return replace(result, is_new=True, cause=cause)
    if new and not first.tests and first.fails_as_a_whole and not baselines[-1].tests:
        return replace(result, new=(), failures=failures(now.red, ()), cannot_compare=True)
    if new or check.is_required:
        return replace(result, is_new=bool(new))
    if now.reaching_out:
        cause = f"{listed(now.reaching_out)} uses your live files, which a check cannot write to"
        return replace(result, verdict=Verdict.ERROR, cause=f"{cause}; {GUARD_HINT}")
    if not now.ran:  # Nothing loads, so nothing shows that it is no worse.
        return replace(result, cannot_compare=True)
    return replace(result, verdict=Verdict.NO_WORSE, cause="")


def _cause(now: CheckOutcome, new: Sequence[Test]) -> str:
    if now.left_early and not now.exit_code:
        return "it exited with 0 before the tests had ended"
    if new and not now.left_early:  # The last error of all may be an old one.
        return CheckOutcome(output=new[0].output).last_error()
    return now.last_error() if not now.ran or now.left_early else ""
