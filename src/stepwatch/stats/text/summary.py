"""Puts what `stats` found into words and tables."""

from collections.abc import Iterator, Sequence

from stepwatch.model.text import counted, percent
from stepwatch.stats.calibration import Budget
from stepwatch.stats.figures import NOT_ENOUGH, Spread
from stepwatch.stats.horizon import Horizon
from stepwatch.stats.summary import Group, KindCount, LengthGroup, NamedGroup, StatsSummary
from stepwatch.stats.text.layout import (
    BLANK,
    Line,
    bar,
    counts,
    estimate,
    heading,
    histogram,
    paragraph,
    rate_cells,
    rate_words,
    span,
    table,
)

MAX_ROWS = 15
_FOOTNOTE = (
    "In brackets are 95% intervals. Success is the verdict pass, or a result given with "
    "--outcomes; an unverified run is never one."
)


def tally(runs: Group) -> str:
    unverified = f", {runs.unverified:,} unverified" if runs.unverified else ""
    return (
        f"{counted(runs.runs, 'run')}: {runs.solved:,} solved, {runs.failed:,} failed{unverified}"
    )


def summary_lines(summary: StatsSummary, width: int) -> Iterator[Line]:
    if not summary.runs:
        yield f"0 runs: {NOT_ENOUGH}", "bold"
        start = (
            "Record some with `stepwatch run` or `stepwatch trial`, or name a folder of sessions."
        )
        yield from paragraph(start, width)
        return
    yield tally(summary), "bold"
    yield from _claims(summary, width)
    yield from heading("How far it goes")
    yield from _horizon(summary.horizon, width)
    yield from _budget(summary.budget.steps, "Step budget", "--max-steps {}", width)
    if summary.budget.unverified.of:
        budget = summary.budget.unverified
        yield from _budget(budget, "Unverified changes", "limits.unverified = {}", width)
    yield from heading("By run length")
    yield from _by_length(summary.by_length, width)
    yield from heading(f"Steps per turn: {_median_words(summary.steps_per_turn, 'turn')}")
    yield from histogram(summary.steps_per_turn, ("steps", "turns"), width)
    yield from heading(f"First break: {_median_words(summary.first_break, 'run')}")
    yield from histogram(summary.first_break, ("at step", "runs"), width)
    yield from kind_lines(summary.failure_kinds, width)
    yield from _rules(summary, width)
    yield from _by_name("agent", summary.by_agent, width)
    yield from _by_name("model", summary.by_model, width)
    yield from _by_name("label", summary.by_label, width)
    yield BLANK
    yield from paragraph(_FOOTNOTE, width, "dim", "")


def _claims(summary: StatsSummary, width: int) -> Iterator[Line]:
    """Sets how often success was claimed against how often it was verified."""
    rates = {"claimed success": summary.claimed}
    if 0 < summary.unverified < summary.runs:
        rates = {
            "claimed success, of all runs": summary.claimed,
            "verified success, of all runs": summary.success_of_all,
            "claimed, of those with a result": summary.claimed_of_known,
            "verified, of those with a result": summary.success,
        }
    else:
        rates["verified success"] = summary.success
    if summary.success_alone != summary.success:
        rates["verified, with no help from you"] = summary.success_alone
    rates["claims that held"] = summary.claims_that_held
    rates["failures that claimed success"] = summary.failures_that_claimed
    yield from heading("Claimed against verified")
    rows = [
        [name, *rate_cells(rate), bar(rate.value, 20)] for name, rate in rates.items() if rate.of
    ]
    yield from table(rows, "<><~", width)
    if summary.unverified == summary.runs:
        way = "No run has a result. `stepwatch run` verifies, and --outcomes supplies known ones."
        yield from paragraph(way, width, "yellow")


def _horizon(found: Horizon, width: int) -> Iterator[Line]:
    if found.more_runs:
        words = f"{NOT_ENOUGH}. It needs at least {found.more_runs:,} more with a result, and"
        words += " 5 each of successes and failures."
    elif found.value is None:
        words = f"none in {counted(found.of, 'run')}, as {found.note}."
    else:
        within = _interval_words(found)
        words = (
            f"{found.value:,.0f} steps ({within}), from {counted(found.of, 'run')}. Half of the "
            "runs of that length succeed. Failing makes runs longer, so this does not show that "
            "length is the cause, and it is not METR's time horizon."
        )
    yield from paragraph(f"50% step horizon: {words}", width)


def _interval_words(found: Horizon) -> str:
    if not found.low:
        return "too uncertain to bound"
    if not found.high:
        return f"from {found.low:,.0f}"
    return f"{found.low:,.0f}–{found.high:,.0f}"


def _budget(budget: Budget, name: str, setting: str, width: int) -> Iterator[Line]:
    """Recommends a limit. `setting` is how the user sets it, with `{}` for the number."""
    share = f"{budget.spare * 100:g}%"
    if budget.spared and budget.stopped and budget.at_least:
        words = (
            f"{setting.format(budget.limit)} spares {share} of successful runs, with 95% "
            f"confidence (here {counts(budget.spared)}, so at least {percent(budget.at_least)})."
        )
        if budget.stopped.of:
            words += f" Failed runs that it would have held: {rate_words(budget.stopped)}."
    else:
        more = counted(budget.more_runs, "more successful run")
        words = f"{NOT_ENOUGH}. To spare {share} of successful runs, it needs {more}."
    yield from paragraph(f"{name}: {words}", width)


def _median_words(spread: Spread, noun: str) -> str:
    of = counted(spread.of, noun)
    if spread.median is None or spread.p90 is None:
        return f"{of}, {NOT_ENOUGH} for a median" if spread.of else "none was seen"
    return f"median {spread.median:g}, 90% within {spread.p90:.0f}, in {of}"


def _by_length(groups: list[LengthGroup], width: int) -> Iterator[Line]:
    rows = []
    for one in groups:
        success = *rate_cells(one.success), bar(one.success.value)
        score = estimate(one.score) if one.score.of else "–"
        rows.append([span(one.least, one.most), f"{one.runs:,}", *success, score])
    return table(rows, ">>><~<", width, ["steps", "runs", "", "success", "", "mean score"])


def _by_name(title: str, groups: list[NamedGroup], width: int) -> Iterator[Line]:
    if not any(one.name for one in groups):
        return
    rows = [
        [one.name or "(none)", f"{one.runs:,}", *rate_cells(one.success), *rate_cells(one.claimed)]
        for one in groups[:MAX_ROWS]
    ]
    yield from heading(f"By {title}")
    yield from table(rows, "<>><><", width, [title, "runs", "", "success", "", "claimed"])
    yield from _rows_left_out(groups)


def _rows_left_out(rows: Sequence[object]) -> Iterator[Line]:
    if len(rows) > MAX_ROWS:
        yield f"  and {len(rows) - MAX_ROWS:,} more, which --json has", "dim"


def kind_lines(kinds: list[KindCount], width: int) -> Iterator[Line]:
    """Lists the failure kinds, in solved runs too: one that is as common there explains nothing."""
    if not kinds:
        yield from heading("Failure kinds: none was seen")
        return
    sides = [side for side in ("failed", "solved", "unverified") if getattr(kinds[0], side).of]
    yield from heading("Failure kinds")
    fits_in_one_table = len(sides) < 3 or width >= 110
    tables = [sides] if fits_in_one_table else [sides[:2], sides[2:]]
    for shown in tables:
        rows = [
            [one.kind, *(cell for side in shown for cell in rate_cells(getattr(one, side)))]
            for one in kinds[:MAX_ROWS]
            if any(getattr(one, side).count for side in shown)
        ]
        header = ["kind", *(cell for side in shown for cell in ("", f"in {side} runs"))]
        yield from table(rows, "<" + "><" * len(shown), width, header)
    yield from _rows_left_out(kinds)


def _rules(summary: StatsSummary, width: int) -> Iterator[Line]:
    yield from heading("Rules" if summary.rules else "Rules: none fired")
    rows = [
        [one.rule, f"{one.fired:,}", *rate_cells(one.runs), *rate_cells(one.overridden)]
        for one in summary.rules
    ]
    header = ["rule", "fired", "", "in runs", "", "holds overridden"]
    yield from table(rows, "<>><><", width, header)
