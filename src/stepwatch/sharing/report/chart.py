"""The score over steps, as SVG. Widths are in percent, so its text keeps its size on a phone."""

from collections.abc import Iterator

from stepwatch.model.text import percent
from stepwatch.sharing.report import words
from stepwatch.sharing.report.columns import Column, columns
from stepwatch.sharing.report.facts import Report
from stepwatch.sharing.report.tags import Html, tag

_COLUMNS = 90
_TOP, _HEIGHT, _STUB = 26, 104, 7
"""A score of 0 is still a bar, unlike no score."""


def chart(report: Report) -> Html | None:
    if not (made := columns(report, _COLUMNS)):
        return None
    base = _TOP + _HEIGHT * bool(report.scores)
    top = 0 if report.scores else _TOP - 4
    plot = [_column(column, n, len(made), base) for n, column in enumerate(made)]
    lines = [(_TOP, "100%"), ((_TOP + base - _STUB) // 2, "50%"), (base - _STUB, "0%")]
    lines *= bool(report.scores)
    grid = [tag("line.grid", x1=0, x2="100%", y1=y, y2=y) for y, _ in lines]
    scale = [tag("text", label, x=-8, y=y + 4, text_anchor="end") for y, label in lines]
    scale.append(tag("text", "steps", x=-8, y=base + 19, text_anchor="end"))
    drawing = tag("g", grid, scale, plot, _axis(made, base), transform=f"translate(0 {-top})")
    what = "The score after each step" if report.scores else "What each step did"
    picture = tag("svg", drawing, width="100%", height=base + 58 - top, role="img", aria_label=what)
    return tag("figure", tag("div.plot", picture), tag("figcaption", _legend(made)))


def _share(place: float, count: int) -> str:
    return f"{place / max(count, 12) * 100:.3f}%"


def _column(column: Column, n: int, count: int, base: int) -> Html:
    box = {"x": _share(n + 0.09, count), "width": _share(0.82, count)}
    middle, told = _share(n + 0.5, count), "not verified"
    parts = [tag("rect.lane", **box, y=_TOP, height=base - _TOP)] * (base > _TOP)
    if column.score is not None:
        height = round(_STUB + (_HEIGHT - _STUB) * min(max(column.score, 0), 1), 1)
        style = f"rect.bar.{column.verdict}.{'undone' * column.undone}"
        parts.append(tag(style, **box, y=round(base - height, 1), height=height, rx=2))
        told = f"{words.verdict_name(column.verdict)}, {percent(column.score)}"
    parts.append(tag(f"rect.deed.{_deed(column)}", **box, y=base + 8, height=14, rx=2))
    if column.intervened:
        parts.append(tag("circle.user", cx=middle, cy=base + 31, r=3.5))
    if column.broke:
        side, shift = ("end", -6) if n > count / 2 else ("start", 6)
        parts.append(tag("line.broke", x1=middle, x2=middle, y1=4, y2=base))
        parts.append(tag("text.broke", "broke here", x=middle, dx=shift, y=15, text_anchor=side))
    return tag("g", tag("title", f"{column.label}: {told}"), parts)


def _deed(column: Column) -> str:
    if column.undone or column.failed:
        return "undone" if column.undone else "failed"
    return "changed" if column.changed else "other" if "step" in column.label else "none"


def _axis(made: list[Column], base: int) -> Iterator[Html]:
    gap = next(gap for gap in (1, 2, 5, 10, 15, 20) if len(made) <= gap * 6 or gap == 20)
    gap = 1 if len(made) <= 12 else gap
    for n, column in enumerate(made):
        place = n + bool(made[0].first)
        if place % gap == 0 or (n == 0 and len(made) < 40):
            label = "end" if column.label == "the end" else str(column.last)
            yield tag(
                "text", label, x=_share(n + 0.5, len(made)), y=base + 51, text_anchor="middle"
            )


def _legend(made: list[Column]) -> Iterator[Html]:
    deeds = {"changed": "changed files", "failed": "failed or denied", "undone": "undone"}
    verdicts = dict.fromkeys(column.verdict for column in made if column.verdict)
    keys = {f"bar.{verdict}": words.verdict_name(verdict) for verdict in verdicts}
    if verdicts and any(column.score is None for column in made):
        keys["lane"] = "not verified"
    keys |= {f"deed.{d}": text for d, text in deeds.items() if d in map(_deed, made)}
    if any(column.intervened for column in made):
        keys["user"] = "intervention"
    for style, text in keys.items():
        yield tag("span", tag(f"i.{style}"), text)
    if (size := max(column.last - column.first + 1 for column in made)) > 1:
        yield tag("span", f"a column shows the worst of {size} steps")
