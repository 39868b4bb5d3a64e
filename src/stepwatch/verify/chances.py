"""Runs a new failure once more, to tell a flaky test from a broken one."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.reports import TestStatus
from stepwatch.model.contract import Check
from stepwatch.verify.comparing import covers, is_red_in


class Chances:
    def __init__(self, known: Sequence[tuple[str, str]], stage: Callable[[str], None]) -> None:
        self._known, self._stage = set(known), stage

    def second(
        self,
        check: Check,
        first: CheckOutcome,
        tests: Sequence[str],
        again: Callable[[], CheckOutcome],
    ) -> tuple[CheckOutcome, list[str]]:
        """`tests`: the failures in question; none if the check fails as a whole."""
        if all((check.name, id) in self._known for id in tests or [""]):
            return first, []
        self._stage("running what failed once more")
        return _best_of(first, again())


def _best_of(first: CheckOutcome, second: CheckOutcome) -> tuple[CheckOutcome, list[str]]:
    """The outcome with the flaky failures taken for passed, and their ids, or "" for the whole."""
    if second.error:
        return first, []
    if second.fails_as_a_whole and not first.fails_as_a_whole:
        passed = {test.id for test in second.ran if not test.status.is_red}
        flaky = [test.id for test in first.red]
        got_further = passed.issuperset(flaky) and not second.left_early  # To a stage that fails.
        return (second, flaky) if got_further else (first, [])
    if first.fails_as_a_whole:
        still = second.fails_as_a_whole or (first.runners and not second.runners)
        return (first, []) if still else (second, [""])
    if any(test.id in first.tests and not is_red_in(first, test) for test in second.red):
        return first, []  # It fails now here and now there, and no run was any better.
    tests, flaky = dict(first.tests), []
    for test in first.red:
        again = second.tests.get(test.id)
        inside = (t for t in second.tests.values() if covers(test, t) and t.id not in first.tests)
        if again and again.status == TestStatus.PASSED:
            tests[test.id] = again
        elif again is None and any(inside):
            del tests[test.id]
        else:
            continue
        flaky.append(test.id)
    # The first run may have stopped at a flaky test, before the later stages of its command.
    tests |= {id: test for id, test in second.tests.items() if id not in first.tests}
    is_green = not any(test.status.is_red for test in tests.values())
    return replace(first, tests=tests, exit_code=0 if is_green else first.exit_code), flaky
