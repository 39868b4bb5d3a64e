"""The steps of a run, in as many columns as a chart has room for."""

from dataclasses import dataclass

from stepwatch.model.calls import Outcome
from stepwatch.model.verdicts import Verdict, worst
from stepwatch.sharing.report.facts import Report


@dataclass(frozen=True)
class Column:
    """It shows the worst of its steps, so that no failure is averaged away."""

    first: int
    last: int
    label: str
    score: float | None
    verdict: Verdict | None
    changed: bool
    failed: bool
    undone: bool
    broke: bool
    intervened: bool


def columns(report: Report, most: int) -> list[Column]:
    """The start and the end, where they have a score of their own, get a column each."""
    count, scores = len(report.steps), {score.step: score for score in report.scores}
    size = max(-(-count // most), 1)
    groups: list[list[int | None]] = [[0]] if 0 in scores else []
    groups += [[*range(n, min(n + size, count + 1))] for n in range(1, count + 1, size)]
    groups += [[None]] if None in scores else []
    stepped_in = {max(one.step, 0 if 0 in scores else 1) for one in report.interventions}
    made = []
    for group in groups:
        steps = [report.steps[n - 1] for n in group if n]
        judged = [scores[n] for n in group if n in scores]
        first, last = (count + 1 if n is None else n for n in (group[0], group[-1]))
        label = f"step {first}" if first == last else f"steps {first} to {last}"
        made.append(
            Column(
                first,
                last,
                label if steps else "the end" if first else "the start",
                min((score.score for score in judged), default=None),
                worst(score.verdict for score in judged),
                any(step.changed for step in steps),
                any(step.outcome in (Outcome.FAILED, Outcome.DENIED) for step in steps),
                bool(steps) and all(step.undone for step in steps),
                report.broke is not None and report.broke.step in group,
                not stepped_in.isdisjoint(group),
            )
        )
    return made
