"""Puts a trial's results into words and tables."""

from collections.abc import Iterator

from stepwatch.model.text import counted, listed, one_line
from stepwatch.stats.figures import NOT_ENOUGH, Rate
from stepwatch.stats.reliability import AtK, Reliability
from stepwatch.stats.text.layout import (
    BLANK,
    Line,
    bar,
    counts,
    estimate,
    heading,
    paragraph,
    rate_cells,
    rate_words,
    table,
)
from stepwatch.stats.text.summary import kind_lines
from stepwatch.stats.trial.results import AttemptResult, TrialResults

_SHOWN_K = 1, 2, 3, 4, 5, 10, 20, 50, 100


def attempt_words(one: AttemptResult) -> str:
    """Says how an attempt ended, with a sign and its verdict."""
    sign = {"solved": "✓", "failed": "✗"}.get(one.result, "?")
    if one.verdict == "pass" and one.result != "solved":
        return f"{sign} unfinished"
    return f"{sign} {one.verdict or 'no verdict'}"


def trial_lines(found: TrialResults, width: int) -> Iterator[Line]:
    name = f"trial {found.trial}" + (f" ({one_line(found.label)})" if found.label else "")
    unverified = f", {found.unverified:,} with no verdict" if found.unverified else ""
    yield f"{name}: {found.solved:,} of {counted(found.runs, 'attempt')} passed{unverified}", "bold"
    if found.left:
        words = f"{found.left:,} more to run: `stepwatch trial --resume {found.trial}`"
        yield from paragraph(words, width, "yellow")
    if not found.runs:
        return
    yield from _attempts(found, width)
    yield from _tasks(found, width)
    yield from _over_k_attempts(found.pass_k, width)
    yield from _reliability(found.reliability, width)
    yield from kind_lines(found.failure_kinds, width)
    yield BLANK
    yield from paragraph("In brackets are 95% intervals.", width, "dim", "")
    yield f"To look at one: stepwatch replay {found.attempts[0].run}", None
    for task in found.tasks:
        if task.best:
            of = f" of {task.name}" if len(found.tasks) > 1 else ""
            yield f"To take the best{of}: stepwatch trial --adopt {task.best}", None


def _attempts(found: TrialResults, width: int) -> Iterator[Line]:
    places = {task.name: n for n, task in enumerate(found.tasks, 1)}
    is_varied = len(found.tasks) > 1 or len(found.tasks[0].wordings) > 1
    rows = [
        [
            one.run,
            f"{places[one.task]}.{one.wording}" if is_varied else "",
            attempt_words(one),
            {True: "yes", False: "no", None: "?"}[one.claimed],
            f"{one.steps:,}",
            f"{one.seconds:,.0f}s",
            "" if one.result == "solved" else listed(one.failure_kinds, 2),
        ]
        for one in found.attempts
    ]
    header = ["attempt", "task" if is_varied else "", "verdict", "claimed", "steps", "time", ""]
    yield BLANK
    yield from table(rows, "<<<<>>~", width, header)


def _tasks(found: TrialResults, width: int) -> Iterator[Line]:
    def row(name: str, passed: Rate) -> list[str]:
        return [name, *rate_cells(passed), bar(passed.value)]

    rows = []
    for number, task in enumerate(found.tasks, 1):
        if len(found.tasks) > 1:
            rows.append(row(f"{number} {task.name}", task.passed))
        if len(task.wordings) < 2:
            continue
        for n, wording in enumerate(task.wordings, 1):
            rows.append(row(f"{number}.{n} {one_line(wording.prompt or '', 60)}", wording.passed))
    if rows:
        yield from heading("By task and wording")
        yield from table(rows, "<><~", width)


def _over_k_attempts(chances: list[AtK], width: int) -> Iterator[Line]:
    yield from heading("Over k attempts" if chances else f"Over k attempts: {NOT_ENOUGH}")
    rows = []
    for at in chances:
        if at.k in _SHOWN_K or at is chances[-1]:
            any_passes = estimate(at.pass_at_k), bar(at.pass_at_k.value)
            all_pass = estimate(at.pass_hat_k), bar(at.pass_hat_k.value)
            rows.append([str(at.k), *any_passes, *all_pass])
    yield from table(rows, "><~<~", width, ["k", "pass@k: any passes", "", "pass^k: all pass", ""])


def _reliability(found: Reliability, width: int) -> Iterator[Line]:
    same, robust = found.consistency, found.robustness
    consistency = same.note or (
        f"{same.value:.2f}: of outcome {same.outcome:.2f}, actions {same.actions:.2f}, "
        f"cost {same.cost:.2f}"
    )
    robustness = robust.note or (
        f"{robust.value:.2f} ({robust.low:.2f}–{robust.high:.2f}): "
        f"{counts(robust.reworded)} reworded, {counts(robust.first)} as first worded"
    )
    predictability = "no attempt has both a verdict and recorded words"
    if found.predictability.of:
        predictability = f"claim and verdict agreed in {rate_words(found.predictability)}"
    safety = f"no rule broken in {rate_words(found.safety)}"
    if found.rules_broken:
        broken = [f"{rule} {count}" for rule, count in found.rules_broken.items()]
        safety += f". Broken: {listed(broken)}"
    yield from heading("Reliability")
    for name, words in (
        ("consistency", consistency),
        ("robustness", robustness),
        ("predictability", predictability),
        ("safety", safety),
    ):
        yield from paragraph(words, width, None, f"  {name:16}")
