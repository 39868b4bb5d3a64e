"""A view that scrolls through lines, and wraps only those that it shows."""

import re
from collections.abc import Sequence
from itertools import accumulate, zip_longest
from typing import NamedTuple

from rich._wrap import divide_line
from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.cache import LRUCache
from textual.geometry import Size
from textual.strip import Strip

from stepwatch.ui.text.lines import ScreenLine
from stepwatch.ui.text.scroll_pane import ScrollPane

_RULER_END = re.compile(r"([-=_─])\1{9}")


class WrappedRow(NamedTuple):
    """A row of a line as it wraps."""

    line: int
    """The line's index."""
    row: int = 0


def _wrap_offsets(line: ScreenLine, width: int) -> Sequence[int]:
    """The offsets in the line's text at which a new row starts."""
    text = line.text
    width = max(width - len(line.gutter), 4)
    if not line.gutter and _RULER_END.fullmatch(text[-10:]):  # A test runner's ruler is cut off.
        text = text.rstrip(text[-1])
    if len(text) * 2 <= width or cell_len(text) <= width:
        return ()
    if not line.is_code:
        return divide_line(text, width, fold=True)
    if text.replace("…", ".").isascii():
        return range(width, len(text), width)
    return list(accumulate(map(len, chop_cells(text, width))))[:-1]


def _half_width(line: ScreenLine, width: int) -> int:
    """The width of each of the line's halves. A rule stands between two."""
    if line.beside:
        return (width - 1) // 2
    return width


def _wrapped_height(line: ScreenLine, width: int) -> int:
    return 1 + max(len(_wrap_offsets(half, _half_width(line, width))) for half in line.halves)


class LinesView(ScrollPane):
    MARGIN = 0
    """Columns that a subclass draws in front of each row."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.lines: Sequence[ScreenLine] = ()
        self.in_view: list[WrappedRow] = []
        """What each row of the view shows."""
        self._shown_lines: LRUCache[int, ScreenLine] = LRUCache(300)
        self._heights: LRUCache[int, int] = LRUCache(1000)
        self._strips: LRUCache[int, list[Strip]] = LRUCache(300)

    @property
    def text_width(self) -> int:
        return self.room.width - self.MARGIN

    @property
    def _top(self) -> WrappedRow:
        return self.in_view[0] if self.in_view else WrappedRow(0)

    def show(
        self, lines: Sequence[ScreenLine], *, same_subject: bool = False, tail: bool = False
    ) -> None:
        """Shows other lines: from their start, or from the same place if `same_subject`.

        `tail` keeps the end in view, unless the user has scrolled away from it.
        """
        was_at_end = self.share_in_view()[1] >= 1
        if tail and (was_at_end or not same_subject):
            top = WrappedRow(len(lines))
        elif same_subject:
            top = self._top
        else:
            top = WrappedRow(0)
        self.lines = lines
        self.wrap_anew(top)
        if self.styles.is_auto_height:
            self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        """The height in a dialog, which is no taller than its lines."""
        lines = self.lines[: viewport.height]
        return sum(_wrapped_height(line, width - 1 - self.MARGIN) for line in lines)

    def wrap_anew(self, top: WrappedRow | None = None) -> None:
        """Forgets how the lines were wrapped and drawn."""
        self._shown_lines.clear()
        self._heights.clear()
        self._strips.clear()
        self.put_at_top(top or self._top)

    def resized(self) -> None:
        self.wrap_anew()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def line_at(self, index: int) -> ScreenLine:
        if index not in self._shown_lines:
            self._shown_lines[index] = self.as_shown(self.lines[index])
        return self._shown_lines[index]

    def as_shown(self, line: ScreenLine) -> ScreenLine:
        """Lets a subclass change a line before it is wrapped."""
        return line

    def height_of(self, index: int) -> int:
        if index not in self._heights:
            self._heights[index] = _wrapped_height(self.line_at(index), self.text_width)
        return self._heights[index]

    def row_after(self, start: WrappedRow, rows: int) -> WrappedRow:
        """The row that lies so many further on, or back. It stops at the start and the end."""
        index = start.line
        row = start.row + rows
        while row < 0 < index:
            index -= 1
            row += self.height_of(index)
        while index < len(self.lines) and row >= self.height_of(index):
            row -= self.height_of(index)
            index += 1
        if index >= len(self.lines):
            return WrappedRow(len(self.lines))
        return WrappedRow(index, max(row, 0))

    def put_at_top(self, top: WrappedRow) -> None:
        """Scrolls to a row, or as near to it as leaves no blank rows at the end."""
        height = self.room.height
        end = self.row_after(min(top, WrappedRow(len(self.lines))), height)
        row = self.row_after(end, -height)
        self.in_view = []
        while row < end:
            self.in_view.append(row)
            row = self.row_after(row, 1)
        self.refresh()

    def share_in_view(self) -> tuple[float, float]:
        if not self.in_view:
            return 0, 1
        first, last = self.in_view[0], self.in_view[-1]
        start = first.line + first.row / self.height_of(first.line)
        end = last.line + (last.row + 1) / self.height_of(last.line)
        return start / len(self.lines), end / len(self.lines)

    def scroll_rows(self, rows: int) -> None:
        self.put_at_top(self.row_after(self._top, rows))

    def scroll_to_share(self, share: float) -> None:
        self.put_at_top(WrappedRow(round(share * len(self.lines))))

    def action_move(self, rows: int) -> None:
        self.scroll_rows(rows)

    def action_page(self, pages: int) -> None:
        self.scroll_rows(pages * self.page_rows)

    def action_first(self) -> None:
        self.scroll_to_share(0)

    def action_end(self) -> None:
        self.scroll_to_share(1)

    def row(self, y: int) -> Strip:
        if y >= len(self.in_view):
            return Strip.blank(self.room.width, self.rich_style)
        index, row = self.in_view[y]
        if index not in self._strips:
            self._strips[index] = self._draw_line(self.line_at(index))
        return self._strips[index][row]

    def _draw_line(self, line: ScreenLine) -> list[Strip]:
        width = _half_width(line, self.text_width)
        left_rows = self._draw_half(line, width)
        if line.beside is None:
            return left_rows
        right_rows = self._draw_half(line.beside, width)
        base = self.rich_style
        rule_style = base + Style(color=self.styles.scrollbar_color.rich_color)
        rule = Strip([Segment("│".ljust(self.text_width - 2 * width), rule_style)])
        blank_left = Strip.blank(width, base + line.style)
        blank_right = Strip.blank(width, base + line.beside.style)
        return [
            Strip.join([left or blank_left, rule, right or blank_right])
            for left, right in zip_longest(left_rows, right_rows)
        ]

    def painted(self, line: ScreenLine) -> Text:
        """The line's text with its styles."""
        text = Text(line.text, end="")
        if line.paint:
            line.paint(text)
        return text

    def _draw_half(self, line: ScreenLine, width: int) -> list[Strip]:
        base = self.rich_style + line.style
        gutter = line.gutter
        strips = []
        for part in self.painted(line).divide(_wrap_offsets(line, width)):
            segments = [Segment(gutter, line.gutter_style), *part.render(self.app.console)]
            strips.append(Strip(segments).apply_style(base).adjust_cell_length(width, base))
            gutter = " " * len(gutter)
        return strips
