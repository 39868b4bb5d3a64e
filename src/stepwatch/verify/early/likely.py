"""Picks the tests that a change is likeliest to break. Nothing here does I/O.

The map misses what a test gets from a cache, a fixture or a constant. So it finds a red, and never
proves a green.
"""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.ecosystems.roles import stem_under_test
from stepwatch.ecosystems.watching import TimedTest, Watched

ChangedFunctions = Mapping[str, Collection[str]]
"""By a changed file's path. An empty name stands for what lies in no function."""


class Budget(NamedTuple):
    """How much one run of a few tests may take."""

    seconds: float
    files: int
    """To load a file of tests takes time too."""


def usual_budget(whole_seconds: float) -> Budget:
    """Gives what a green may pay for one run of a few tests, by the time of the whole check."""
    return Budget(0.04 * whole_seconds, 4)


def eager_budgets(whole_seconds: float) -> list[Budget]:
    """Gives the runs that are worth their time where a red is expected."""
    return [Budget(0.02 * whole_seconds, 2), Budget(0.3 * whole_seconds, 30)]


def ranked(
    watched: Watched, changed: ChangedFunctions, failed: Sequence[Test] = ()
) -> list[TimedTest]:
    """Gives the last failures, the changed tests, and then those that reach the changed code."""
    failed_ids = {test.id.partition("[")[0] for test in failed} | {test.id for test in failed}
    failed_ids.update(test.file for test in failed)  # A file may be all that can be selected.
    broken = {test.file for test in failed if test.status == TestStatus.BROKEN}
    first = [one for one in watched.tests if one.id in failed_ids or one.file in broken]
    edited = [test for test in watched.tests if test.file in changed]
    groups = _cheapest_first(first), _cheapest_first(edited), reaching(watched, changed)
    return list({test.id: test for group in groups for test in group}.values())


def reaching(watched: Watched, changed: ChangedFunctions) -> list[TimedTest]:
    """Gives the tests that enter a changed function, and then others of a changed file's."""
    entering: list[TimedTest] = []
    nearby: list[TimedTest] = []
    stems = {_stem(path) for path in changed}
    for path, functions in changed.items():
        for function in functions:
            (entering if function else nearby).extend(watched.tests_that_reach(path, function))
        openers = watched.opened.get(path, ())
        entering += [test for test in watched.tests if test.file in openers]
        nearby += [test for opener in openers for test in watched.tests_that_reach(opener)]
    files = {test.file for test in watched.tests}
    namesakes = {file for file in files if _plain(stem_under_test(file) or _stem(file)) in stems}
    nearby += [test for test in watched.tests if test.file in namesakes]
    words = {
        _plain(word) for names in changed.values() for name in names for word in name.split(".")
    }

    def distance(test: TimedTest) -> tuple[int, bool, float]:
        own_name = _plain(test.id.removeprefix(test.file))
        named = sum(word in own_name for word in words if word)
        return -named, test.file not in namesakes, test.seconds

    in_order = (*sorted(entering, key=distance), *sorted(nearby, key=distance))
    return list({test.id: test for test in in_order}.values())


def within(budget: Budget, tests: Sequence[TimedTest]) -> list[TimedTest]:
    """Gives the first tests that fit. The very first may take a few times the budget."""
    chosen: list[TimedTest] = []
    files: set[str] = set()
    seconds = 0.0
    for test in tests:
        allowed = budget.seconds if chosen else 3 * budget.seconds
        has_room = test.file in files or len(files) < budget.files
        if has_room and seconds + test.seconds <= allowed:
            chosen.append(test)
            files.add(test.file)
            seconds += test.seconds
    return chosen


def with_a_test_for_each_broken_file(tests: Sequence[Test], watched: Watched) -> list[Test]:
    """Puts its quickest test in place of each file that did not load. That shows if it loads."""
    quickest = {one.file: one for one in _cheapest_first(watched.tests)[::-1]}
    return [
        as_selection([quickest[test.id]])[0]
        if test.status == TestStatus.BROKEN and test.id in quickest
        else test
        for test in tests
    ]


def as_selection(tests: Iterable[TimedTest]) -> list[Test]:
    """Gives the tests as a probe is asked for them."""
    return [Test(one.id, TestStatus.PASSED, one.file, one.id.rpartition(".")[2]) for one in tests]


def _cheapest_first(tests: Iterable[TimedTest]) -> list[TimedTest]:
    return sorted(tests, key=lambda test: test.seconds)


def _stem(path: str) -> str:
    return _plain(os.path.splitext(os.path.basename(path))[0])


def _plain(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()
