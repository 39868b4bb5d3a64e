"""The agent's terminal as a widget. The pty is elsewhere: this takes bytes and gives bytes."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from rich.color import Color
from rich.text import Text
from textual import events
from textual.geometry import Offset, Region, clamp
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from stepwatch.ui.keys.keymap import KeyBinding
from stepwatch.ui.terminal.keys import Keystroke, keystrokes, pastable, read_alt_keys_exactly

if TYPE_CHECKING:
    from stepwatch.ui.terminal.emulator import MouseAction
    from stepwatch.ui.terminal.playback import Playback

_WHEEL_ROWS = 3
_WHEEL_UP, _WHEEL_DOWN, _WHEEL_LEFT, _WHEEL_RIGHT = range(64, 68)
_HISTORY_PAGES = {
    Keystroke("pageup", frozenset({"shift"})): -1,
    Keystroke("pagedown", frozenset({"shift"})): 1,
}


class TerminalPane(Widget, can_focus=True):
    """`send` gets the bytes for the agent, and `resized` each new size, as columns and rows."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "TerminalPane { width: 1fr; height: 1fr; }"

    class Rang(Message):
        """The agent rang the bell, live."""

    def __init__(
        self,
        send: Callable[[bytes], None],
        resized: Callable[[int, int], None],
        leave: KeyBinding,
    ) -> None:
        super().__init__(id="agent")
        self._send_to_agent = send
        self._report_size = resized
        self._leave_keys = {stroke for name in leave.textual_names for stroke in keystrokes(name)}
        self._frame_texts = "", ""
        self._leaving = False
        self._attached = False
        self._agent_has_focus = False
        self._pointer: Offset | None = None
        self._buttons: set[int] = set()

    @cached_property
    def _playback(self) -> "Playback":
        """Made on first use: the emulator is slow to load, and most replays never need it."""
        from stepwatch.ui.terminal.playback import Playback

        return Playback(self._send_to_agent, self._ring, self._repaint)

    @property
    def is_busy(self) -> bool:
        """Whether some of the agent's output has yet to be shown."""
        return self.is_mounted and self._playback.is_busy

    def set_frame(self, title: str, footer: str) -> None:
        if (title, footer) != self._frame_texts:  # Textual would repaint all even for the same.
            self._frame_texts = title, footer
            self.border_title = Text(title)
            self.border_subtitle = Text(footer)

    def feed(self, data: bytes) -> None:
        """Shows live output, and answers the queries in it."""
        self._playback.feed(data)

    def restore(self, pieces: Sequence[tuple[int, int, bytes]]) -> None:
        """Starts afresh from recorded (columns, rows, output), with replies and bells muted."""
        self._playback.restore(pieces)

    def yield_to_key(self) -> None:
        """Lets a key that is meant for another pane go ahead of the agent's output."""
        if self.is_mounted:
            self._playback.yield_to_key()

    def take(self, event: events.Key | events.Paste) -> None:
        """Gives a key or a paste to the agent. The app calls this ahead of all bindings."""
        if isinstance(event, events.Paste):
            self._type(self._playback.emulator.paste(pastable(event.text)))
            return
        for stroke in keystrokes(event.key, event.character):
            emulator = self._playback.emulator
            if stroke in self._leave_keys:
                self._leave()
            elif stroke in _HISTORY_PAGES and not emulator.is_on_alternate_screen:
                self.scroll_history(_HISTORY_PAGES[stroke] * max(1, emulator.height - 1))
            else:
                self._type(emulator.key(stroke))

    def scroll_history(self, rows: int) -> None:
        """Moves the view; negative goes back. The alternate screen has no history."""
        self._playback.emulator.scroll(rows)
        self._playback.show()

    def render_line(self, y: int) -> Strip:
        base = self.visual_style.rich_style
        return self._playback.picture.strip(y, self.size.width, base, cursor=self.has_focus)

    def _repaint(self) -> None:
        changed = self._playback.picture.take_changed()
        if not changed:
            return
        # The border too: a terminal that measured an emoji differently has displaced it.
        x = -self.gutter.left
        width = self.outer_size.width
        height = self.size.height
        regions = [Region(x, y, width, 1) for y in changed if y < height]
        if regions:
            self.refresh(*regions)

    def _ring(self) -> None:
        self.post_message(self.Rang())

    def _type(self, data: bytes) -> None:
        if data and not self._leaving:
            self._send_to_agent(data)
            if self._playback.emulator.leave_history():
                self._playback.show()

    def _report(self, data: bytes) -> None:
        # Halfway through a replay, the modes are those of the past.
        if data and not self._playback.is_replaying:
            self._send_to_agent(data)

    def _leave(self) -> None:
        # Keys from the same read come before the blur is heard, and are not the agent's.
        if self.screen.focused is self:
            self._leaving = True
            self.screen.set_focus(None)

    def on_mount(self) -> None:
        self._share_colours()
        self.app.theme_changed_signal.subscribe(
            self, lambda _: self.call_after_refresh(self._share_colours)
        )
        self._playback.start()
        self.call_after_refresh(self._finish_attaching)

    def _finish_attaching(self) -> None:
        self._attached = True

    def on_unmount(self) -> None:
        self._playback.stop()
        read_alt_keys_exactly(False)

    def _share_colours(self) -> None:
        style = self.visual_style.rich_style
        theme = self.app.ansi_theme
        self._playback.set_default_colours(
            (style.color or Color.default()).get_truecolor(theme, foreground=True),
            (style.bgcolor or Color.default()).get_truecolor(theme, foreground=False),
        )

    def on_resize(self) -> None:
        if self.size.area and self._playback.resize(*self.size):
            self._report_size(*self.size)

    def on_focus(self) -> None:
        self._focus_moved(True)

    def on_blur(self) -> None:
        self._leaving = False
        self._focus_moved(False)

    def _focus_moved(self, focused: bool) -> None:
        read_alt_keys_exactly(focused)
        # The focus that the pane is given as it first appears is not the user's doing.
        if focused != self._agent_has_focus and self._attached:
            self._report(self._playback.emulator.focus(focused))
        self._agent_has_focus = focused

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self._is_for_agent(event):
            self._buttons.add(event.button)
            self.capture_mouse()  # The release must arrive even if the drag ends outside.
            self._report_mouse(event, event.button - 1, "press")

    def on_mouse_up(self, event: events.MouseUp) -> None:
        if event.button in self._buttons:
            self._buttons.remove(event.button)
            if not self._buttons:
                self.release_mouse()
            self._report_mouse(event, event.button - 1, "release")

    def on_mouse_release(self) -> None:
        self._buttons.clear()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._cell(event) == self._pointer:  # Some terminals report every pixel of a move.
            return
        if self._buttons or self._is_for_agent(event):
            self._report_mouse(event, 0, "move")

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, _WHEEL_UP, -_WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, _WHEEL_DOWN, _WHEEL_ROWS)

    def on_mouse_scroll_left(self, event: events.MouseScrollLeft) -> None:
        self._wheel(event, _WHEEL_LEFT, 0)

    def on_mouse_scroll_right(self, event: events.MouseScrollRight) -> None:
        self._wheel(event, _WHEEL_RIGHT, 0)

    def _wheel(self, event: events.MouseEvent, button: int, rows: int) -> None:
        event.stop()
        if self._is_for_agent(event):
            self._report_mouse(event, button, "press")
        elif not self._playback.emulator.wants_mouse:
            self.scroll_history(rows)

    def _is_for_agent(self, event: events.MouseEvent) -> bool:
        inside = self.content_region.contains(*event.screen_offset)
        return inside and self._playback.emulator.wants_mouse

    def _cell(self, event: events.MouseEvent) -> Offset:
        x, y, width, height = self.content_region
        at = event.screen_offset
        return Offset(clamp(at.x - x, 0, width - 1), clamp(at.y - y, 0, height - 1))

    def _report_mouse(self, event: events.MouseEvent, button: int, action: "MouseAction") -> None:
        self._pointer = x, y = self._cell(event)
        held = {name for name in ("shift", "meta", "ctrl") if getattr(event, name)}
        self._report(self._playback.emulator.mouse(x, y, button, action, held))
