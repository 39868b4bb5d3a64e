"""A pane of lines with a cursor, and with a search's matches marked."""

import re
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
from stepwatch.ui.places import Place
from stepwatch.ui.text.lines import Line, LinesView
from stepwatch.ui.themes.theme import Palette

CURSOR = "▸"
_CONTEXT = 40
"""Characters shown on each side of a match in the part of a line that is cut off."""


def mark_matches(text: Text, needle: re.Pattern[str] | None, palette: Palette) -> None:
    for match in needle.finditer(text.plain) if needle else ():
        style = palette.ink("text", bold=True) + palette.paper("match") + Style(underline=True)
        text.stylize(style, *match.span())


class CursorView(LinesView):
    MARGIN = 1

    class Opened(Message):
        """The line under the cursor was clicked, in the way that opens it."""

    def __init__(self, palette: Palette, *, id: str) -> None:
        super().__init__(id=id)
        self.palette = palette
        self.cursor = 0
        self.is_placed = False
        """The cursor has been moved since these lines came."""
        self.needle: re.Pattern[str] | None = None
        self._was_pressed = False

    @property
    def line(self) -> Line | None:
        return self.lines[self.cursor] if self.lines else None

    def show(
        self, lines: Sequence[Line], *, same_subject: bool = False, tail: bool = False
    ) -> None:
        self.cursor = clamp(self.cursor, 0, max(len(lines) - 1, 0)) if same_subject else 0
        self.is_placed &= same_subject
        super().show(lines, same_subject=same_subject, tail=tail)

    def mark(self, needle: re.Pattern[str] | None) -> None:
        if needle != self.needle:
            self.needle = needle
            self.start_afresh()

    def place(self, index: int, *, above: int | None = None) -> None:
        """Moves the cursor. If the view must move, it leaves `above` rows above it."""
        if not self.lines:
            return
        self.cursor = index = clamp(index, 0, len(self.lines) - 1)
        self.is_placed = True
        last = index, min(self.height_of(index), self.room.height) - 1
        if (index, 0) < self.spots[0]:
            self.put_at_top(self.spot_after((index, 0), -(above or 0)))
        elif last > self.spots[-1]:
            most = self.room.height - 1 - last[1]
            self.put_at_top(self.spot_after((index, 0), -min(above or most, most)))
        self.refresh()

    def go_to(self, index: int) -> None:
        self.place(index, above=self.room.height // 3)

    def go_to_match(self, index: int) -> None:
        """In a line that is taller than the pane, the row of its first match is what counts."""
        self.go_to(index)
        if self.needle and (height := self.height_of(index)) > self.room.height:
            found = (self.needle.search(half.text) for half in self.line_at(index).halves)
            if match := next(filter(None, found), None):
                row = match.start() * height // len(match.string)
                self.put_at_top((index, max(row - self.room.height // 2, 0)))

    def resized(self) -> None:
        was_in_view = self.is_placed and self.shows_cursor
        super().resized()
        if was_in_view and not self.shows_cursor:
            self.go_to(self.cursor)

    @property
    def shows_cursor(self) -> bool:
        return bool(self.spots) and self.spots[0][0] <= self.cursor <= self.spots[-1][0]

    def action_move(self, rows: int) -> None:
        if not self.spots:
            return
        index, row = self.spots[-1 if rows > 0 else 0]
        if not self.shows_cursor:
            self.cursor, self.is_placed = self.spots[0 if rows > 0 else -1][0], True
            self.refresh()
        elif index == self.cursor and 0 <= row + rows < self.height_of(index):
            self.scroll_rows(rows)  # The rest of a tall line comes first.
        elif 0 <= self.cursor + rows < len(self.lines):
            self.place(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        before = self.spots
        super().action_page(pages)
        if self.spots:
            stuck_at_end = self.spots == before and pages > 0
            self.cursor, self.is_placed = self.spots[-1 if stuck_at_end else 0][0], True

    def action_first(self) -> None:
        self.place(0)

    def action_end(self) -> None:
        self.place(len(self.lines) - 1)
        self.scroll_share(1)

    def pressed(self, y: int) -> None:
        self._was_pressed = y < len(self.spots)
        if self._was_pressed:
            self.cursor, self.is_placed = self.spots[y][0], True
            self.refresh()

    def on_click(self, event: events.Click) -> None:
        """An editor takes over the terminal, so that needs two clicks."""
        was_pressed, self._was_pressed = self._was_pressed, False
        if was_pressed and (line := self.line):
            leads_out = isinstance(line.halves[-1].target or line.target, Place | None)
            if event.chain == (2 if leads_out else 1):
                self.post_message(self.Opened())

    def as_shown(self, line: Line) -> Line:
        line = self._with_cut_match(line)
        return replace(line, beside=self._with_cut_match(line.beside)) if line.beside else line

    def _with_cut_match(self, line: Line) -> Line:
        if not self.needle or self.needle.search(line.text):
            return line
        if (match := self.needle.search(line.whole)) is None:
            return line
        around = line.whole[max(match.start() - _CONTEXT, 0) : match.end() + _CONTEXT]
        return replace(line, text=f"{line.text}, with: …{one_line(around, 400)}…")

    def painted(self, line: Line) -> Text:
        text = super().painted(line)
        mark_matches(text, self.needle, self.palette)
        return text

    def row(self, y: int) -> Strip:
        strip, base = super().row(y), self.rich_style
        if y >= len(self.spots):
            return strip
        index, row = self.spots[y]
        if index != self.cursor or not (self.has_focus or self.is_placed):
            return Strip([Segment(" ", base), *strip])
        sign = Segment("│" if row else CURSOR, base + self.palette.ink("accent", bold=True))
        if not self.has_focus:
            return Strip([sign, *strip])
        chosen = Style(bgcolor=self.palette.colours["selection"])
        return Strip(
            Segment(text, style + chosen if style and style.bgcolor == base.bgcolor else style)
            for text, style, _ in (sign, *strip)
        )
