"""What the scrolling panes share: their keys, the wheel, and the scroll bar.

Textual's `ScrollView` needs the height of all the content, and lays the screen out anew whenever
that changes. Here it is never worked out, so the pane moves Textual's `ScrollBar` itself.
"""

from typing import ClassVar

from rich.style import Style
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size, clamp
from textual.message import Message
from textual.scrollbar import ScrollBar, ScrollDown, ScrollTo, ScrollUp
from textual.strip import Strip
from textual.widget import Widget

_WHEEL_ROWS = 3


class PaneResized(Message):
    """A pane has another size, for which its content may have to be made anew."""


class ScrollPane(Widget, can_focus=True):
    """A subclass says what each row shows, and which share of the whole is in view."""

    DEFAULT_CSS = """
    ScrollPane { width: 1fr; height: 1fr; }
    ScrollPane > ScrollBar { dock: right; width: 1; }
    """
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
        self._scroll_bar = ScrollBar()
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
        """Makes the view start at that share of the whole, or as near to it as it can."""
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

    def compose(self) -> ComposeResult:
        yield self._scroll_bar

    def move_scroll_bar(self) -> None:
        """Makes the scroll bar agree with the view. Its unit is a row, as its dragging assumes."""
        start, end = self.share_in_view()
        whole = round(self.room.height / max(end - start, 1e-9))
        self._scroll_bar.window_size = self.room.height
        self._scroll_bar.window_virtual_size = whole
        self._scroll_bar.position = start * whole

    def on_resize(self) -> None:
        room = Size(self.size.width - 1, self.size.height)
        if room.width > 0 and room.height > 0 and room != self.room:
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
        return Strip.join([self.row(y), Strip.blank(1, self.rich_style)])

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.scroll_rows(-_WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.scroll_rows(_WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        offset = event.get_content_offset(self)
        if offset is not None:
            self.pressed(offset.y)

    @on(ScrollUp)
    def _page_up(self, event: ScrollUp) -> None:
        event.stop()
        self.scroll_rows(-self.page_rows)

    @on(ScrollDown)
    def _page_down(self, event: ScrollDown) -> None:
        event.stop()
        self.scroll_rows(self.page_rows)

    @on(ScrollTo)
    def _follow_drag(self, event: ScrollTo) -> None:
        event.stop()
        share = (event.y or 0) / self._scroll_bar.window_virtual_size
        self.scroll_to_share(clamp(share, 0.0, 1.0))
