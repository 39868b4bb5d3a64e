"""The list of keys, on screen."""

from textual import events
from textual.app import ComposeResult
from textual.geometry import Size

from stepwatch.ui.dialogs.frame import Dialog
from stepwatch.ui.keys.keymap import KEYS, shown
from stepwatch.ui.keys.reference import sheet
from stepwatch.ui.text.lines import LinesView, styled
from stepwatch.ui.themes.theme import Palette


class _Sheet(LinesView):
    def __init__(self, palette: Palette) -> None:
        super().__init__()
        self._palette = palette

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(sheet(self._palette, width - 1))

    def resized(self) -> None:
        self.show([styled(row) for row in sheet(self._palette, self.room.width)], same_subject=True)


class KeyHelp(Dialog[bool]):
    """It answers True for the command palette."""

    def __init__(self, palette: Palette) -> None:
        super().__init__()
        self._view = _Sheet(palette)

    def compose(self) -> ComposeResult:
        words = f"↑ ↓ scroll · {shown('palette')} search and run · esc close"
        yield self._frame("Keys", words, self._view).add_class("full")

    def on_key(self, event: events.Key) -> None:
        if any(event.key in KEYS[action].names for action in ("palette", "help", "quit")):
            event.stop()
            self.answer(event.key in KEYS["palette"].names)
