"""Lays out tables, bars and figures as text."""

import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from stepwatch.model.text import percent
from stepwatch.stats.figures import Figure, Rate, Spread

Line = tuple[str, str | None]
"""A text and its colour, as `cli.output.say` names them."""
BLANK: Line = "", None
MIN_FIRST_COLUMN_WIDTH = 14


def bar(part: float | None, width: int = 10) -> str:
    """Draws a share as a bar, which is never rounded to full or empty."""
    if part is None:
        return ""
    cells = round(part * width)
    if 0 < part < 1:
        cells = min(max(cells, 1), width - 1)
    return ("▆" * cells).ljust(width, "▁")


def estimate(figure: Figure) -> str:
    """Writes a share with its interval, or why there is none."""
    if figure.value is None or figure.low is None or figure.high is None:
        return figure.note or ""
    return f"{percent(figure.value):>4} ({percent(figure.low)[:-1]}–{percent(figure.high)})"


def counts(rate: Rate) -> str:
    return f"{rate.count:,}/{rate.of:,}"


def rate_words(rate: Rate) -> str:
    return f"{counts(rate)}, {estimate(rate).strip()}"


def rate_cells(rate: Rate) -> list[str]:
    return [counts(rate), estimate(rate)] if rate.of else ["", "–"]


def heading(text: str) -> list[Line]:
    return [BLANK, (text, "bold")]


def paragraph(text: str, width: int, colour: str | None = None, indent: str = "  ") -> list[Line]:
    lines = textwrap.wrap(
        text,
        min(width, 96),
        initial_indent=indent,
        subsequent_indent=" " * len(indent),
        break_on_hyphens=False,
        break_long_words=False,
    )
    return [(line, colour) for line in lines]


def table(
    rows: Sequence[Sequence[str]], aligns: str, width: int, header: Sequence[str] = ()
) -> Iterator[Line]:
    """Yields the lines of a table, and none if it has no rows.

    `aligns` has `<` or `>` for each column, or `~` for a chart. If room is short the charts go,
    and after that the first column is cut.
    """
    if not rows:
        return
    every = [header, *rows] if header else rows
    widths = [max((cell_len(row[n]) for row in every), default=0) for n in range(len(aligns))]

    def excess() -> int:
        return sum(size + 2 for size in widths if size) - width

    if excess() > 0:
        widths = [0 if align == "~" else size for align, size in zip(aligns, widths, strict=True)]
    widths[0] = max(widths[0] - max(excess(), 0), min(widths[0], MIN_FIRST_COLUMN_WIDTH))
    for row in every:
        cells = (_fitted(*cell) for cell in zip(row, widths, aligns, strict=True) if cell[1])
        yield f"  {'  '.join(cells)}".rstrip(), "dim" if row is header else None


def _fitted(text: str, width: int, align: str) -> str:
    """Pads or cuts a cell to its width on screen."""
    room = width - cell_len(text)
    if room < 0:
        return set_cell_size(text, width - 1) + "…"
    return " " * room + text if align == ">" else text + " " * room


def span(least: int, most: int) -> str:
    return f"{least:,}" if least == most else f"{least:,}–{most:,}"


def histogram(spread: Spread, header: tuple[str, str], width: int) -> Iterator[Line]:
    most = max((one.count for one in spread.bins), default=0)
    rows = [
        [span(one.least, one.most), f"{one.count:,}", bar(one.count / most, 30).rstrip("▁")]
        for one in spread.bins
    ]
    return table(rows, ">>~", width, [*header, ""])
