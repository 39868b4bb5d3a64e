"""The few distributions that the intervals need. SciPy would be most of the install."""

from collections.abc import Callable
from math import comb, exp, lgamma, log, log1p

Z = 1.959963984540054
"""The normal quantile of a two-sided 95% interval."""


def beta_below(x: float, a: float, b: float) -> float:
    """Computes the regularised incomplete beta function, by its continued fraction."""
    if not 0 < x < 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):  # The fraction converges quickly only on one side.
        return 1 - beta_below(1 - x, b, a)
    value, above, below = 1.0, 1.0, 0.0
    for n in range(1, 100_000):
        m = n // 2
        top = -(a + m) * (a + b + m) if n % 2 else m * (b - m)
        term = top * x / ((a + n - 1) * (a + n))
        above = _nonzero(1 + term / above)
        below = 1 / _nonzero(1 + term * below)
        value *= above * below
        if abs(above * below - 1) < 1e-15:
            break
    front = lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)
    return exp(front) / (a * value)


def _nonzero(value: float) -> float:
    """Returns a value that can be divided by, as Lentz's method needs."""
    return value or 1e-300


def _solve(rising: Callable[[float], float], value: float) -> float:
    """Finds by bisection where, from 0 to 1, a rising function reaches a value."""
    low, high = 0.0, 1.0
    for _ in range(52):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < value else (low, middle)
    return (low + high) / 2


def t_quantile(freedom: float) -> float:
    """Returns Student's quantile for a two-sided 95% interval."""
    x = _solve(lambda x: beta_below(x, freedom / 2, 0.5), 0.05)
    return float((freedom * (1 - x) / x) ** 0.5)


def least_share(count: int, of: int) -> float:
    """Returns the least share that a count shows with 95% confidence, by Clopper and Pearson."""
    return _solve(lambda p: beta_below(p, count, of - count + 1), 0.05) if count else 0.0


def fisher(count: int, of: int, other_count: int, other_of: int) -> float:
    """Returns the two-sided p-value of Fisher's exact test."""
    both = count + other_count
    ways = [comb(of, k) * comb(other_of, both - k) for k in range(min(of, both) + 1)]
    return sum(way for way in ways if way <= ways[count]) / sum(ways)
