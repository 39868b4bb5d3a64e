"""A view of lines with a cursor, and with a search's matches marked."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import clamp
from textual.message import Message
from textual.strip import Strip

from stepwatch.model.text import one_line
from stepwatch.ui.places import FilePlace
from stepwatch.ui.text.lines import ScreenLine
from stepwatch.ui.text.lines_view import LinesView, WrappedRow
from stepwatch.ui.themes.theme import Theme

CURSOR = "▸"
_CONTEXT = 40
"""Characters shown on each side of a match in the part of a line that is cut off."""


class LineOpened(Message):
    """The line under the cursor was clicked, in the way that opens it."""


def mark_matches(text: Text, pattern: re.Pattern[str] | None, theme: Theme) -> None:
    if pattern is None:
        return
    style = theme.fg("text", bold=True) + theme.bg("match") + Style(underline=True)
    for match in pattern.finditer(text.plain):
        text.stylize(style, *match.span())


class CursorView(LinesView):
    MARGIN = 1

    def __init__(self, theme: Theme, *, id: str) -> None:
        super().__init__(id=id)
        self.cursor = 0
        self.is_placed = False
        """The cursor has been moved since these lines came."""
        self._theme = theme
        self._pattern: re.Pattern[str] | None = None
        self._was_pressed = False

    @property
    def line(self) -> ScreenLine | None:
        """The line under the cursor."""
        return self.lines[self.cursor] if self.lines else None

    @property
    def _shows_cursor(self) -> bool:
        return bool(self.in_view) and self.in_view[0].line <= self.cursor <= self.in_view[-1].line

    def show(
        self, lines: Sequence[ScreenLine], *, same_subject: bool = False, tail: bool = False
    ) -> None:
        if same_subject:
            self.cursor = clamp(self.cursor, 0, max(len(lines) - 1, 0))
        else:
            self.cursor = 0
            self.is_placed = False
        super().show(lines, same_subject=same_subject, tail=tail)

    def set_look(self, theme: Theme, pattern: re.Pattern[str] | None) -> None:
        """Sets the cursor's colours, and what is marked as a match."""
        if theme is not self._theme or pattern != self._pattern:
            self._theme = theme
            self._pattern = pattern
            self.wrap_anew()

    def _put_cursor(self, index: int) -> None:
        self.cursor = index
        self.is_placed = True
        self.refresh()

    def _move_cursor(self, index: int, *, rows_above: int = 0) -> None:
        """Moves the cursor. If the view must follow, `rows_above` says where it is to stand."""
        if not self.lines:
            return
        index = clamp(index, 0, len(self.lines) - 1)
        self._put_cursor(index)
        first = WrappedRow(index)
        last = WrappedRow(index, min(self.height_of(index), self.room.height) - 1)
        if first < self.in_view[0]:
            self.put_at_top(self.row_after(first, -rows_above))
        elif last > self.in_view[-1]:
            max_above = self.room.height - 1 - last.row
            self.put_at_top(self.row_after(first, -min(rows_above or max_above, max_above)))

    def go_to(self, index: int) -> None:
        """Moves the cursor to a line, with some of what leads up to it in view."""
        self._move_cursor(index, rows_above=self.room.height // 3)

    def go_to_next(self, stops: Sequence[int], direction: int) -> bool:
        """Goes to the nearest of these lines in a direction. Returns False if there is none."""
        if direction > 0:
            place = bisect_right(stops, self.cursor)
        else:
            place = bisect_left(stops, self.cursor) - 1
        if not 0 <= place < len(stops):
            return False
        self.go_to(stops[place])
        return True

    def go_to_first(self, stops: Sequence[int], direction: int) -> None:
        """Goes to the first of these lines, or to the last if the direction is backwards."""
        if stops:
            self.go_to(stops[0] if direction > 0 else stops[-1])

    def go_to_match(self, index: int) -> None:
        """Goes to a line. If it is taller than the pane, its first match is brought into view."""
        self.go_to(index)
        height = self.height_of(index)
        if self._pattern is None or height <= self.room.height:
            return
        for half in self.line_at(index).halves:
            match = self._pattern.search(half.text)
            if match:
                row = match.start() * height // len(half.text)
                self.put_at_top(WrappedRow(index, max(row - self.room.height // 2, 0)))
                return

    def scroll_cursor_to_top(self) -> None:
        self.put_at_top(WrappedRow(self.cursor))

    def resized(self) -> None:
        was_in_view = self.is_placed and self._shows_cursor
        super().resized()
        if was_in_view and not self._shows_cursor:
            self.go_to(self.cursor)

    def action_move(self, rows: int) -> None:
        if not self.in_view:
            return
        behind, ahead = self.in_view[0], self.in_view[-1]
        if rows < 0:
            behind, ahead = ahead, behind
        if not self._shows_cursor:
            self._put_cursor(behind.line)
        elif ahead.line == self.cursor and 0 <= ahead.row + rows < self.height_of(ahead.line):
            self.scroll_rows(rows)  # The rest of a tall line comes first.
        elif 0 <= self.cursor + rows < len(self.lines):
            self._move_cursor(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        before = self.in_view
        super().action_page(pages)
        if not self.in_view:
            return
        if self.in_view == before and pages > 0:
            self._put_cursor(self.in_view[-1].line)
        else:
            self._put_cursor(self.in_view[0].line)

    def action_first(self) -> None:
        self._move_cursor(0)

    def action_end(self) -> None:
        self._move_cursor(len(self.lines) - 1)
        self.scroll_to_share(1)

    def pressed(self, y: int) -> None:
        self._was_pressed = y < len(self.in_view)
        if self._was_pressed:
            self._put_cursor(self.in_view[y].line)

    def on_click(self, event: events.Click) -> None:
        """Opens the clicked line. An editor takes over the terminal, so that needs two clicks."""
        was_pressed = self._was_pressed
        self._was_pressed = False
        if not was_pressed or self.line is None:
            return
        target = self.line.halves[-1].target or self.line.target
        clicks_needed = 2 if isinstance(target, FilePlace | None) else 1
        if event.chain == clicks_needed:
            self.post_message(LineOpened())

    def as_shown(self, line: ScreenLine) -> ScreenLine:
        line = self._with_cut_match(line)
        if line.beside:
            return replace(line, beside=self._with_cut_match(line.beside))
        return line

    def _with_cut_match(self, line: ScreenLine) -> ScreenLine:
        """Appends the surroundings of a match that lies in the part which is cut off."""
        if self._pattern is None or self._pattern.search(line.text):
            return line
        match = self._pattern.search(line.whole)
        if match is None:
            return line
        around = line.whole[max(match.start() - _CONTEXT, 0) : match.end() + _CONTEXT]
        return replace(line, text=f"{line.text}, with: …{one_line(around, 400)}…")

    def painted(self, line: ScreenLine) -> Text:
        text = super().painted(line)
        mark_matches(text, self._pattern, self._theme)
        return text

    def row(self, y: int) -> Strip:
        strip = super().row(y)
        if y >= len(self.in_view):
            return strip
        base = self.rich_style
        index, row = self.in_view[y]
        has_visible_cursor = self.has_focus or self.is_placed
        if index != self.cursor or not has_visible_cursor:
            return Strip([Segment(" ", base), *strip])
        sign = Segment("│" if row else CURSOR, base + self._theme.fg("accent", bold=True))
        strip = Strip([sign, *strip])
        if self.has_focus:
            return self._as_selected(strip)
        return strip

    def _as_selected(self, strip: Strip) -> Strip:
        """Gives the selection's background to all that has no background of its own."""
        usual = self.rich_style.bgcolor
        selected = Style(bgcolor=self._theme.colours["selection"])
        segments = []
        for text, style, _ in strip:
            if style and style.bgcolor == usual:
                style += selected
            segments.append(Segment(text, style))
        return Strip(segments)
