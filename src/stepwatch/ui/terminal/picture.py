"""The last whole frame, kept apart from the emulator so that half a frame is never painted."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from stepwatch.ui.terminal.emulator import Cell, Emulator, style_of
from stepwatch.ui.terminal.keys import CONTROLS


class TerminalPicture:
    def __init__(self) -> None:
        self._rows: list[Sequence[Cell]] = []
        self._cursor: tuple[int, int] | None = None
        self._changed: set[int] = set()

    def capture(self, emulator: Emulator) -> None:
        rows = self._rows
        height = emulator.height
        self._changed.update(range(height, len(rows)))
        rows[height:] = []
        rows.extend([()] * (height - len(rows)))
        for y, cells in emulator.changed_rows():
            if cells != rows[y]:
                rows[y] = cells
                self._changed.add(y)
        cursor = emulator.cursor
        if cursor != self._cursor:
            self._changed.update(at[1] for at in (cursor, self._cursor) if at)
            self._cursor = cursor

    def take_changed(self) -> set[int]:
        """Returns the rows that have changed since the last call."""
        changed = self._changed
        self._changed = set()
        return changed

    def strip(self, y: int, width: int, base: Style, *, cursor: bool) -> Strip:
        cells = self._rows[y] if y < len(self._rows) else ()
        cursor_x, cursor_y = self._cursor or (0, None)
        if cursor and cursor_y == y and cursor_x < len(cells):
            segments = list(_with_cursor(cells, cursor_x, base))
        else:
            segments = list(_segments(cells, base))
        # The sizes differ while output from before a resize is still being parsed.
        return Strip(segments, len(cells)).adjust_cell_length(width, base)


def _with_cursor(cells: Sequence[Cell], x: int, base: Style) -> Iterator[Segment]:
    is_right_half = x > 0 and not cells[x][1]
    start = x - 1 if is_right_half else x
    end = start + _glyph_width(cells, start)
    style = base + style_of(cells[start][0])
    yield from _segments(cells[:start], base)
    yield Segment(_text(cells[start:end]), style + Style(reverse=not style.reverse))
    yield from _segments(cells[end:], base)


def _segments(cells: Sequence[Cell], base: Style) -> Iterator[Segment]:
    for pen, run in groupby(cells, itemgetter(0)):
        yield Segment(_text(list(run)), base + style_of(pen))


def _text(cells: Sequence[Cell]) -> str:
    """Text with no control characters, which Rich measures as exactly one column a cell."""
    text = "".join(map(itemgetter(1), cells))
    if not CONTROLS.search(text) and cell_len(text) == len(cells):
        return text
    glyphs = []
    x = 0
    while x < len(cells):
        span = _glyph_width(cells, x)
        glyphs.append(_fit_glyph(cells[x][1], span))
        x += span
    return "".join(glyphs)


def _glyph_width(cells: Sequence[Cell], x: int) -> int:
    has_right_half = x + 1 < len(cells) and not cells[x + 1][1]
    return 2 if has_right_half else 1


def _fit_glyph(glyph: str, columns: int) -> str:
    # Rich would count the next cell as part of a glyph that ends in a joiner.
    glyph = CONTROLS.sub("", glyph).rstrip("\u200d")
    for shown in (glyph, glyph[:1]):
        width = cell_len(shown)
        if width <= columns:
            return shown + " " * (columns - width)
    return "\ufffd"
