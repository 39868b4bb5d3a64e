"""Rates, means and their differences. With too few runs they have their counts and no value."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import fsum, hypot, sqrt

from msgspec import Struct

from stepwatch.stats.distributions import Z, t_quantile

MIN_RUNS = 5
"""Runs below which there is no figure."""
NOT_ENOUGH = "not enough runs"


class Figure(Struct, frozen=True, kw_only=True):
    """An estimate, and the ends of its 95% interval."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    note: str | None = None
    """Why there is no value."""


class Rate(Figure, frozen=True):
    count: int
    of: int


class Mean(Figure, frozen=True):
    of: int


def wilson(count: float, of: int) -> tuple[float, float]:
    """Returns the ends of Wilson's 95% interval for a share."""
    middle = (count + Z**2 / 2) / (of + Z**2)
    half = Z * sqrt(count * (of - count) / of + Z**2 / 4) / (of + Z**2)
    low = middle - half if count else 0.0
    high = middle + half if count < of else 1.0
    return low, high


def rate(count: int, of: int) -> Rate:
    if of < MIN_RUNS:
        return Rate(count, of, note=NOT_ENOUGH)
    low, high = wilson(count, of)
    return Rate(count, of, value=count / of, low=low, high=high)


def share(flags: Iterable[object]) -> Rate:
    """Returns the rate of those that are true."""
    found = [*map(bool, flags)]
    return rate(sum(found), len(found))


def moments(values: Sequence[float]) -> tuple[float, float]:
    """Returns the mean and the sample variance."""
    middle = fsum(values) / len(values)
    return middle, fsum((value - middle) ** 2 for value in values) / (len(values) - 1)


def mean(values: Sequence[float]) -> Mean:
    """Returns the mean, with Student's interval."""
    if len(values) < MIN_RUNS:
        return Mean(len(values), note=NOT_ENOUGH)
    middle, variance = moments(values)
    half = t_quantile(len(values) - 1) * sqrt(variance / len(values))
    return Mean(len(values), value=middle, low=middle - half, high=middle + half)


def mean_score(values: Sequence[float]) -> Mean:
    """Returns the mean of scores from 0 to 1, with Wilson's interval.

    No scores vary more than passes and fails with the same mean, so that interval covers it.
    Student's would have no width for five 1s.
    """
    if len(values) < MIN_RUNS:
        return Mean(len(values), note=NOT_ENOUGH)
    total = fsum(values)
    low, high = wilson(total, len(values))
    return Mean(len(values), value=total / len(values), low=low, high=high)


def rate_difference(before: Rate, after: Rate) -> Figure:
    """Returns by how much a rate has changed, with Newcombe's interval."""
    if before.value is None or after.value is None:
        return Figure(note=NOT_ENOUGH)
    (a_low, a_high), (b_low, b_high) = (wilson(side.count, side.of) for side in (before, after))
    change = after.value - before.value
    return Figure(
        value=change,
        low=change - hypot(after.value - b_low, a_high - before.value),
        high=change + hypot(b_high - after.value, before.value - a_low),
    )


def mean_difference(before: Sequence[float], after: Sequence[float]) -> Figure:
    """Returns by how much a mean has changed, with Welch's interval."""
    if min(len(before), len(after)) < MIN_RUNS:
        return Figure(note=NOT_ENOUGH)
    (was, spread_was), (now, spread_now) = moments(before), moments(after)
    a, b, half = spread_was / len(before), spread_now / len(after), 0.0
    if a + b:
        freedom = (a + b) ** 2 / (a**2 / (len(before) - 1) + b**2 / (len(after) - 1))
        half = t_quantile(freedom) * sqrt(a + b)
    return Figure(value=now - was, low=now - was - half, high=now - was + half)


class Bin(Struct, frozen=True):
    least: int
    most: int
    count: int


class Spread(Struct, frozen=True):
    """How whole numbers, such as steps, are distributed."""

    of: int
    median: float | None
    p90: float | None
    mean: Mean
    bins: list[Bin]


def bin_of(number: int) -> tuple[int, int]:
    """Returns the least and the most of a number's bin. They double: 0, 1, 2, 3-4, 5-8, 9-16."""
    if number == 0:
        return 0, 0
    most = 1 << (number - 1).bit_length()
    return most // 2 + 1, most


def spread(numbers: Iterable[int]) -> Spread:
    """Returns the median, the mean and the bins, with the empty ones between the others."""
    ordered = sorted(numbers)
    if not ordered:
        return Spread(0, None, None, mean(ordered), [])
    counts, bins = Counter(map(bin_of, ordered)), []
    number = ordered[0]
    while number <= ordered[-1]:
        least, most = bin_of(number)
        bins.append(Bin(least, most, counts[least, most]))
        number = most + 1
    median = p90 = None
    if len(ordered) >= MIN_RUNS:
        median, p90 = _quantile(ordered, 0.5), _quantile(ordered, 0.9)
    return Spread(len(ordered), median, p90, mean(ordered), bins)


def _quantile(ordered: Sequence[int], at: float) -> float:
    """Returns a quantile, interpolated between the two nearest numbers."""
    place, part = divmod((len(ordered) - 1) * at, 1)
    below = ordered[int(place)]
    return below + part * (ordered[min(int(place) + 1, len(ordered) - 1)] - below)
