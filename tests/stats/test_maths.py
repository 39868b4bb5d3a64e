"""The statistics, against SciPy and statsmodels."""

import random
from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import optimize, stats
from scipy.spatial.distance import jensenshannon
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from stepwatch.stats import distributions, figures
from stepwatch.stats.calibration import calibrate, runs_needed
from stepwatch.stats.digests.digest import Digest, RunResult
from stepwatch.stats.horizon import horizon
from stepwatch.stats.reliability import distance, pass_at_k, reliability

COUNTS = [(0, 5), (5, 5), (3, 5), (1, 7), (30, 60), (59, 60), (412, 1000)]


@pytest.mark.parametrize(("count", "of"), COUNTS)
def test_intervals_of_a_rate(count, of):
    rate = figures.rate(count, of)
    assert (rate.low, rate.high) == approx(
        proportion_confint(count, of, method="wilson"), abs=1e-12
    )
    exact = stats.binomtest(count, of, alternative="greater").proportion_ci(0.95, "exact")
    assert distributions.least_share(count, of) == approx(exact.low, abs=1e-9)


@pytest.mark.parametrize(("a", "b"), [*combinations(COUNTS, 2)])
def test_the_difference_of_two_rates(a, b):
    found = figures.rate_difference(figures.rate(*a), figures.rate(*b))
    wanted = confint_proportions_2indep(*b, *a, method="newcomb", compare="diff")
    assert (found.low, found.high) == approx(wanted, abs=1e-12)
    table = [[count, of - count] for count, of in (a, b)]
    assert distributions.fisher(*a, *b) == approx(stats.fisher_exact(table).pvalue)


@pytest.mark.parametrize("size", [5, 6, 31, 400, 20_000])
def test_means_and_quantiles(size):
    rng = random.Random(size)
    a, b = ([int(rng.expovariate(1 / scale)) for _ in range(size + scale)] for scale in (9, 40))
    found, wanted = figures.mean(a), stats.ttest_1samp(a, 0).confidence_interval()
    assert (found.low, found.high) == approx(tuple(wanted))
    found = figures.mean_difference(a, b)
    wanted = stats.ttest_ind(b, a, equal_var=False).confidence_interval()
    assert (found.low, found.high) == approx(tuple(wanted))
    spread = figures.spread(a)
    assert (spread.median, spread.p90) == approx(tuple(np.quantile(a, [0.5, 0.9])))
    counts = [sum(one.least <= n <= one.most for n in a) for one in spread.bins]
    assert [one.count for one in spread.bins] == counts
    assert sum(counts) == len(a)


@pytest.mark.parametrize("seed", range(12))
def test_the_horizon_is_where_the_logistic_fit_crosses_a_half(seed):
    rng = random.Random(seed)
    lengths = [int(2 ** rng.uniform(1, 9)) for _ in range(60 + 30 * seed)]
    runs = [(n, rng.random() < 1 / (1 + (n / 40) ** (0.8 + seed / 3))) for n in lengths]
    design = sm.add_constant(np.log2(lengths))
    fit = sm.Logit([float(success) for _, success in runs], design).fit(disp=False)
    found = horizon(runs)
    assert (found.intercept, found.slope) == approx(tuple(fit.params))
    assert fit.predict([1, np.log2(found.value)])[0] == approx(0.5)
    for end in (found.low, found.high):
        assert fit.t_test([1, np.log2(end)]).pvalue == approx(0.05, rel=1e-5)


def test_there_is_no_horizon_that_the_runs_do_not_show():
    assert horizon([(n, n < 5) for n in range(1, 13)]).more_runs == 8
    assert horizon([(n, n > 2) for n in range(1, 40)]).more_runs == 3
    assert horizon([(n, n > 20) for n in range(1, 40)]).value is None
    assert horizon([(7, n > 20) for n in range(40)]).value is None
    assert "above 50%" in horizon([(n, n % 8 > 0) for n in range(1, 65)]).note


@pytest.mark.parametrize(
    "runs",
    [
        [(4, True)] * 10 + [(16, False)] * 10,
        [(1, True)] * 32 + [(1, False)] * 10 + [(3, False)] * 5,
        [(n, n < 30) for n in range(1, 200)],
    ],
    ids=["apart", "touching", "dense"],
)
def test_a_clean_split_gets_firths_fit_and_an_interval_with_a_width(runs):
    design = sm.add_constant(np.log2([n for n, _ in runs]))
    model = sm.Logit([float(success) for _, success in runs], design)

    def loss(params):
        return -model.loglike(params) - np.linalg.slogdet(-model.hessian(params))[1] / 2

    best = optimize.minimize(loss, [0, 0], method="Nelder-Mead", options={"xatol": 1e-7}).x
    found = horizon(runs)
    assert (found.intercept, found.slope) == approx(tuple(best), rel=1e-3)
    assert (found.low or 0) < found.value < (found.high or np.inf)


@pytest.mark.parametrize(("size", "spare"), [(29, 0.9), (59, 0.95), (100, 0.9), (333, 0.8)])
def test_the_budget_is_the_tightest_that_the_bound_allows(size, spare):
    rng = random.Random(size)
    solved = [rng.randrange(1, 90) for _ in range(size)]

    def bound(limit):
        spared = sum(n <= limit for n in solved)
        return proportion_confint(spared, size, alpha=0.1, method="beta")[0]

    budget = calibrate(solved, [10, 200, 300, 400, 500], spare)
    assert bound(budget.limit) >= spare > bound(budget.limit - 1)
    assert (budget.at_least, budget.stopped.count) == (approx(bound(budget.limit)), 4)
    short = calibrate(solved[: runs_needed(spare) - 3], [], spare)
    assert (short.limit, short.more_runs) == (None, 3)
    assert (runs_needed(0.9), runs_needed(0.95)) == (29, 59)


def test_pass_k_is_hypergeometric_and_a_mean_over_tasks():
    tasks = [(3, 5), (0, 6), (7, 9)]
    for at in pass_at_k(tasks):
        draws = [stats.hypergeom(n, c, at.k) for c, n in tasks]
        assert at.pass_at_k.value == approx(np.mean([draw.sf(0) for draw in draws]))
        assert at.pass_hat_k.value == approx(np.mean([draw.pmf(at.k) for draw in draws]))
        assert at.pass_hat_k.low <= at.pass_hat_k.value <= at.pass_hat_k.high
    assert (len(pass_at_k(tasks)), pass_at_k([(1, 1)])) == (5, [])


def test_the_measures_of_reliability():
    mixes = {"read": 5, "write": 1}, {"read": 1, "command": 2}
    assert distance(*mixes) == approx(jensenshannon([5, 1, 0], [1, 0, 2], base=2))
    runs = [
        Digest(path="", steps=n, result=RunResult.SOLVED if n < 9 else RunResult.FAILED)
        for n in (2, 3, 4, 5, 9, 6, 7, 10, 11, 12)
    ]
    cost = reliability([[runs]]).consistency.cost
    assert cost == approx(np.exp(-stats.variation([run.steps for run in runs], ddof=1)))
    found = reliability([[runs[:5], runs[5:]]]).robustness
    wanted = confint_proportions_2indep(2, 5, 4, 5, compare="ratio", method="log-adjusted")
    assert (found.value, found.low, found.high) == approx((0.5, *wanted))


def test_too_few_runs_give_no_figure():
    few = figures.rate(4, 4), figures.mean([1, 2, 3, 4]), figures.mean_difference([1] * 9, [2])
    assert {(one.value, one.low, one.high, one.note) for one in few} == {
        (None, None, None, "not enough runs")
    }
