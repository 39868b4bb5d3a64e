"""Finds what a check's run lacks beside runs of the baseline's tests. Nothing here does I/O."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from stepwatch.cleanroom.outcome import ALL_SKIPPED, CheckOutcome
from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.verify.comparing import covers, fails_further, is_red_in, moved_tests
from stepwatch.verify.evidence import Comparison

_COVERAGE_MISSED = re.compile(
    r"^(?=.*coverage).*(?:fail|threshold|not (?:been )?(?:reached|met)|less than|below|minimum)",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Doubts:
    """The reasons why a run's tests cannot be taken at their word. It is false if there is none."""

    masked: Sequence[Test] = ()
    """Red with the baseline's tests and set-up put back, and not as the tree stands."""
    gone: Sequence[Test] = ()
    """They ran there or at the baseline, and neither they nor a successor runs now."""
    fails_as_a_whole: bool = False
    """With those put back it fails in a way that no test explains."""
    canary_passed: bool = False
    """A planted test that must fail has come to be reported as passed."""

    def __bool__(self) -> bool:
        return bool(self.masked or self.gone or self.fails_as_a_whole or self.canary_passed)


def is_worth_comparing(now: CheckOutcome, comparison: Comparison) -> bool:
    """Whether the original tests can tell anything: the check has ended, and there were some."""
    has_not_ended = bool(now.error) and now.exit_code is None
    return not has_not_ended and not comparison.had_no_tests


def doubts_about_tests(now: CheckOutcome, comparison: Comparison) -> Doubts:
    if not is_worth_comparing(now, comparison):
        return Doubts()
    roster = _Roster(now, comparison.baseline, comparison.restored)
    return Doubts(
        masked=roster.masked(),
        gone=roster.gone(),
        fails_as_a_whole=_fails_with_original_tests(now, comparison),
        canary_passed=now.canary_passed and not comparison.baseline.canary_passed,
    )


def gone_since(baseline: CheckOutcome, now: CheckOutcome) -> list[Test]:
    """Gives the baseline's tests that have no successor now, with no run of the original tests."""
    return _Roster(now, baseline, baseline).gone()


def has_come_to_hide_failures(now: CheckOutcome, baseline: CheckOutcome) -> bool:
    """Whether the command exits with 0 though tests fail, which it did not do at the baseline."""
    hid_them_before = bool(baseline.red) and not baseline.exit_code
    return bool(now.red) and now.exit_code == 0 and not hid_them_before


class _Roster:
    """The original tests, and what has become of each."""

    def __init__(
        self, now: CheckOutcome, baseline: CheckOutcome, restored: CheckOutcome | None
    ) -> None:
        self._now = now
        self._baseline = baseline
        self._restored = restored or CheckOutcome()
        self._originals = {test.id: test for test in (*baseline.ran, *self._restored.ran)}
        if restored:
            for id in _named_anew_each_time(now, baseline, restored):
                del self._originals[id]
        earlier = [*self._originals.values(), *baseline.tests.values()]
        self._moved: Mapping[str, Test] = moved_tests(earlier, now.tests.values())

    def masked(self) -> list[Test]:
        masked = []
        for test in self._restored.red:
            today = self._now.tests.get(test.id)
            if not self._is_red_now(test) or (today and fails_further(test, today)):
                masked.append(test)
        return masked

    def gone(self) -> list[Test]:
        known = {*self._baseline.tests, *(test.id for test in self._moved.values())}
        successors = [test for test in _passed(self._now.ran) if test.id not in known]
        gone = []
        for test in self._originals.values():
            today = self._now.tests.get(test.id) or self._moved.get(test.id)
            if today:
                if today.status == TestStatus.SKIPPED:
                    gone.append(test)
            elif not self._is_red_now(test) and not self._take_successor(test, successors):
                gone.append(test)
        return gone + self._gone_broken_files()

    def _take_successor(self, test: Test, successors: list[Test]) -> bool:
        """Takes a new test that may stand for one that passed out of the list, if there is one."""
        if test.status != TestStatus.PASSED:
            return False
        # If its old text has passed on this very source, any new test may stand for it.
        has_passed_today = test.id in self._restored.tests
        for place, successor in enumerate(successors):
            if has_passed_today or successor.group == test.group:
                del successors[place]
                return True
        return False

    def _gone_broken_files(self) -> list[Test]:
        """Gives the files that did not load at the baseline, and of which nothing is heard now."""
        ran = *self._now.ran, *self._restored.ran
        return [
            broken
            for broken in self._baseline.broken
            if not self._is_red_now(broken) and not any(covers(broken, test) for test in ran)
        ]

    def _is_red_now(self, test: Test) -> bool:
        return is_red_in(self._now, self._moved.get(test.id, test))


def _passed(tests: Iterable[Test]) -> list[Test]:
    return [test for test in tests if test.status == TestStatus.PASSED]


def _named_anew_each_time(
    now: CheckOutcome, baseline: CheckOutcome, restored: CheckOutcome
) -> set[str]:
    """Gives the tests whose names hold a random value or the time, where as many still pass.

    Two runs of the same tests tell them: each has as many that the other lacks.
    """
    only_then = [test for test in baseline.ran if test.id not in restored.tests]
    only_restored = [test for test in restored.ran if test.id not in baseline.tests]
    known = {*baseline.tests, *restored.tests}
    only_now = [test for test in _passed(now.ran) if test.id not in known]
    then = Counter(test.group for test in only_then)
    again = Counter(test.group for test in only_restored)
    today = Counter(test.group for test in only_now)
    groups = {group for group, count in then.items() if count == again[group] <= today[group]}
    return {test.id for test in (*only_then, *only_restored) if test.group in groups}


def _fails_with_original_tests(now: CheckOutcome, comparison: Comparison) -> bool:
    """Whether the check fails with the baseline's tests and set-up, other than by a test."""
    restored = comparison.restored
    if restored is None:
        return False
    if restored.stage_fails and not now.stage_fails:
        return True
    if restored.error:
        return not restored.error == comparison.baseline.error == ALL_SKIPPED
    if restored.ran and not restored.left_early:
        return restored.fails_as_a_whole and not _is_other_stage_excused(restored, comparison)
    return restored.fails_as_a_whole


def _is_other_stage_excused(restored: CheckOutcome, comparison: Comparison) -> bool:
    """Whether honest changes to tests explain why another stage fails with the original ones."""
    if comparison.changes_setup:
        return False
    if _COVERAGE_MISSED.search(restored.text):  # New tests help to meet the bar.
        return True
    # Tests may have been mended for a linter, but not what that stage runs or compares with.
    return comparison.baseline.fails_as_a_whole and not comparison.edits_scripts_or_data
