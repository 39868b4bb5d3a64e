"""Which tests run first, and when a failure among a few counts as new."""

import pytest

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.ecosystems.watching import TimedTest, Watched
from stepwatch.verify.early.likely import Budget, ranked, within
from stepwatch.verify.early.search import was_not_failing
from tests.verify.test_decide import ran

SECONDS = {
    "a.py::slow": 5,
    "a.py::quick": 1,
    "test_cart.py::x": 2,
    "b.py::test_tax": 3,
    "c.py::y": 1,
}
TESTS = [TimedTest(id, id.partition("::")[0], seconds) for id, seconds in SECONDS.items()]
MAP = Watched(
    tests=TESTS,
    reached={"cart.py::tax": {0, 1, 3}, "cart.py::other": {4}, "load.py::read": {1}},
    opened={"rates.json": {"load.py"}, "total.txt": {"c.py"}},
)


def names(tests):
    return " ".join(test.id.partition("::")[2] for test in tests)


@pytest.mark.parametrize(
    ("changed", "failed", "order"),
    [
        ({"cart.py": {"tax"}}, [], "test_tax quick slow x"),
        ({"cart.py": {""}}, [], "x quick y test_tax slow"),
        ({"cart.py": {"tax"}, "c.py": {"y"}}, ["a.py::slow[1]"], "slow y test_tax quick x"),
        ({"rates.json": {""}}, [], "quick"),
        ({"total.txt": {""}}, [], "y"),
        ({"new.py": {"f"}}, [], ""),
    ],
)
def test_the_likeliest_failures_come_first(changed, failed, order):
    assert (
        names(ranked(MAP, changed, [Test(id, TestStatus.FAILED, "a.py") for id in failed])) == order
    )


@pytest.mark.parametrize(
    ("budget", "chosen"),
    [
        (Budget(8, 9), "slow quick x"),
        (Budget(9, 1), "slow quick"),
        (Budget(2, 9), "slow"),
        (Budget(1, 9), "quick"),
    ],
)
def test_only_so_many_run_first(budget, chosen):
    assert names(within(budget, TESTS)) == chosen


@pytest.mark.parametrize(
    ("among_a_few", "whole", "is_new"),
    [
        (ran("a"), None, True),
        (ran("a!"), ran("a"), False),
        (ran("*"), ran("a"), False),
        (CheckOutcome(exit_code=1), ran("a"), False),
        (ran(""), ran("b"), True),
        (ran(""), ran("b!"), False),
        (ran(""), ran("a"), False),
        (ran(""), None, False),
    ],
)
def test_a_failure_is_new_only_if_the_baseline_shows_that(among_a_few, whole, is_new):
    assert was_not_failing(ran("a!").red[0], among_a_few, whole) == is_new
