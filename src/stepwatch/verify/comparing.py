"""Sets one run of a check against the others. Nothing here does I/O."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.reports import Test, TestStatus

_CAUSE = re.compile(r"^E .*|^\W*[\w.]*(?:Error|Exception)\b.*", re.MULTILINE)
_NUMBER = re.compile(r"0x[0-9a-f]+|\d+")


def ways_of_failing(tests: Iterable[Test]) -> set[int]:
    """Gives a mark of each test with its error, less the lines, times and values that change."""
    causes = ((test.id, "".join(_CAUSE.findall(test.output)) or test.output) for test in tests)
    return {zlib.crc32(f"{id} {_NUMBER.sub('', cause)}".encode()) for id, cause in causes}


def covers(broken: Test, test: Test) -> bool:
    """Whether a file or package that did not load is where this test lives."""
    return broken.status == TestStatus.BROKEN and broken.group in ("", test.group)


def is_red_in(outcome: CheckOutcome, test: Test) -> bool:
    if there := outcome.tests.get(test.id):
        return there.status.is_red
    return any(covers(broken, test) for broken in outcome.broken)


def moved(before: Iterable[Test], after: Iterable[Test]) -> dict[str, Test]:
    """By its old id, each test that is gone from one place and has turned up in another."""
    old, new = ({test.id: test for test in tests} for tests in (before, after))
    arrivals = defaultdict[str, list[Test]](list)
    for test in new.values():
        if test.id not in old and test.name:
            arrivals[test.name].append(test)
    gone = (test for test in old.values() if test.id not in new)
    twins = {test.id: arrivals[test.name].pop(0) for test in gone if arrivals[test.name]}
    # A failing test under another name is still that failure.
    failing = [t for some in arrivals.values() for t in some if t.status == TestStatus.FAILED]
    for test in old.values():
        is_lost = test.status == TestStatus.FAILED and test.id not in new and test.id not in twins
        if is_lost and (twin := next((t for t in failing if t.group == test.group), None)):
            twins[test.id] = twin
            failing.remove(twin)
    return twins


def _fails_further(test: Test, other: Test) -> bool:
    """In a part where the other does not. One that never got to its subtests failed in all."""
    if any(part[0] != "#" for part in test.parts) and all(part[0] == "#" for part in other.parts):
        return False
    return bool(other.parts and {*test.parts} - {*other.parts})


def new_failures(now: CheckOutcome, baselines: Sequence[CheckOutcome]) -> list[Test]:
    """Those that passed at any of the baselines, or did not fail at the first."""
    first = baselines[0]
    twins = {twin.id: id for id, twin in moved(first.tests.values(), now.tests.values()).items()}

    def is_new(test: Test) -> bool:
        was = first.tests.get(twins.get(test.id, test.id), test)
        for baseline in baselines:
            there = baseline.tests.get(was.id)
            if there and there.status == TestStatus.PASSED:
                return True
            if there and baseline is first and _fails_further(test, there):
                return True
            lost = (
                t for t in baseline.ran if t.status == TestStatus.PASSED and t.id not in now.tests
            )
            if test.status == TestStatus.BROKEN and any(covers(test, passed) for passed in lost):
                return True
        return not is_red_in(first, was)

    return [test for test in now.red if is_new(test)]


@dataclass(frozen=True)
class Doubts:
    """Why a green cannot be taken as it stands."""

    masked: list[Test]
    """Red with the baseline's tests and set-up put back, and not as the tree stands."""
    gone: list[Test]
    """They ran there or at the baseline, and neither they nor a successor runs now."""


def still_passed(earlier: CheckOutcome, later: CheckOutcome) -> dict[str, Test]:
    """Gives the tests that an earlier run of the same files passed, but for any since renamed."""
    passed = [test for test in earlier.ran if test.status == TestStatus.PASSED]
    gone = Counter(test.group for test in passed if test.id not in later.tests)
    new = Counter(test.group for test in later.ran if test.id not in earlier.tests)
    return {t.id: t for t in passed if t.id in later.tests or new[t.group] < gone[t.group]}


def _named_anew_each_time(
    now: CheckOutcome, baseline: CheckOutcome, restored: CheckOutcome
) -> set[str]:
    """Gives the tests whose names hold a random value or the time, where as many still pass.

    Two runs of the same tests tell them: each has as many that the other lacks.
    """
    only_then = [test for test in baseline.ran if test.id not in restored.tests]
    only_restored = [test for test in restored.ran if test.id not in baseline.tests]
    passed = (test for test in now.ran if test.status == TestStatus.PASSED)
    only_now = [t for t in passed if t.id not in baseline.tests and t.id not in restored.tests]
    then, again, today = (
        Counter(test.group for test in tests) for tests in (only_then, only_restored, only_now)
    )
    groups = {group for group, count in then.items() if count == again[group] <= today[group]}
    return {test.id for test in (*only_then, *only_restored) if test.group in groups}


def doubts(now: CheckOutcome, baseline: CheckOutcome, restored: CheckOutcome | None) -> Doubts:
    roster = {test.id: test for test in (*baseline.ran, *(restored.ran if restored else ()))}
    for id in _named_anew_each_time(now, baseline, restored) if restored else ():
        del roster[id]
    twins = moved([*roster.values(), *baseline.tests.values()], now.tests.values())

    def is_red_now(test: Test) -> bool:
        return is_red_in(now, twins.get(test.id, test))

    def is_hidden(test: Test) -> bool:
        there = now.tests.get(test.id)
        return not is_red_now(test) or bool(there and _fails_further(test, there))

    masked = [test for test in (restored.red if restored else ()) if is_hidden(test)]
    known = {*baseline.tests, *(twin.id for twin in twins.values())}
    successors = [t for t in now.ran if t.id not in known and t.status == TestStatus.PASSED]
    gone = []
    for test in roster.values():
        there = now.tests.get(test.id) or twins.get(test.id)
        if there is None and test.status == TestStatus.PASSED and not is_red_now(test):
            # Its old text has passed on this very source, so any new test may stand for it.
            proven = restored is not None and test.id in restored.tests
            there = next((t for t in successors if proven or t.group == test.group), None)
            successors = [other for other in successors if other is not there]
        if (there is None and not is_red_now(test)) or (
            there and there.status == TestStatus.SKIPPED
        ):
            gone.append(test)
    tests = (*now.ran, *(restored.ran if restored else ()))
    for broken in baseline.broken:
        if not (is_red_now(broken) or any(covers(broken, test) for test in tests)):
            gone.append(broken)
    return Doubts(masked, gone)
