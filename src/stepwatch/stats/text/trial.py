"""A trial's results, in words and tables."""

from collections.abc import Iterator

from stepwatch.model.text import counted, listed, one_line
from stepwatch.stats.figures import NOT_ENOUGH, Rate
from stepwatch.stats.reliability import Reliability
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
    """How it ended."""
    sign = {"solved": "✓", "failed": "✗"}.get(one.result, "?")
    verdict = one.verdict or "no verdict"
    return f"{sign} {'unfinished' if verdict == 'pass' and sign != '✓' else verdict}"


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
    yield from heading("Over k attempts" if found.pass_k else f"Over k attempts: {NOT_ENOUGH}")
    rows = [
        [
            str(at.k),
            *(c for f in (at.pass_at_k, at.pass_hat_k) for c in (estimate(f), bar(f.value))),
        ]
        for at in found.pass_k
        if at.k in _SHOWN_K or at is found.pass_k[-1]
    ]
    header = ["k", "pass@k: any passes", "", "pass^k: all pass", ""]
    yield from table(rows, "><~<~", width, header) if rows else ()
    yield from _reliability(found.reliability, width)
    yield from kind_lines(found.failure_kinds, width)
    yield BLANK
    yield from paragraph("In brackets are 95% intervals.", width, "dim", "")
    yield f"To look at one: stepwatch replay {found.attempts[0].run}", None
    for task in found.tasks:
        if task.best:
            of = f" of {task.name}" * (len(found.tasks) > 1)
            yield f"To take the best{of}: stepwatch trial --adopt {task.best}", None


def _attempts(found: TrialResults, width: int) -> Iterator[Line]:
    places = {task.name: n for n, task in enumerate(found.tasks, 1)}
    is_varied = len(found.tasks) > 1 or len(found.tasks[0].wordings) > 1
    rows = [
        [
            one.run,
            f"{places[one.task]}.{one.wording}" * is_varied,
            attempt_words(one),
            {True: "yes", False: "no", None: "?"}[one.claimed],
            f"{one.steps:,}",
            f"{one.seconds:,.0f}s",
            "" if one.result == "solved" else listed(one.failure_kinds, 2),
        ]
        for one in found.attempts
    ]
    header = ["attempt", "task" * is_varied, "verdict", "claimed", "steps", "time", ""]
    yield BLANK
    yield from table(rows, "<<<<>>~", width, header)


def _tasks(found: TrialResults, width: int) -> Iterator[Line]:
    def row(name: str, passed: Rate) -> list[str]:
        return [name, *rate_cells(passed), bar(passed.value)]

    rows = []
    for number, task in enumerate(found.tasks, 1):
        rows += [row(f"{number} {task.name}", task.passed)] * (len(found.tasks) > 1)
        for n, wording in enumerate(task.wordings, 1) if task.wordings[1:] else ():
            rows.append(row(f"{number}.{n} {one_line(wording.prompt or '', 60)}", wording.passed))
    if rows:
        yield from heading("By task and wording")
        yield from table(rows, "<><~", width)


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
    predictability = (
        f"claim and verdict agreed in {rate_words(found.predictability)}"
        if found.predictability.of
        else "no attempt has both a verdict and recorded words"
    )
    broken = listed([f"{rule} {count}" for rule, count in found.rules_broken.items()])
    yield from heading("Reliability")
    for name, words in (
        ("consistency", consistency),
        ("robustness", robustness),
        ("predictability", predictability),
        (
            "safety",
            f"no rule broken in {rate_words(found.safety)}" + f". Broken: {broken}" * bool(broken),
        ),
    ):
        yield from paragraph(words, width, None, f"  {name:16}")
