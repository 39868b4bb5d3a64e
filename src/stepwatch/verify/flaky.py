"""Runs a failure once more, to tell a flaky test from a broken one.

The whole check runs again: a failure that depends on the order would pass alone, and look flaky.
That run is not watched, so that no red is ever the work of the watching.
"""

from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from stepwatch.cleanroom.check_runner import CheckProgress
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.model.contract import Check
from stepwatch.verify.comparing import covers, is_red_in

WHOLE_CHECK = ""
"""It stands in place of a test's id, for a failure that no test explains."""


class Reruns:
    """Gives failures their second run, unless they are known to fail twice."""

    def __init__(self, confirmed: Collection[tuple[str, str]], progress: CheckProgress) -> None:
        """`confirmed`: the checks and tests that an earlier verification has seen fail twice."""
        self._confirmed = confirmed
        self._progress = progress

    def rerun_flaky(
        self,
        check: Check,
        first: CheckOutcome,
        failures: Sequence[str],
        run: Callable[[], CheckOutcome],
    ) -> tuple[CheckOutcome, list[str]]:
        """Gives what `merge_runs` does. `failures` is empty if the check fails as a whole."""
        if all((check.name, id) in self._confirmed for id in failures or [WHOLE_CHECK]):
            return first, []
        self._progress.stage("running what failed once more")
        return merge_runs(first, run())


def merge_runs(first: CheckOutcome, second: CheckOutcome) -> tuple[CheckOutcome, list[str]]:
    """Gives the outcome with its flaky failures taken for passed, and the ids of those."""
    if second.error:
        return first, []
    if first.fails_as_a_whole:
        has_lost_report = bool(first.runners) and not second.runners
        if second.fails_as_a_whole or has_lost_report:
            return first, []
        return second, [WHOLE_CHECK]
    if second.fails_as_a_whole:
        return _merge_with_failing_stage(first, second)
    if any(test.id in first.tests and not is_red_in(first, test) for test in second.red):
        return first, []  # It fails now here and now there, and no run was any better.
    return _merge_test_by_test(first, second)


def _merge_with_failing_stage(
    first: CheckOutcome, second: CheckOutcome
) -> tuple[CheckOutcome, list[str]]:
    """Takes the second run if all failing tests passed in it, and it got to a stage that fails."""
    passed = {test.id for test in second.ran if not test.status.is_red}
    failed = [test.id for test in first.red]
    if passed.issuperset(failed) and not second.left_early:
        return second, failed
    return first, []


def _merge_test_by_test(
    first: CheckOutcome, second: CheckOutcome
) -> tuple[CheckOutcome, list[str]]:
    # The first run may have stopped at a flaky test, before the later stages of its command.
    only_second = {id: test for id, test in second.tests.items() if id not in first.tests}
    tests = first.tests | only_second
    flaky = []
    for test in first.red:
        again = second.tests.get(test.id)
        if again and again.status == TestStatus.PASSED:
            tests[test.id] = again
            flaky.append(test.id)
        elif again is None and _has_loaded(test, only_second.values()):
            del tests[test.id]
            flaky.append(test.id)
    is_green = not any(test.status.is_red for test in tests.values())
    return replace(first, tests=tests, exit_code=0 if is_green else first.exit_code), flaky


def _has_loaded(broken: Test, tests: Collection[Test]) -> bool:
    """Whether any of these tests is from a file that did not load before."""
    return any(covers(broken, test) for test in tests)
