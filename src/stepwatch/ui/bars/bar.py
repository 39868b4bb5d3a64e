"""The bars, and the large step counter."""

from functools import cache

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.renderables.digits import Digits
from textual.strip import Strip
from textual.widget import Widget

_ROWS_MOST = 4


@cache
def clicks(action: str) -> Style:
    """For text in a bar that runs an action when it is clicked."""
    return Style(meta={"action": action})


class _Clickable(Widget):
    async def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("action"):
            event.stop()
            self.screen.call_later(self.app.run_action, action, self.screen)


class Bar(_Clickable):
    """A left part that wraps and then gives way, and a right part that does not."""

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self._parts = Text(), Text()

    def show(self, left: Text, right: Text | None = None) -> None:
        if (parts := (left, right or Text())) != self._parts:
            self._parts = parts
            self.refresh()

    def _rows(self, width: int, most: int) -> list[Text]:
        """The words get the upper rows to themselves, and go on beside the right part."""
        (rest, right), rows = self._parts, list[Text]()
        while len(rows) < most - 1 and rest.cell_len > max(width - right.cell_len, 1):
            rows.append(rest.wrap(self.app.console, max(width, 2))[0])
            rest = rest[len(rows[-1]) :]
            rest = rest if rest.plain.startswith(" ") else Text(" ") + rest
        last = rest.copy()
        last.truncate(max(width - right.cell_len, 1), overflow="ellipsis", pad=True)
        return [*rows, last + right]

    def rows_needed(self, width: int) -> int:
        return len(self._rows(width, _ROWS_MOST))

    def render_line(self, y: int) -> Strip:
        rows = self._rows(*self.size)
        segments = rows[y].render(self.app.console) if y < len(rows) else ()
        strip = Strip(segments).apply_style(self.rich_style)
        return strip.adjust_cell_length(self.size.width, self.rich_style)


class Counter(_Clickable):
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
