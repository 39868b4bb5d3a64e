"""All that `stats` tells of a set of runs. Its fields are the JSON's."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict

from stepwatch.stats.calibration import Budget, calibrate
from stepwatch.stats.digests.digest import Digest, RunResult
from stepwatch.stats.figures import Mean, Rate, Spread, bin_of, mean_score, rate, share, spread
from stepwatch.stats.horizon import Horizon, horizon

K = TypeVar("K", str, tuple[int, int])
DEFAULT_SPARE = 0.9
UNEXPLAINED = "unexplained"


class Group(Struct, frozen=True, kw_only=True):
    """How some runs ended."""

    runs: int
    solved: int
    failed: int
    unverified: int
    claimed: Rate
    """Of all its runs whose words were recorded."""
    success: Rate
    """Of those whose result is known."""
    score: Mean


class NamedGroup(Group, frozen=True):
    name: str


class LengthGroup(Group, frozen=True):
    least: int
    most: int


class KindCount(Struct, frozen=True):
    """The runs that show a failure kind, by how they ended."""

    kind: str
    failed: Rate
    solved: Rate
    unverified: Rate


class RuleCount(Struct, frozen=True):
    rule: str
    fired: int
    runs: Rate
    overridden: Rate
    """Of the times that it held the agent."""


class Budgets(Struct, frozen=True):
    steps: Budget
    unverified: Budget


class StatsSummary(Group, frozen=True, kw_only=True):
    success_of_all: Rate
    success_alone: Rate
    claimed_of_known: Rate
    claims_that_held: Rate
    failures_that_claimed: Rate
    steps_per_turn: Spread
    by_length: list[LengthGroup]
    first_break: Spread
    failure_kinds: list[KindCount]
    rules: list[RuleCount]
    by_agent: list[NamedGroup]
    by_model: list[NamedGroup]
    by_label: list[NamedGroup]
    horizon: Horizon
    budget: Budgets


def with_known_result(runs: Sequence[Digest]) -> list[Digest]:
    return [run for run in runs if run.result != RunResult.UNVERIFIED]


def claim_rate(runs: Iterable[Digest]) -> Rate:
    """Returns how many of the runs whose words were recorded claimed success."""
    return share(run.claimed for run in runs if run.claimed is not None)


def scores(runs: Sequence[Digest]) -> list[float]:
    """Returns the runs' scores. A result from `--outcomes` counts as all or nothing."""
    found = (float(run.solved) if run.is_given else run.score for run in runs)
    return [score for score in found if score is not None]


def group_of(runs: Sequence[Digest]) -> Group:
    results = Counter(run.result for run in runs)
    solved, failed = results[RunResult.SOLVED], results[RunResult.FAILED]
    return Group(
        runs=len(runs),
        solved=solved,
        failed=failed,
        unverified=results[RunResult.UNVERIFIED],
        claimed=claim_rate(runs),
        success=rate(solved, solved + failed),
        score=mean_score(scores(runs)),
    )


def summarise(runs: Sequence[Digest], spare: float) -> StatsSummary:
    """Computes all figures. The budgets are to spare this share of successful runs."""
    judged = with_known_result(runs)
    by_length = _split(runs, lambda run: bin_of(run.steps))
    return StatsSummary(
        **asdict(group_of(runs)),
        success_of_all=share(run.solved for run in runs),
        success_alone=share(run.solved and not run.helped for run in judged),
        claimed_of_known=claim_rate(judged),
        claims_that_held=share(run.solved for run in judged if run.claimed),
        failures_that_claimed=claim_rate(run for run in runs if run.failed),
        steps_per_turn=spread(steps for run in runs for steps in run.turns),
        by_length=[
            LengthGroup(*span, **asdict(group_of(by_length[span]))) for span in sorted(by_length)
        ],
        first_break=spread(run.first_break for run in runs if run.first_break),
        failure_kinds=failure_kinds(runs),
        rules=_rules(runs),
        by_agent=_named(runs, lambda run: run.agent),
        by_model=_named(runs, lambda run: run.model),
        by_label=_named(runs, lambda run: run.label or run.trial),
        horizon=horizon([(run.steps, run.solved) for run in judged]),
        budget=Budgets(
            _budget(judged, lambda run: run.longest_stretch, spare),
            _budget(judged, _unverified_needed, spare),
        ),
    )


def _unverified_needed(run: Digest) -> int | None:
    """Returns the least budget of unverified changes that would have let a run through."""
    if run.most_unverified is None:
        return None
    return run.most_unverified + 1  # A call is held once the budget is spent.


def _budget(runs: list[Digest], needed: Callable[[Digest], int | None], spare: float) -> Budget:
    """Calibrates a limit, given the least value of it that a run would have needed."""
    by_success: dict[bool, list[int]] = {True: [], False: []}
    for run in runs:
        limit = needed(run)
        if limit is not None:
            by_success[run.solved].append(limit)
    return calibrate(by_success[True], by_success[False], spare)


def _split(runs: Sequence[Digest], key: Callable[[Digest], K]) -> dict[K, list[Digest]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return groups


def _named(runs: Sequence[Digest], name: Callable[[Digest], str]) -> list[NamedGroup]:
    """Groups the runs by a name, the largest group first."""
    groups = sorted(_split(runs, name).items(), key=lambda item: (-len(item[1]), item[0]))
    return [NamedGroup(name, **asdict(group_of(members))) for name, members in groups]


def kinds_of(run: Digest) -> set[str]:
    """Returns a run's failure kinds. A failed run has at least one."""
    if run.failed and not run.kinds:
        return {UNEXPLAINED}
    return run.kinds


def failure_kinds(runs: Sequence[Digest]) -> list[KindCount]:
    """Counts the runs that show each failure kind, the commonest among failed runs first."""
    sides = RunResult.FAILED, RunResult.SOLVED, RunResult.UNVERIFIED
    totals = Counter(run.result for run in runs)
    counts = Counter((kind, run.result) for run in runs for kind in kinds_of(run))
    found = [
        KindCount(kind, *(rate(counts[kind, side], totals[side]) for side in sides))
        for kind in sorted({kind for kind, _ in counts})
    ]
    return sorted(found, key=lambda one: (-one.failed.count, -one.unverified.count))


def _rules(runs: Sequence[Digest]) -> list[RuleCount]:
    """Counts how often each rule fired, and how often the user went on past its hold."""
    firings = defaultdict(list)
    for run in runs:
        for rule, firing in run.rules.items():
            firings[rule].append(firing)
    found = [
        RuleCount(
            rule,
            sum(one.fired for one in each),
            rate(len(each), len(runs)),
            rate(sum(one.overridden for one in each), sum(one.held for one in each)),
        )
        for rule, each in firings.items()
    ]
    return sorted(found, key=lambda one: (-one.runs.count, one.rule))
