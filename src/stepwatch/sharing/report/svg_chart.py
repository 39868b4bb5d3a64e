"""Draws the score over steps as SVG. Widths are in percent, so text keeps its size on a phone."""

from xml.etree.ElementTree import Element, SubElement, tostring

from stepwatch.model.text import percent
from stepwatch.sharing.report import words
from stepwatch.sharing.report.columns import (
    END,
    ChartColumn,
    ColumnMark,
    chart_columns,
    steps_per_column,
)
from stepwatch.sharing.report.facts import Report, Standing

MAX_COLUMNS = 90
MIN_COLUMNS = 12
"""With fewer, the chart does not fill the page's width."""
MIN_BAR_HEIGHT = 7
"""A score of 0 is still a bar, unlike no score."""
_TOP, _HEIGHT = 26, 104
_MARK_WORDS = {
    ColumnMark.CHANGED: "changed files",
    ColumnMark.FAILED: "failed or denied",
    ColumnMark.UNDONE: "undone",
}


def svg_chart(report: Report) -> str:
    """Returns the chart and its legend as HTML, or "" if there is nothing to draw."""
    columns = chart_columns(report, MAX_COLUMNS)
    if not columns:
        return ""
    if report.scores:
        top, base, name = 0, _TOP + _HEIGHT, "The score after each step"
    else:
        top, base, name = _TOP - 4, _TOP, "What each step did"
    figure = Element("figure")
    plot = _add(figure, "div.plot")
    svg = _add(plot, "svg", width="100%", height=base + 58 - top, role="img", aria_label=name)
    drawing = _add(svg, "g", transform=f"translate(0 {-top})")
    if report.scores:
        _draw_grid(drawing, base)
    for n, column in enumerate(columns):
        _draw_column(_add(drawing, "g"), column, n, len(columns), base)
    _draw_axis(drawing, columns, base)
    _add_legend(_add(figure, "figcaption"), report, columns)
    return tostring(figure, encoding="unicode", method="html")


def _add(parent: Element, selector: str, text: str = "", **attributes: object) -> Element:
    """Appends an element. `selector` is its name and its classes, as in `rect.bar`."""
    name, *classes = selector.split(".")
    element = SubElement(parent, name)
    if classes:
        element.set("class", " ".join(classes))
    for key, value in attributes.items():
        element.set(key.replace("_", "-"), str(value))
    element.text = text
    return element


def _percent_of_width(columns: float, count: int) -> str:
    return f"{columns / max(count, MIN_COLUMNS) * 100:.3f}%"


def _draw_grid(drawing: Element, base: int) -> None:
    zero = base - MIN_BAR_HEIGHT
    for y, label in (_TOP, "100%"), ((_TOP + zero) // 2, "50%"), (zero, "0%"):
        _add(drawing, "line.grid", x1=0, x2="100%", y1=y, y2=y)
        _add(drawing, "text", label, x=-8, y=y + 4, text_anchor="end")


def _draw_column(group: Element, column: ChartColumn, n: int, count: int, base: int) -> None:
    """Draws the `n`th of `count` columns, whose bar stands on the height `base`."""
    x, width = _percent_of_width(n + 0.09, count), _percent_of_width(0.82, count)
    middle = _percent_of_width(n + 0.5, count)
    tooltip = _add(group, "title", f"{column.label}: not verified")
    if base > _TOP:
        _add(group, "rect.lane", x=x, width=width, y=_TOP, height=base - _TOP)
    if column.score is not None:
        share = min(max(column.score, 0), 1)
        height = round(MIN_BAR_HEIGHT + (_HEIGHT - MIN_BAR_HEIGHT) * share, 1)
        bar = f"rect.bar.{column.verdict}"
        if column.mark == ColumnMark.UNDONE:
            bar += ".undone"
        _add(group, bar, x=x, width=width, y=round(base - height, 1), height=height, rx=2)
        verdict = words.verdict_name(column.verdict)
        tooltip.text = f"{column.label}: {verdict}, {percent(column.score)}"
    _add(group, f"rect.mark.{column.mark}", x=x, width=width, y=base + 8, height=14, rx=2)
    if column.intervened:
        _add(group, "circle.user", cx=middle, cy=base + 31, r=3.5)
    if column.broke:
        anchor, shift = ("end", -6) if n > count / 2 else ("start", 6)
        _add(group, "line.broke", x1=middle, x2=middle, y1=4, y2=base)
        _add(group, "text.broke", "broke here", x=middle, dx=shift, y=15, text_anchor=anchor)


def _draw_axis(drawing: Element, columns: list[ChartColumn], base: int) -> None:
    """Numbers the steps: every column of a short chart, and about six of a longer one."""
    count, gap = len(columns), 1
    if count > MIN_COLUMNS:
        gap = next((gap for gap in (5, 10, 15) if count <= gap * 6), 20)
    _add(drawing, "text", "steps", x=-8, y=base + 19, text_anchor="end")
    for n, column in enumerate(columns):
        is_round = (n + columns[0].first) % gap == 0
        if is_round or (n == 0 and count < 40):
            label = "end" if column.label == END else str(column.last)
            middle = _percent_of_width(n + 0.5, count)
            _add(drawing, "text", label, x=middle, y=base + 51, text_anchor="middle")


def _add_legend(caption: Element, report: Report, columns: list[ChartColumn]) -> None:
    """Explains the colours that the chart uses, and what its scores are."""
    keys = {f"bar.{c.verdict}": words.verdict_name(c.verdict) for c in columns if c.verdict}
    if keys and any(column.score is None for column in columns):
        keys["lane"] = "not verified"
    marks = {column.mark for column in columns}
    keys |= {f"mark.{mark}": text for mark, text in _MARK_WORDS.items() if mark in marks}
    if any(column.intervened for column in columns):
        keys["user"] = "intervention"
    for classes, text in keys.items():
        _add(_add(caption, "span"), f"i.{classes}").tail = text
    size = steps_per_column(columns)
    if size > 1:
        _add(caption, "span", f"A column shows the worst of {size} steps.")
    _add(caption, "span", _score_words(report))


def _score_words(report: Report) -> str:
    if not report.scores:
        return "No step has a score."
    if report.standing == Standing.FOREIGN:
        return "The scores are as recorded elsewhere."
    return "A score is the weighted share of checks that pass."
