"""A scrolling view of wrapped lines. Only the visible ones are ever styled."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import ClassVar

from rich._wrap import divide_line
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from stepwatch.model.text import inert, only_colours

LONGEST = 4000
"""Characters shown of one line."""
_PLAIN = Style()


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    """Inert, with no tabs."""
    style: Style = _PLAIN
    paint: Callable[[Text], None] | None = None
    """Adds styles when the line first comes into view."""
    gutter: str = ""
    gutter_style: Style = _PLAIN
    is_code: bool = False
    """Code wraps at the edge, and prose between words."""


def fit(text: str) -> str:
    cut = f"… {len(text) - LONGEST:,} more characters" if len(text) > LONGEST else ""
    return inert(text[:LONGEST]).expandtabs(4) + cut


def prose(text: str, style: Style = _PLAIN, gutter: str = "") -> list[Line]:
    lines = text.replace("\r\n", "\n").rstrip("\n").split("\n")
    return [Line(fit(line), style, gutter=gutter) for line in lines]


def styled(text: Text) -> Line:
    def paint(copy: Text) -> None:
        copy.spans = list(text.spans)

    return Line(text.plain, paint=paint)


def program_output(text: str) -> list[Line]:
    """Its colours are kept, and every other escape sequence is dropped."""
    lines = []
    for raw in text.rstrip("\n").split("\n"):
        line = only_colours(raw[: LONGEST * 2]).expandtabs(4)
        if "\x1b" in line:
            lines.append(styled(Text.from_ansi(line)))
        else:
            lines.append(Line(fit(line)))
    return lines


def _breaks(line: Line, width: int) -> Sequence[int]:
    width = max(width - len(line.gutter), 4)
    if len(line.text) * 2 <= width or cell_len(line.text) <= width:
        return ()
    if line.is_code and line.text.isascii():
        return range(width, len(line.text), width)
    return divide_line(line.text, width, fold=True)


class LinesView(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down"),
        Binding("k", "scroll_up"),
    ]

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._lines: Sequence[Line] = ()
        self._starts = [0]
        self._width = 0
        self._strips: LRUCache[int, list[Strip]] = LRUCache(300)

    def show(
        self, lines: Sequence[Line], *, same_subject: bool = False, tail: bool = False
    ) -> None:
        """`tail` keeps the end in view, unless the user has scrolled away from it."""
        at_end = self.scroll_offset.y >= self.max_scroll_y
        self._lines = lines
        self._measure()
        if tail and (at_end or not same_subject):
            self._jump(self._starts[-1])
        elif not same_subject:
            self._jump(0)

    def _jump(self, row: int) -> None:
        self.scroll_target_y = self.scroll_y = min(row, self.max_scroll_y)

    def _measure(self) -> None:
        self._width = width = self.scrollable_content_region.width
        heights = (len(_breaks(line, width)) + 1 if width else 1 for line in self._lines)
        self._starts = [0, *accumulate(heights)]
        self._strips.clear()
        self.virtual_size = Size(0, self._starts[-1])
        self.refresh()

    def on_resize(self) -> None:
        if self.scrollable_content_region.width != self._width:
            self._measure()

    def render_line(self, y: int) -> Strip:
        row = self.scroll_offset.y + y
        if row >= self._starts[-1] or not self._width:
            return Strip.blank(self.size.width, self.rich_style)
        index = bisect_right(self._starts, row) - 1
        if index not in self._strips:
            self._strips[index] = self._render_rows(self._lines[index])
        return self._strips[index][row - self._starts[index]]

    def _render_rows(self, line: Line) -> list[Strip]:
        text, base = Text(line.text, end=""), self.rich_style + line.style
        if line.paint:
            line.paint(text)
        strips, gutter = [], line.gutter
        for part in text.divide(_breaks(line, self._width)):
            segments = [Segment(gutter, line.gutter_style), *part.render(self.app.console)]
            strip = Strip(segments).apply_style(base).adjust_cell_length(self._width, base)
            strips.append(strip)
            gutter = " " * len(gutter)
        return strips
