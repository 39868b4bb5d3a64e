"""The one-line bars, and the large step counter. Updating them never moves the layout."""

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.renderables.digits import Digits
from textual.strip import Strip
from textual.widget import Widget


class Bar(Widget):
    """A left part that gives way, and a right part that does not."""

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self._parts = Text(), Text()

    def show(self, left: Text, right: Text | None = None) -> None:
        if (parts := (left, right or Text())) != self._parts:
            self._parts = parts
            self.refresh()

    def render_line(self, y: int) -> Strip:
        (left, right), (width, height) = self._parts, self.size
        room = max(width - right.cell_len, 1)
        if height == 1 or left.cell_len <= room:
            line, right = (left.copy(), right) if y == 0 else (Text(), Text())
        else:  # The words get the first row to themselves, and go on beside the right part.
            first = left.wrap(self.app.console, width)[0]
            line = first if y == 0 else Text(" ") + left[len(first.plain) :]
            right, room = (Text(), width) if y == 0 else (right, room)
        line.truncate(room, overflow="ellipsis", pad=True)
        line += right
        line.end = ""
        strip = Strip(line.render(self.app.console)).apply_style(self.rich_style)
        return strip.adjust_cell_length(width, self.rich_style)


class Counter(Widget):
    def __init__(self) -> None:
        super().__init__(id="counter")
        self._shown: tuple[int, tuple[Text, ...]] = 0, ()

    def show(self, number: int, *beside: Text) -> None:
        if (number, beside) != self._shown:
            self._shown = number, beside
            self.refresh()

    def render_line(self, y: int) -> Strip:
        (number, beside), console = self._shown, self.app.console
        digits = Digits(str(number), self.rich_style)
        options = console.options.update_width(len(str(number)) * 3)
        rows = console.render_lines(digits, options, pad=False)
        segments = [Segment(" "), *(rows[y] if y < len(rows) else ()), Segment("  ")]
        if y < len(beside):
            segments += Segment.apply_style(beside[y].render(console), Style(bold=False))
        strip = Strip(segments).apply_style(self.rich_style)
        return strip.adjust_cell_length(self.size.width, self.rich_style)
