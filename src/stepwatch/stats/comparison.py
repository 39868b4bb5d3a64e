"""What changed from one set of runs to another. Its fields are the JSON's."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from math import fsum

from msgspec import Struct
from msgspec.structs import asdict

from stepwatch.stats.digests.digest import Digest
from stepwatch.stats.distributions import fisher
from stepwatch.stats.figures import Figure, Rate, mean_difference, rate, rate_difference, share
from stepwatch.stats.summary import (
    NamedGroup,
    claim_rate,
    group_of,
    kinds_of,
    scores,
    with_known_result,
)

MAX_TELLING_PASS_RATE = 0.9
"""If both sides pass more often than this, the task is too easy to tell them apart."""


class RateChange(Struct, frozen=True):
    name: str
    a: Rate
    b: Rate
    difference: Figure
    p: float | None
    """Of Fisher's exact test."""


class MeanChange(Struct, frozen=True):
    name: str
    a: float | None
    b: float | None
    """What the runs at hand come to, however few. Only the difference is an estimate."""
    of: tuple[int, int]
    difference: Figure


class RunComparison(Struct, frozen=True):
    a: NamedGroup
    b: NamedGroup
    appeared: list[RateChange]
    went: list[RateChange]
    in_both: list[RateChange]
    rates: list[RateChange]
    means: list[MeanChange]
    warnings: list[str]


_Runs = Sequence[Digest]
_RATES: dict[str, Callable[[_Runs], Rate]] = {
    "success": lambda runs: share(run.solved for run in with_known_result(runs)),
    "claimed": claim_rate,
    "failures_that_claimed": lambda runs: claim_rate(run for run in runs if run.failed),
    "broke_a_rule": lambda runs: share(run.broken for run in runs),
}
_MEANS: dict[str, Callable[[_Runs], Sequence[float]]] = {
    "score": scores,
    "steps": lambda runs: [run.steps for run in runs],
    "tokens": lambda runs: [run.tokens for run in runs if run.tokens],
    "seconds": lambda runs: [run.seconds for run in runs if run.seconds],
}


def compare(names: tuple[str, str], a: _Runs, b: _Runs) -> RunComparison:
    """Compares two sets of runs. The failure kinds that changed most come first."""
    was, now = (Counter(kind for run in runs for kind in kinds_of(run)) for runs in (a, b))
    kinds = [_change(k, rate(was[k], len(a)), rate(now[k], len(b))) for k in sorted(was | now)]
    kinds.sort(key=lambda one: -abs(one.b.count / len(b) - one.a.count / len(a)))
    return RunComparison(
        NamedGroup(names[0], **asdict(group_of(a))),
        NamedGroup(names[1], **asdict(group_of(b))),
        [kind for kind in kinds if not kind.a.count],
        [kind for kind in kinds if not kind.b.count],
        [kind for kind in kinds if kind.a.count and kind.b.count],
        [_change(name, measure(a), measure(b)) for name, measure in _RATES.items()],
        [_mean_change(name, values(a), values(b)) for name, values in _MEANS.items()],
        [*_warnings(a, b)],
    )


def _change(name: str, a: Rate, b: Rate) -> RateChange:
    difference = rate_difference(a, b)
    p = None if difference.value is None else fisher(a.count, a.of, b.count, b.of)
    return RateChange(name, a, b, difference, p)


def _mean_change(name: str, a: Sequence[float], b: Sequence[float]) -> MeanChange:
    was, now = (fsum(values) / len(values) if values else None for values in (a, b))
    return MeanChange(name, was, now, (len(a), len(b)), mean_difference(a, b))


def _warnings(a: _Runs, b: _Runs) -> Iterator[str]:
    """Yields each reason why the two sides cannot simply be compared."""
    contracts = [{run.contract for run in runs} - {""} for runs in (a, b)]
    starts = [{run.start for run in runs} - {""} for runs in (a, b)]
    if all(contracts) and contracts[0] != contracts[1]:
        yield "The contracts differ, so success does not mean the same on both sides."
    if all(starts) and starts[0] != starts[1]:
        yield "The starting trees differ, so the two sides did not face the same work."
    if not all(run.start for run in (*a, *b)):
        yield "Raw sessions record no contract and no starting tree, so those were not compared."
    passes = [_RATES["success"](runs) for runs in (a, b)]
    if all(side.count > MAX_TELLING_PASS_RATE * side.of for side in passes):
        yield "Both pass over 90%, so this task no longer tells them apart. Try a harder one."
    shared = {(run.path, run.part) for run in a} & {(run.path, run.part) for run in b}
    if len(shared) == 1:
        yield "Both sides hold the same run."
    elif shared:
        yield f"Both sides hold the same {len(shared)} runs."
