"""Finds the tightest limit that can be trusted to spare a chosen share of successful runs."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from math import ceil, log

from msgspec import Struct

from stepwatch.stats.distributions import least_share
from stepwatch.stats.figures import NOT_ENOUGH, Rate, rate


class Budget(Struct, frozen=True):
    """A limit such as `--max-steps`, and what it would have done to the runs."""

    spare: float
    of: int
    """Successful runs."""
    limit: int | None = None
    more_runs: int = 0
    """The successful runs that it still needs."""
    spared: Rate | None = None
    at_least: float | None = None
    """The share of successful runs that it spares, with 95% confidence."""
    stopped: Rate | None = None
    """The failed runs that it would have held."""
    note: str | None = None


def runs_needed(spare: float) -> int:
    """Returns how many successful runs it takes to trust any limit to spare this share."""
    # If the limit spares all n of them, the bound is 0.05 ** (1 / n).
    return ceil(log(0.05) / log(spare) - 1e-9)


def calibrate(solved: Sequence[int], failed: Sequence[int], spare: float) -> Budget:
    """Chooses a limit, given the least one that would have let each run through."""
    ordered, of = sorted(solved), len(solved)
    more = runs_needed(spare) - of
    if more > 0:
        return Budget(spare, of, more_runs=more, note=NOT_ENOUGH)
    place = bisect_left(range(1, of), True, key=lambda k: least_share(k, of) >= spare)
    limit = max(ordered[place], 1)  # 0 would turn the limit off.
    spared = bisect_right(ordered, limit)
    stopped = rate(sum(needed > limit for needed in failed), len(failed))
    return Budget(spare, of, limit, 0, rate(spared, of), least_share(spared, of), stopped)
