"""Sets one run of a check against another, test by test. Nothing here does I/O."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.reports import Test, TestStatus

_CAUSE = re.compile(r"^E .*|^\W*[\w.]*(?:Error|Exception)\b.*", re.MULTILINE)
_NUMBER = re.compile(r"0x[0-9a-f]+|\d+")


def ways_of_failing(tests: Iterable[Test]) -> set[int]:
    """Gives a mark of each test with its error, less the lines, times and values that change."""
    marks = set()
    for test in tests:
        cause = "".join(_CAUSE.findall(test.output)) or test.output
        marks.add(zlib.crc32(f"{test.id} {_NUMBER.sub('', cause)}".encode()))
    return marks


def covers(broken: Test, test: Test) -> bool:
    """Whether a file or package that did not load is where this test lives."""
    return broken.status == TestStatus.BROKEN and broken.group in ("", test.group)


def is_red_in(outcome: CheckOutcome, test: Test) -> bool:
    """Whether a test failed in a run, or lives in a file that did not load there."""
    there = outcome.tests.get(test.id)
    if there:
        return there.status.is_red
    return any(covers(broken, test) for broken in outcome.broken)


def fails_further(test: Test, other: Test) -> bool:
    """Whether a test fails in a part in which another run of it does not.

    A part that starts with `#` stands for the test itself. If that failed before it got to its
    subtests, it counts as having failed in all of them.
    """
    has_failing_subtest = any(not part.startswith("#") for part in test.parts)
    if has_failing_subtest and all(part.startswith("#") for part in other.parts):
        return False
    return bool(other.parts) and not set(test.parts).issubset(other.parts)


def moved_tests(before: Iterable[Test], after: Iterable[Test]) -> dict[str, Test]:
    """Gives, by its old id, each test that is gone from one place and has turned up in another."""
    old = {test.id: test for test in before}
    new = {test.id: test for test in after}
    arrivals = defaultdict[str, list[Test]](list)
    for test in new.values():
        if test.id not in old and test.name:
            arrivals[test.name].append(test)
    moved = {}
    missing = []
    for test in old.values():
        if test.id in new:
            continue
        if arrivals.get(test.name):
            moved[test.id] = arrivals[test.name].pop(0)
        else:
            missing.append(test)
    unmatched = [test for tests in arrivals.values() for test in tests]
    return moved | _renamed_failures(missing, unmatched)


def new_failures(now: CheckOutcome, baselines: Sequence[CheckOutcome]) -> list[Test]:
    """Gives the failing tests that passed at any of the baselines, or did not fail at the first."""
    first = baselines[0]
    moved = moved_tests(first.tests.values(), now.tests.values())
    old_ids = {test.id: old_id for old_id, test in moved.items()}
    new = []
    for test in now.red:
        was = first.tests.get(old_ids.get(test.id, test.id), test)
        has_got_worse = was.id in first.tests and fails_further(test, was)
        has_passed = any(_has_passed_in(baseline, test, was.id, now) for baseline in baselines)
        if has_passed or has_got_worse or not is_red_in(first, was):
            new.append(test)
    return new


def still_passed(earlier: CheckOutcome, later: CheckOutcome) -> dict[str, Test]:
    """Gives the tests that an earlier run of the same files passed, but for any since renamed."""
    passed = [test for test in earlier.ran if test.status == TestStatus.PASSED]
    gone = Counter(test.group for test in passed if test.id not in later.tests)
    new = Counter(test.group for test in later.ran if test.id not in earlier.tests)
    return {
        test.id: test
        for test in passed
        if test.id in later.tests or new[test.group] < gone[test.group]
    }


def is_worse_without(without: CheckOutcome, now: CheckOutcome) -> bool:
    """Whether a check does worse without some files. To lose their own tests is not worse."""
    if without.error or (without.fails_as_a_whole and not now.fails_as_a_whole):
        return True
    ran = {test.id for test in now.ran}
    has_new_failure = any(not is_red_in(now, test) for test in without.red)
    return has_new_failure or any(test.id in ran for test in without.skipped)


def _renamed_failures(missing: Sequence[Test], arrivals: Sequence[Test]) -> dict[str, Test]:
    """Pairs failing tests of one file that went and came. A renamed failure is still the same."""
    failing = [test for test in arrivals if test.status == TestStatus.FAILED]
    pairs = {}
    for test in missing:
        successor = next((one for one in failing if one.group == test.group), None)
        if successor and test.status == TestStatus.FAILED:
            pairs[test.id] = successor
            failing.remove(successor)
    return pairs


def _has_passed_in(baseline: CheckOutcome, red: Test, old_id: str, now: CheckOutcome) -> bool:
    """Whether a red test passed at a baseline; for a file that does not load, any of its tests."""
    there = baseline.tests.get(old_id)
    if there and there.status == TestStatus.PASSED:
        return True
    if red.status != TestStatus.BROKEN:
        return False
    for test in baseline.ran:
        if test.status == TestStatus.PASSED and test.id not in now.tests and covers(red, test):
            return True
    return False
