"""The 50% step horizon: where a logistic fit of success on log2(steps) crosses one half."""

from collections import Counter
from collections.abc import Sequence
from math import exp, log2, sqrt
from typing import NamedTuple

from stepwatch.stats.distributions import Z
from stepwatch.stats.figures import MIN_RUNS, NOT_ENOUGH, Figure

MIN_RUNS_FOR_A_FIT = 20


class Horizon(Figure, frozen=True):
    """The number of steps at which half of the runs succeed.

    An end of its interval is None where the runs set no bound.
    """

    of: int
    more_runs: int = 0
    """How many more runs it needs, at least."""
    intercept: float | None = None
    slope: float | None = None
    """In log odds for each doubling of the steps."""


class _Fit(NamedTuple):
    intercept: float
    slope: float
    variance: tuple[float, float, float]
    """Of the intercept, of both, and of the slope."""


def horizon(runs: Sequence[tuple[int, bool]]) -> Horizon:
    """Estimates the horizon from each run's steps, and whether it succeeded."""
    runs = [(steps, success) for steps, success in runs if steps]
    solved = [steps for steps, success in runs if success]
    failed = [steps for steps, success in runs if not success]
    lacking = sum(max(MIN_RUNS - len(side), 0) for side in (solved, failed))
    more = max(MIN_RUNS_FOR_A_FIT - len(runs), lacking)
    if more:
        return Horizon(len(runs), more, note=NOT_ENOUGH)
    no_fall = Horizon(len(runs), note="success does not fall with length")
    if max(failed) <= min(solved):
        return no_fall
    fit = _fit(runs, is_split=max(solved) <= min(failed))
    if fit is None or fit.slope >= 0:
        return no_fall
    crossing, lengths = -fit.intercept / fit.slope, [log2(steps) for steps, _ in runs]
    if not min(lengths) <= crossing <= max(lengths):
        side = "above" if crossing > max(lengths) else "below"
        note = f"success stays {side} 50% at every length seen"
        return Horizon(len(runs), 0, fit.intercept, fit.slope, note=note)
    low, high = _interval(fit)
    return Horizon(len(runs), 0, fit.intercept, fit.slope, value=2**crossing, low=low, high=high)


def _fit(runs: Sequence[tuple[int, bool]], *, is_split: bool) -> _Fit | None:
    """Fits the logistic curve by Newton's method, with shorter strides where one would overshoot.

    Where one length splits all successes from all failures, the plain fit is a step with no
    interval. Firth's penalty keeps it finite.
    """
    points = [(log2(n), success, count) for (n, success), count in Counter(runs).items()]
    # `a` is the intercept and `b` the slope. `aa`, `ab` and `bb` are their information matrix.
    a = b = 0.0
    for _ in range(2000):
        rise_a = rise_b = aa = ab = bb = 0.0
        chances = [1 / (1 + exp(min(-a - b * x, 700))) for x, _, _ in points]
        for (x, _, count), p in zip(points, chances, strict=True):
            weight = count * p * (1 - p)
            aa, ab, bb = aa + weight, ab + weight * x, bb + weight * x * x
        determinant = aa * bb - ab * ab
        if determinant <= 0:
            return None
        for (x, success, count), p in zip(points, chances, strict=True):
            leverage = p * (1 - p) * (bb - 2 * ab * x + aa * x * x) / determinant
            miss = count * (success - p + is_split * leverage * (0.5 - p))
            rise_a, rise_b = rise_a + miss, rise_b + miss * x
        step_a = (bb * rise_a - ab * rise_b) / determinant
        step_b = (aa * rise_b - ab * rise_a) / determinant
        gain = step_a * rise_a + step_b * rise_b
        if gain < 1e-18:
            return _Fit(a, b, (bb / determinant, -ab / determinant, aa / determinant))
        stride = 1 / (1 + is_split + sqrt(gain / len(runs)))
        a, b = a + stride * step_a, b + stride * step_b
    return None


def _interval(fit: _Fit) -> tuple[float | None, float | None]:
    """Returns the lengths between which the fit cannot be told from one half, by Fieller.

    They are unbounded if the fit may be flat.
    """
    of_a, of_both, of_b = fit.variance
    square = fit.slope**2 - Z**2 * of_b
    linear = fit.intercept * fit.slope - Z**2 * of_both
    if square <= 0:
        return None, None
    half = sqrt(max(linear**2 - square * (fit.intercept**2 - Z**2 * of_a), 0))
    low, high = ((-linear + sign * half) / square for sign in (-1, 1))
    return 2**low, 2**high if high < 40 else None
