"""Text as lines for the screen, and a view of them. Only the visible ones are ever made."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest
from typing import Generic, TypeVar, overload

from rich._wrap import divide_line
from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.cache import LRUCache
from textual.geometry import Size
from textual.strip import Strip

from stepwatch.model.text import inert, only_colours
from stepwatch.ui.text.scroll_pane import Scroller

T = TypeVar("T")
LONGEST = 4000
"""Characters shown of one line."""
_PLAIN = Style()
_RULE = re.compile(r"([-=_─])\1{9}")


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
    target: object = None
    """What it leads to: a place in a file, a file of a diff, a failure, or an action's name."""
    beside: "Line | None" = None
    """The right half, in a diff with two sides."""
    whole: str = ""
    """What `text` was made from, if that may have been cut."""

    @property
    def halves(self) -> tuple["Line", ...]:
        return (self, self.beside) if self.beside else (self,)


class Lazy(Sequence[Line], Generic[T]):
    """A line for each item, made when it is asked for."""

    def __init__(self, items: Sequence[T], make: Callable[[T], Line]) -> None:
        self._items, self._make = items, make

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> Line: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Line]: ...
    def __getitem__(self, index: int | slice) -> Line | Sequence[Line]:
        if isinstance(index, slice):
            return Lazy(self._items[index], self._make)
        return self._make(self._items[index])


def joined(*parts: Sequence[Line]) -> Sequence[Line]:
    """One after another, with none of their lines made."""
    starts = [0, *accumulate(map(len, parts))]

    def line(index: int) -> Line:
        part = bisect_right(starts, index) - 1
        return parts[part][index - starts[part]]

    return Lazy(range(starts[-1]), line)


def fit(text: str) -> str:
    cut = f"… {len(text) - LONGEST:,} more characters" if len(text) > LONGEST else ""
    return inert(text[:LONGEST]).expandtabs(4) + cut


def _split(text: str) -> list[str]:
    return text.replace("\r\n", "\n").rstrip("\n").split("\n")


def prose(text: str, style: Style = _PLAIN, gutter: str = "", target: object = None) -> list[Line]:
    """A few lines of stepwatch's own."""
    return [Line(fit(line), style, gutter=gutter, target=target) for line in _split(text)]


def verbatim(text: str) -> Sequence[Line]:
    """What someone wrote, of any length. Control characters show as signs."""
    return Lazy(_split(text), lambda line: Line(fit(line), whole=line))


def styled(text: Text, style: Style = _PLAIN, target: object = None) -> Line:
    def paint(copy: Text) -> None:
        copy.spans = list(text.spans)

    return Line(text.plain, style, paint, target=target)


def program_output(text: str) -> Sequence[Line]:
    """Its colours are kept, and every other escape sequence is dropped."""
    return Lazy(_split(text), _printed)


def _printed(raw: str) -> Line:
    line = only_colours(raw).expandtabs(4)
    if "\x1b" not in line:
        return Line(fit(line), whole=line)
    coloured = Text.from_ansi(line[:LONGEST])
    if len(line) > LONGEST:
        coloured.append("…")
    return Line(coloured.plain, paint=styled(coloured).paint, whole=line)


def _breaks(line: Line, width: int) -> Sequence[int]:
    text, width = line.text, max(width - len(line.gutter), 4)
    if not line.gutter and _RULE.fullmatch(text[-10:]):  # A test runner's ruler is cut off.
        text = text.rstrip(text[-1])
    if len(text) * 2 <= width or cell_len(text) <= width:
        return ()
    if not line.is_code:
        return divide_line(text, width, fold=True)
    if text.replace("…", ".").isascii():
        return range(width, len(text), width)
    return [*accumulate(map(len, chop_cells(text, width)))][:-1]


def _widths(line: Line, width: int) -> tuple[int, ...]:
    return ((width - 1) // 2,) * 2 if line.beside else (width,)


def _height(line: Line, width: int) -> int:
    return 1 + max(map(len, map(_breaks, line.halves, _widths(line, width))))


Spot = tuple[int, int]
"""A line's index, and a row of that line as it wraps."""


class LinesView(Scroller):
    MARGIN = 0
    """Columns that a subclass draws in front of each row."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.lines: Sequence[Line] = ()
        self.spots: list[Spot] = []
        """What each row of the view shows."""
        self._made: LRUCache[int, Line] = LRUCache(300)
        self._heights: LRUCache[int, int] = LRUCache(1000)
        self._strips: LRUCache[int, list[Strip]] = LRUCache(300)

    def show(
        self, lines: Sequence[Line], *, same_subject: bool = False, tail: bool = False
    ) -> None:
        """`tail` keeps the end in view, unless the user has scrolled away from it."""
        at_end, top = self.in_view()[1] >= 1, self._first if same_subject else (0, 0)
        self.lines = lines
        self.start_afresh((len(lines), 0) if tail and (at_end or not same_subject) else top)
        if self.styles.is_auto_height:
            self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        """For a dialog, which is no taller than its lines."""
        lines = self.lines[: viewport.height]
        return sum(_height(line, width - 1 - self.MARGIN) for line in lines)

    def start_afresh(self, top: Spot | None = None) -> None:
        self._made.clear()
        self._heights.clear()
        self._strips.clear()
        self.put_at_top(top or self._first)

    def resized(self) -> None:
        self.start_afresh()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    @property
    def _first(self) -> Spot:
        return self.spots[0] if self.spots else (0, 0)

    def line_at(self, index: int) -> Line:
        if index not in self._made:
            self._made[index] = self.as_shown(self.lines[index])
        return self._made[index]

    def as_shown(self, line: Line) -> Line:
        return line

    def height_of(self, index: int) -> int:
        if index not in self._heights:
            self._heights[index] = _height(self.line_at(index), self.room.width - self.MARGIN)
        return self._heights[index]

    def spot_after(self, spot: Spot, rows: int) -> Spot:
        index, row = spot[0], spot[1] + rows
        while row < 0 < index:
            index -= 1
            row += self.height_of(index)
        while index < len(self.lines) and row >= self.height_of(index):
            row -= self.height_of(index)
            index += 1
        return (index, max(row, 0)) if index < len(self.lines) else (len(self.lines), 0)

    def put_at_top(self, spot: Spot) -> None:
        """Or as near to that as leaves no blank rows at the end."""
        height = self.room.height
        end = self.spot_after(min(spot, (len(self.lines), 0)), height)
        spot, self.spots = self.spot_after(end, -height), []
        while spot < end:
            self.spots.append(spot)
            spot = self.spot_after(spot, 1)
        self.refresh()

    def in_view(self) -> tuple[float, float]:
        if not self.spots:
            return 0, 1
        (first, above), (last, within), count = self.spots[0], self.spots[-1], len(self.lines)
        start = first + above / self.height_of(first)
        return start / count, (last + (within + 1) / self.height_of(last)) / count

    def scroll_rows(self, rows: int) -> None:
        self.put_at_top(self.spot_after(self._first, rows))

    def scroll_share(self, share: float) -> None:
        self.put_at_top((round(share * len(self.lines)), 0))

    def action_move(self, rows: int) -> None:
        self.scroll_rows(rows)

    def action_page(self, pages: int) -> None:
        self.scroll_rows(pages * max(self.room.height - 1, 1))

    def action_first(self) -> None:
        self.scroll_share(0)

    def action_end(self) -> None:
        self.scroll_share(1)

    def row(self, y: int) -> Strip:
        if y >= len(self.spots):
            return Strip.blank(self.room.width, self.rich_style)
        index, row = self.spots[y]
        if index not in self._strips:
            self._strips[index] = self._rows_of(self.line_at(index))
        return self._strips[index][row]

    def _rows_of(self, line: Line) -> list[Strip]:
        widths = _widths(line, self.room.width - self.MARGIN)
        sides = [self._wrapped(*half) for half in zip(line.halves, widths, strict=True)]
        if line.beside is None:
            return sides[0]
        base = self.rich_style
        words = "│".ljust(self.room.width - self.MARGIN - sum(widths))
        rule = Strip([Segment(words, base + Style(color=self.styles.scrollbar_color.rich_color))])
        blanks = [Strip.blank(w, base + h.style) for h, w in zip(line.halves, widths, strict=True)]
        return [
            Strip.join([left or blanks[0], rule, right or blanks[1]])
            for left, right in zip_longest(*sides)
        ]

    def painted(self, line: Line) -> Text:
        text = Text(line.text, end="")
        if line.paint:
            line.paint(text)
        return text

    def _wrapped(self, line: Line, width: int) -> list[Strip]:
        strips, gutter, base = [], line.gutter, self.rich_style + line.style
        for part in self.painted(line).divide(_breaks(line, width)):
            segments = [Segment(gutter, line.gutter_style), *part.render(self.app.console)]
            strips.append(Strip(segments).apply_style(base).adjust_cell_length(width, base))
            gutter = " " * len(gutter)
        return strips
