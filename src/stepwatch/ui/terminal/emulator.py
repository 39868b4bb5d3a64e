"""The one adapter to bittty: bytes in, cells out, and input encoded for the agent's modes."""

import codecs
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from math import ceil
from typing import Any, Literal

from bittty import Board, options
from bittty.caps import TerminalCaps
from bittty.keyboard.keys import KeyEvent, KeyModifiers
from bittty.model import BITTTY
from bittty.terminals.base import Terminal
from bittty.terminals.scrollback import MemoryScrollback, ScrollbackLine
from rich.color import Color
from rich.style import Style

from stepwatch.ui.terminal.keys import Keystroke

Cell = tuple[Hashable, str]
"""A pen for `style_of`, and a grapheme. The right half of a wide one is empty."""
Rgb = tuple[int, int, int]
MouseAction = Literal["press", "release", "move"]

MAX_HISTORY_CELLS = 1_000_000
MAX_HISTORY_LINES = 6_000
_MAX_SEQUENCE_LENGTH = 4096

# Other modes would resize the page, lock or remap the keyboard, or make the wheel type keys.
_MODES = {
    *(1, 5, 6, 7, 12, 25, 45, 66, 69),  # cursor, wrapping and margins
    *(47, 1047, 1048, 1049),  # the alternate screen
    *(9, 1000, 1002, 1003, 1004, 1005, 1006, 1015),  # mouse and focus
    *(2004, 2026, 2027),  # bracketed paste, synchronized output and graphemes
}
_MODEL = replace(
    BITTTY,
    da1_response="\x1b[?62;22c",
    options=frozenset(),
    macro_space=None,
    control_capabilities=options.EDITING
    | {options.KITTY_KEYBOARD, options.XTERM_MODIFY_KEYS, options.DEC_EXTENDED_CPR},
    unsupported_modes=frozenset(
        {(True, mode) for mode in range(10_000) if mode not in _MODES} | {(False, 2), (False, 12)}
    ),
)
# These resize the page, divert output to a printer, or type text from the output back as input.
_REFUSED = ("DECSCPP", "MC", "DECMC", "DECRQSS", "XTGETTCAP", "OSC_CLIPBOARD", "OSC_FONT")
_REPORT_SIZE = 18


class _FakePty:
    """Stands where bittty expects a pty, and collects what it writes."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, text: str) -> None:
        self._written += text.encode(errors="replace")

    def write_bytes(self, data: bytes) -> None:
        self._written += data

    def flush(self) -> None: ...
    def resize(self, rows: int, columns: int) -> None: ...

    def drain(self) -> bytes:
        written = bytes(self._written)
        self._written.clear()
        return written


class _History(MemoryScrollback):  # type: ignore[misc]
    """A history bounded in lines too: many short ones make garbage collection outlast a key."""

    def append(self, row: ScrollbackLine, wrapped: bool = False) -> None:
        is_full = self.end - self.first >= MAX_HISTORY_LINES
        self.max_cells = min(self.cells, MAX_HISTORY_CELLS) if is_full else MAX_HISTORY_CELLS
        super().append(row, wrapped)


class _View(Terminal):  # type: ignore[misc]
    """The part of the screen and its history that shows."""

    def __init__(self, board: Board, frame_begins: Callable[[], None]) -> None:
        super().__init__(board, _History())
        self._frame_begins = frame_begins

    def on_sync_output(self, begins: bool) -> None:
        if begins:
            self._frame_begins()


class Emulator:
    """A terminal with no side effects: a method returns the bytes that are due to the agent.

    `frame_begins` is called as synchronized output starts, while the last frame is still whole.
    """

    def __init__(self, columns: int, rows: int, frame_begins: Callable[[], None]) -> None:
        self.bells = 0
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._pty = _FakePty()
        self._board = board = Board(width=columns, height=rows, model=_MODEL)
        board.host.attach(self._pty)
        # Rich measures whole graphemes. Unlike mode 2027, this setting survives a reset.
        board.set_caps(TerminalCaps(grapheme_mode="permanently-set"))
        for name in _REFUSED:
            board.registry.pop(name, None)
        board.registry["XTWINOPS"] = self._window_operation
        board.registry["C0_BEL"] = self._ring
        self._view = _View(board, frame_begins)
        self._view.attach()

    def _window_operation(self, operation: Any) -> None:
        if tuple(operation.args[0]) == (_REPORT_SIZE,):
            self._board.console.handle_window_op(operation)

    def _ring(self, operation: Any) -> None:
        self.bells += 1

    def feed(self, data: bytes | bytearray) -> bytes:
        parser = self._board.parser
        try:
            parser.feed(self._decode(data))
        except Exception:  # A sequence that bittty chokes on must cost this piece, not the app.
            parser.reset()
        if len(parser.buffer) > _MAX_SEQUENCE_LENGTH:
            if parser.mode == "csi":
                parser.reset()
            else:  # An image or a clipboard: only its end matters, and ESC may have begun it.
                parser.buffer = parser.buffer[:8] + parser.buffer[-1]
        return self._pty.drain()

    def resize(self, columns: int, rows: int) -> None:
        board = self._board
        if (columns, rows) == (board.width, board.height):
            return
        if not self.is_on_alternate_screen:
            self._resize_main(columns, rows)
            return
        # bittty would cut the bottom off the hidden main screen, where the newest lines are.
        cursor = board.cursor
        position = cursor.display_x, cursor.y
        saved = cursor.saved[False]
        board.blitter.switch_screen(False)
        cursor.set_position(saved.x, saved.y)
        self._resize_main(columns, rows)
        cursor.saved[False] = replace(saved, x=cursor.x, y=cursor.y)
        board.blitter.switch_screen(True)
        cursor.set_position(*position)

    def _resize_main(self, columns: int, rows: int) -> None:
        board = self._board
        cursor = board.cursor
        # bittty keeps the cursor's row on the page only when the width changes too.
        if columns == board.width and cursor.y >= rows:
            board.blitter.set_scroll_region(0, board.height - 1)
            board.blitter.scroll(cursor.y + 1 - rows)
        first_new_stop = ceil(board.width / 8) * 8
        cursor.tab_stops.update(range(first_new_stop, columns, 8))
        board.resize(columns, rows)

    def set_default_colours(self, foreground: Rgb, background: Rgb) -> None:
        """Sets what colour queries report. Agents choose a light or a dark theme from it."""
        colours = {"foreground": foreground, "background": background, "cursor": foreground}
        if colours != self._board.palette_overrides:
            self._board.palette_overrides = colours
            self._board.palette.reset()

    @property
    def height(self) -> int:
        return int(self._board.height)

    @property
    def is_on_alternate_screen(self) -> bool:
        return bool(self._board.blitter.in_alt_screen)

    @property
    def wants_mouse(self) -> bool:
        return bool(self._board.mouse.capture() != "off")

    @property
    def is_mid_frame(self) -> bool:
        return bool(self._board.modes.synchronized_output)

    def end_frame(self) -> None:
        self._board.modes.set_mode(2026, False, private=True)

    @property
    def cursor(self) -> tuple[int, int] | None:
        """Its column and row in the view, unless the agent has hidden it."""
        position = self._view.port.cursor
        if not position:
            return None
        return position[0], position[1] + self._view.view_offset()

    def changed_rows(self) -> Iterable[tuple[int, Sequence[Cell]]]:
        """Copies of the rows in view that may have changed since the last call."""
        view = self._view
        if self.is_on_alternate_screen:
            view.scroll_to_bottom()
        if view.view_top is not None:
            return enumerate(map(list, view.view_rows()))
        grid = view.port.page.grid
        return [(y, grid[y][:]) for y in view.damaged_rows()]

    def scroll(self, rows: int) -> None:
        self._view.scroll_view(rows)

    def leave_history(self) -> bool:
        """Scrolls back to the live screen. Returns whether the view moved."""
        scrolled = self._view.view_top is not None
        self._view.scroll_to_bottom()
        return scrolled

    def key(self, stroke: Keystroke) -> bytes:
        kitty = self._board.keyboard.kitty_flags
        if not kitty and stroke.modifiers & {"super", "hyper"}:
            return b""
        key = stroke.key
        shifted = None
        modifiers = KeyModifiers(sum(KeyModifiers[name.upper()] for name in stroke.modifiers))
        if len(key) == 1 and "shift" in stroke.modifiers and len(key.upper()) == 1:
            shifted = key.upper()
        elif kitty and len(key.lower()) == 1 and key != key.lower():
            shifted = key
            key = key.lower()
            modifiers |= KeyModifiers.SHIFT
        self._board.input_key_event(KeyEvent(key, modifiers, "press", stroke.text, shifted))
        return self._pty.drain()

    def paste(self, text: str) -> bytes:
        self._board.input_paste(text)
        return self._pty.drain()

    def mouse(self, x: int, y: int, button: int, action: MouseAction, held: set[str]) -> bytes:
        self._board.input_mouse(x + 1, y + 1, button, action, held)
        return self._pty.drain()

    def focus(self, focused: bool) -> bytes:
        self._board.set_focus(focused)
        return self._pty.drain()


@lru_cache(4096)
def style_of(pen: Any) -> Style:
    """A pen's colours and attributes. Its link is left out: Rich would pass it on as OSC 8."""
    return Style(
        color=_colour(pen.fg),
        bgcolor=_colour(pen.bg),
        bold=pen.bold,
        dim=pen.dim,
        italic=pen.italic,
        underline=pen.underline,
        blink=pen.blink,
        reverse=pen.reverse,
        conceal=pen.conceal,
        strike=pen.strike,
        overline=pen.overline,
    )


def _colour(colour: Any) -> Color | None:
    if colour is None or colour.mode == "default":
        return None
    if colour.mode == "indexed":
        return Color.from_ansi(colour.value) if 0 <= colour.value <= 255 else None
    if all(0 <= part <= 255 for part in colour.value):
        return Color.from_rgb(*colour.value)
    return None
