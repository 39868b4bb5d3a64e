"""What the scrolling panes share: their keys, the wheel, and a scroll bar that can be dragged.

Textual's own scrolling needs the height of all the content, which here is never worked out.
"""

from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size, clamp
from textual.strip import Strip
from textual.widget import Widget

_WHEEL_ROWS = 3


class Scroller(Widget, can_focus=True):
    DEFAULT_CSS = "Scroller { width: 1fr; height: 1fr; }"
    # With priority like the screen's own, or `up`, `r` typed quickly would act on the wrong row.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", priority=True),
        Binding("down,j", "move(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("home", "first", priority=True),
        Binding("end", "end", priority=True),
    ]

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.room = Size(78, 10)
        """Beside the scroll bar, when it was last on the screen."""
        self._is_dragged = False
        self._drawn_in: Style | None = None

    def row(self, y: int) -> Strip:
        raise NotImplementedError

    def in_view(self) -> tuple[float, float]:
        """Where the view starts and ends, as shares of the whole."""
        raise NotImplementedError

    def scroll_rows(self, rows: int) -> None:
        raise NotImplementedError

    def scroll_share(self, share: float) -> None:
        raise NotImplementedError

    def resized(self) -> None:
        raise NotImplementedError

    def pressed(self, y: int) -> None:
        """The mouse's button has gone down on a row."""

    def on_resize(self) -> None:
        room = Size(self.size.width - 1, self.size.height)
        if room.width > 0 and room.height and room != self.room:
            self.room = room
            self.resized()

    def thumb(self) -> range:
        (start, end), height = self.in_view(), self.room.height
        if start <= 0 and end >= 1:
            return range(0)
        length = clamp(round((end - start) * height), 1, max(height - 1, 1))
        top = round(start / (start + 1 - end) * (height - length))
        return range(top, top + length)

    @property
    def rich_style(self) -> Style:
        return super().rich_style if self._drawn_in is None else self._drawn_in

    def render_lines(self, crop: Region) -> list[Strip]:
        self.on_resize()  # Textual paints once before it tells of a new size.
        self._drawn_in = super().rich_style  # It goes through all the ancestors for this.
        try:
            return super().render_lines(crop)
        finally:
            self._drawn_in = None

    def render_line(self, y: int) -> Strip:
        style = self.rich_style + Style(color=self.styles.scrollbar_color.rich_color)
        bar = Segment("▐" if y in self.thumb() else " ", style)
        return Strip([*self.row(y), bar], self.room.width + 1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.scroll_rows(-_WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.scroll_rows(_WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if (at := event.get_content_offset(self)) is None:
            return
        if at.x < self.room.width:
            self.pressed(at.y)
        elif self.thumb():
            self._is_dragged = True
            self.capture_mouse()
            self._drag(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._is_dragged and event.button:
            self._drag(event)
        else:  # After a quick flick, the button may have come up over another pane.
            self.on_mouse_up()

    def on_mouse_up(self) -> None:
        if self._is_dragged:
            self._is_dragged = False
            self.release_mouse()

    def _drag(self, event: events.MouseEvent) -> None:
        y = event.get_content_offset_capture(self).y
        self.scroll_share(clamp(y / max(self.room.height - 1, 1), 0.0, 1.0))
