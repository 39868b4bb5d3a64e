"""Rates, means and their differences. With too few runs they have their counts and no value."""

from collections.abc import Iterable, Sequence
from math import fsum, hypot, sqrt

from msgspec import Struct

from stepwatch.stats.distributions import Z, t_quantile

MIN_RUNS = 5
"""Runs below which there is no figure."""
NOT_ENOUGH = "not enough runs"


class Figure(Struct, frozen=True, kw_only=True):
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
    middle = (count + Z**2 / 2) / (of + Z**2)
    half = Z * sqrt(count * (of - count) / of + Z**2 / 4) / (of + Z**2)
    return middle - half if count else 0.0, middle + half if count < of else 1.0


def rate(count: int, of: int) -> Rate:
    if of < MIN_RUNS:
        return Rate(count, of, note=NOT_ENOUGH)
    low, high = wilson(count, of)
    return Rate(count, of, value=count / of, low=low, high=high)


def share(flags: Iterable[object]) -> Rate:
    """Of those that are true."""
    found = [*map(bool, flags)]
    return rate(sum(found), len(found))


def moments(values: Sequence[float]) -> tuple[float, float]:
    """The mean and the sample variance."""
    middle = fsum(values) / len(values)
    return middle, fsum((value - middle) ** 2 for value in values) / (len(values) - 1)


def mean(values: Sequence[float]) -> Mean:
    """With Student's interval."""
    if len(values) < MIN_RUNS:
        return Mean(len(values), note=NOT_ENOUGH)
    middle, variance = moments(values)
    half = t_quantile(len(values) - 1) * sqrt(variance / len(values))
    return Mean(len(values), value=middle, low=middle - half, high=middle + half)


def mean_score(values: Sequence[float]) -> Mean:
    """Scores lie from 0 to 1, so none can vary more than passes and fails with the same mean.

    Wilson's interval therefore covers it, where Student's would have no width for five 1s.
    """
    if len(values) < MIN_RUNS:
        return Mean(len(values), note=NOT_ENOUGH)
    low, high = wilson(total := fsum(values), len(values))
    return Mean(len(values), value=total / len(values), low=low, high=high)


def rate_difference(before: Rate, after: Rate) -> Figure:
    """With Newcombe's interval."""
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
    """With Welch's interval."""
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
    """Of whole numbers, such as steps."""

    of: int
    median: float | None
    p90: float | None
    mean: Mean
    bins: list[Bin]


def bin_of(number: int) -> tuple[int, int]:
    """They double: 0, 1, 2, 3-4, 5-8, 9-16."""
    most = 1 << (number - 1).bit_length() if number else 0
    return most // 2 + bool(number), most


def spread(numbers: Iterable[int]) -> Spread:
    ordered = sorted(numbers)
    counts: dict[tuple[int, int], int] = {}
    edge = ordered[0] if ordered else 1
    while ordered and edge <= ordered[-1]:
        counts[span := bin_of(edge)] = 0
        edge = span[1] + 1
    for number in ordered:
        counts[bin_of(number)] += 1
    median, p90 = (
        _quantile(ordered, at) if len(ordered) >= MIN_RUNS else None for at in (0.5, 0.9)
    )
    bins = [Bin(*span, count) for span, count in counts.items()]
    return Spread(len(ordered), median, p90, mean(ordered), bins)


def _quantile(ordered: Sequence[int], at: float) -> float:
    place, part = divmod((len(ordered) - 1) * at, 1)
    below = ordered[int(place)]
    return below + part * (ordered[min(int(place) + 1, len(ordered) - 1)] - below)
