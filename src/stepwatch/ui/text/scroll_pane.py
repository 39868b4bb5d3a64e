"""What the scrolling panes share: their keys, the wheel, and a scroll bar that can be dragged.

Textual's `ScrollView` needs the height of all the content, which here is never worked out. Its
`ScrollBar` alone would fit, but as a widget of its own it adds a quarter to a key's work.
"""

from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size, clamp
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

_WHEEL_ROWS = 3


class PaneResized(Message):
    """A pane has another size, for which its content may have to be made anew."""


class ScrollPane(Widget, can_focus=True):
    """A subclass says what each row shows, and which share of the whole is in view."""

    DEFAULT_CSS = "ScrollPane { width: 1fr; height: 1fr; }"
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
        """Its size beside the scroll bar, when it was last on the screen."""
        self._is_dragged = False
        self._style_of_this_paint: Style | None = None

    def row(self, y: int) -> Strip:
        """Draws row `y` of the view."""
        raise NotImplementedError

    def share_in_view(self) -> tuple[float, float]:
        """Where the view starts and ends, as shares of the whole."""
        raise NotImplementedError

    def scroll_rows(self, rows: int) -> None:
        raise NotImplementedError

    def scroll_to_share(self, share: float) -> None:
        """Scrolls to a place between the start, at 0, and the end, at 1."""
        raise NotImplementedError

    def resized(self) -> None:
        """Adapts to a new `room`."""
        raise NotImplementedError

    def pressed(self, y: int) -> None:
        """Reacts to the mouse's button going down on a row."""

    @property
    def page_rows(self) -> int:
        """The rows that a page moves by. One stays in view, for the eye to hold on to."""
        return max(self.room.height - 1, 1)

    def thumb_rows(self) -> range:
        """The rows of the scroll bar's thumb; none if all is in view."""
        start, end = self.share_in_view()
        if start <= 0 and end >= 1:
            return range(0)
        height = self.room.height
        length = clamp(round((end - start) * height), 1, max(height - 1, 1))
        top = round(start / (start + 1 - end) * (height - length))
        return range(top, top + length)

    def on_resize(self) -> None:
        room = Size(self.size.width - 1, self.size.height)
        if min(room) > 0 and room != self.room:
            self.room = room
            self.resized()
            self.post_message(PaneResized())

    @property
    def rich_style(self) -> Style:
        """The pane's style. Textual goes through all ancestors for it, so a paint asks once."""
        if self._style_of_this_paint is None:
            return super().rich_style
        return self._style_of_this_paint

    def render_lines(self, crop: Region) -> list[Strip]:
        self.on_resize()  # Textual paints once before it tells of a new size.
        self._style_of_this_paint = super().rich_style
        try:
            return super().render_lines(crop)
        finally:
            self._style_of_this_paint = None

    def render_line(self, y: int) -> Strip:
        style = self.rich_style + Style(color=self.styles.scrollbar_color.rich_color)
        bar = Segment("▐" if y in self.thumb_rows() else " ", style)
        return Strip([*self.row(y), bar], self.room.width + 1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.scroll_rows(-_WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.scroll_rows(_WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        offset = event.get_content_offset(self)
        if offset is None:
            return
        if offset.x < self.room.width:
            self.pressed(offset.y)
        elif self.thumb_rows():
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
        self.scroll_to_share(clamp(y / self.page_rows, 0.0, 1.0))
