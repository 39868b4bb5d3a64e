"""Groups the steps of a run into as many columns as a chart has room for."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import ceil

from stepwatch.model.calls import Outcome
from stepwatch.model.verdicts import Verdict, worst
from stepwatch.sharing.report.facts import Report, Score, StepFacts

START, END = "the start", "the end"


class ColumnMark(StrEnum):
    """What a chart says of a column's steps. The values are classes in the page's style."""

    UNDONE = "undone"
    FAILED = "failed"
    CHANGED = "changed"
    OTHER = "other"
    NO_STEP = "none"


@dataclass(frozen=True)
class ChartColumn:
    """Some steps, shown as the worst of them, so that no failure is averaged away."""

    first: int
    last: int
    label: str
    score: float | None
    verdict: Verdict | None
    mark: ColumnMark
    broke: bool
    intervened: bool


def chart_columns(report: Report, most: int) -> list[ChartColumn]:
    """Returns `most` columns of steps at most, and one each for a start and an end with a score."""
    count = len(report.steps)
    end = count + 1
    scores = {end if score.step is None else score.step: score for score in report.scores}
    size = max(ceil(count / most), 1)
    groups = [range(n, min(n + size, end)) for n in range(1, end, size)]
    if 0 in scores:
        groups.insert(0, range(1))
    if end in scores:
        groups.append(range(end, end + 1))
    earliest = 0 if 0 in scores else 1
    intervened = {max(one.step, earliest) for one in report.interventions} - {end}
    return [_column(report, group, scores, intervened) for group in groups]


def steps_per_column(columns: Sequence[ChartColumn]) -> int:
    return max(column.last - column.first + 1 for column in columns)


def _column(
    report: Report, group: range, scores: dict[int, Score], intervened: set[int]
) -> ChartColumn:
    steps = [report.steps[n - 1] for n in group if 1 <= n <= len(report.steps)]
    judged = [scores[n] for n in group if n in scores]
    return ChartColumn(
        first=group[0],
        last=group[-1],
        label=_label(group, len(report.steps)),
        score=min((score.score for score in judged), default=None),
        verdict=worst(score.verdict for score in judged),
        mark=_mark(steps),
        broke=report.broke is not None and report.broke.step in group,
        intervened=not intervened.isdisjoint(group),
    )


def _label(group: range, step_count: int) -> str:
    if group[0] == 0:
        return START
    if group[0] > step_count:
        return END
    if len(group) == 1:
        return f"step {group[0]}"
    return f"steps {group[0]} to {group[-1]}"


def _mark(steps: Sequence[StepFacts]) -> ColumnMark:
    if not steps:
        return ColumnMark.NO_STEP
    if all(step.undone for step in steps):
        return ColumnMark.UNDONE
    if any(step.outcome in (Outcome.FAILED, Outcome.DENIED) for step in steps):
        return ColumnMark.FAILED
    if any(step.changed for step in steps):
        return ColumnMark.CHANGED
    return ColumnMark.OTHER
