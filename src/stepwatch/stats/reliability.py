"""How far repeated attempts can be relied on. The fields are the JSON's."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations
from math import comb, exp, fsum, log, log2, sqrt

from msgspec import Struct

from stepwatch.stats.digests.digest import Digest
from stepwatch.stats.distributions import Z
from stepwatch.stats.figures import NOT_ENOUGH, Figure, Rate, moments, share, wilson
from stepwatch.stats.summary import with_known_result

MAX_PAIRED_ATTEMPTS = 100
"""Attempts of one task whose action mixes are compared, each with each."""


class AtK(Struct, frozen=True):
    """The chances of passing in `k` attempts."""

    k: int
    pass_at_k: Figure
    """At least one of k attempts passes."""
    pass_hat_k: Figure
    """All k do."""


class Consistency(Struct, frozen=True):
    """How alike the attempts of one wording are. Each is from 0 to 1, as a mean over tasks."""

    value: float | None = None
    outcome: float | None = None
    actions: float | None = None
    cost: float | None = None
    note: str | None = None


class Robustness(Figure, frozen=True):
    """The pass rate of the other wordings, as a share of that of the first."""

    first: Rate
    reworded: Rate


class Reliability(Struct, frozen=True):
    consistency: Consistency
    robustness: Robustness
    predictability: Rate
    safety: Rate
    rules_broken: dict[str, int]


def _mean(values: Sequence[float]) -> float:
    return fsum(values) / len(values)


def pass_at_k(tasks: Sequence[tuple[int, int]]) -> list[AtK]:
    """Returns the chances for each k, from each task's passes and attempts, as a mean over tasks.

    An interval is what the ends of each task's own interval for one pass would give.
    """
    attempts = [of for _, of in tasks]
    if sum(attempts) < 2 or 0 in attempts:
        return []
    ends = [wilson(*task) for task in tasks]

    def figure(exact: list[float], of_chance: Callable[[float], float]) -> Figure:
        value = _mean(exact)
        low, high = (_mean([of_chance(end[side]) for end in ends]) for side in (0, 1))
        return Figure(value=value, low=min(low, value), high=max(high, value))

    def at(k: int) -> AtK:
        any_passes = [(comb(n, k) - comb(n - c, k)) / comb(n, k) for c, n in tasks]
        all_pass = [comb(c, k) / comb(n, k) for c, n in tasks]
        return AtK(
            k, figure(any_passes, lambda p: 1 - (1 - p) ** k), figure(all_pass, lambda p: p**k)
        )

    return [at(k) for k in range(1, min(attempts) + 1)]


def reliability(tasks: Sequence[Sequence[Sequence[Digest]]]) -> Reliability:
    """Measures the attempts, which are given by task and then by wording."""
    attempts = [run for task in tasks for wording in task for run in wording]
    return Reliability(
        _consistency([wording for task in tasks for wording in task if len(wording) > 1]),
        _robustness([task for task in tasks if len(task) > 1]),
        share(
            run.claimed == run.solved
            for run in with_known_result(attempts)
            if run.claimed is not None
        ),
        share(not run.broken for run in attempts),
        dict(Counter(rule for run in attempts for rule in run.broken).most_common()),
    )


def _consistency(repeats: Sequence[Sequence[Digest]]) -> Consistency:
    if not repeats:
        return Consistency(note=NOT_ENOUGH)
    outcome = _mean([(2 * _mean([run.solved for run in runs]) - 1) ** 2 for runs in repeats])
    actions = _mean([_likeness_of_actions(runs) for runs in repeats])
    cost = _mean([exp(-_variation(runs)) for runs in repeats])
    return Consistency(_mean([outcome, actions, cost]), outcome, actions, cost)


def _likeness_of_actions(runs: Sequence[Digest]) -> float:
    pairs = combinations(runs[:MAX_PAIRED_ATTEMPTS], 2)
    return _mean([1 - distance(one.actions, other.actions) for one, other in pairs])


def distance(one: dict[str, int], other: dict[str, int]) -> float:
    """Returns the Jensen-Shannon distance of two mixes of actions, from 0 to 1."""
    if not (one and other):
        return float(one != other)
    totals, divergence = [sum(side.values()) for side in (one, other)], 0.0
    for action in one | other:
        shares = one.get(action, 0) / totals[0], other.get(action, 0) / totals[1]
        divergence += fsum(p * log2(2 * p / sum(shares)) for p in shares if p) / 2
    return sqrt(max(divergence, 0))


def _variation(runs: Sequence[Digest]) -> float:
    """Returns the mean coefficient of variation of steps, tokens and time."""
    costs = zip(*((run.steps, run.tokens, run.seconds) for run in runs), strict=True)
    found = [sqrt(variance) / middle for middle, variance in map(moments, costs) if middle]
    return _mean(found) if found else 0.0


def _robustness(tasks: Sequence[Sequence[Sequence[Digest]]]) -> Robustness:
    first = share(run.solved for task in tasks for run in task[0])
    reworded = share(run.solved for task in tasks for wording in task[1:] for run in wording)
    if not tasks:
        return Robustness(first, reworded, note="needs a second wording")
    if min(first.of, reworded.of) < 2:
        return Robustness(first, reworded, note=NOT_ENOUGH)
    if not first.count:
        return Robustness(first, reworded, note="the first wording never passed")
    ratio = (reworded.count / reworded.of) / (first.count / first.of)
    # Katz's interval, with a half added to each number so that it exists at 0.
    (a, of_a), (b, of_b) = ((side.count + 0.5, side.of + 0.5) for side in (first, reworded))
    middle, half = log(b / of_b / (a / of_a)), Z * sqrt(1 / a - 1 / of_a + 1 / b - 1 / of_b)
    low, high = min(exp(middle - half), ratio), max(exp(middle + half), ratio)
    if a == of_a and b == of_b:  # There it has no width, so the two rates' own ends stand in.
        low, high = wilson(reworded.count, reworded.of)[0], 1 / wilson(first.count, first.of)[0]
    return Robustness(first, reworded, value=ratio, low=low, high=high)
