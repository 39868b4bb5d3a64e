"""Puts what `compare` found into words and tables."""

from collections.abc import Callable, Iterator

from stepwatch.model.text import one_line, percent
from stepwatch.stats.comparison import MeanChange, RateChange, RunComparison
from stepwatch.stats.figures import Figure, Rate
from stepwatch.stats.text.layout import (
    BLANK,
    Line,
    bar,
    counts,
    heading,
    paragraph,
    rate_words,
    table,
)
from stepwatch.stats.text.summary import tally

_FOOTNOTE = (
    "In brackets are 95% intervals. * marks one that leaves out 0, as 1 in 20 does by chance."
)


def comparison_lines(found: RunComparison, width: int) -> Iterator[Line]:
    for letter, side in ("A", found.a), ("B", found.b):
        yield from paragraph(f"{one_line(side.name)}, {tally(side)}", width, "bold", f"{letter}  ")
    changed = {"that appeared in B": found.appeared, "that went": found.went}
    if not any(changed.values()):
        yield from heading("No failure kind appeared or went")
    for title, kinds in (*changed.items(), ("on both sides", found.in_both)):
        if kinds:
            yield from heading(f"Failure kinds {title}")
            yield from _table("kind", [*map(_rate_row, kinds)], width)
    yield from heading("Differences")
    rows = [_rate_row(one, one.name.replace("_", " ")) for one in found.rates]
    yield from _table("", [*rows, *(_mean_row(one) for one in found.means if any(one.of))], width)
    yield from heading("Success")
    sides = ("A", found.a.success), ("B", found.b.success)
    yield from table([[name, rate_words(r), bar(r.value, 30)] for name, r in sides], "<<~", width)
    yield BLANK
    for warning in found.warnings:
        yield from paragraph(warning, width, "yellow", "! ")
    yield from paragraph(_FOOTNOTE, width, "dim", "")


def _table(title: str, rows: list[list[str]], width: int) -> Iterator[Line]:
    return table(rows, "<>><", width, [title, "A", "B", "B − A"])


def _rate_row(change: RateChange, name: str = "") -> list[str]:
    def cell(rate: Rate) -> str:
        if rate.value is None:
            return counts(rate)
        return f"{counts(rate)} {percent(rate.value):>4}"

    points = _difference(change.difference, lambda part: f"{part * 100:+.0f}", " pts")
    return [name or change.name, cell(change.a), cell(change.b), points]


def _mean_row(change: MeanChange) -> list[str]:
    largest = max(change.a or 0, change.b or 0)
    if largest >= 100:
        form = ",.0f"
    elif largest > 1:
        form = ",.1f"
    else:
        form = ".2f"
    cells = ["–" if value is None else format(value, form) for value in (change.a, change.b)]
    name = change.name if change.of == (1, 1) else f"mean {change.name}"
    return [name, *cells, _difference(change.difference, lambda value: format(value, f"+{form}"))]


def _difference(figure: Figure, written: Callable[[float], str], unit: str = "") -> str:
    """Writes a difference with its interval, and a star if that leaves out 0."""
    if figure.value is None or figure.low is None or figure.high is None:
        return figure.note or ""
    mark = "" if figure.low <= 0 <= figure.high else " *"
    return f"{written(figure.value)}{unit} ({written(figure.low)} to {written(figure.high)}){mark}"
