"""The list of keys, on screen."""

import textwrap
from itertools import combinations, pairwise, zip_longest

from rich.cells import cell_len, set_cell_size
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.geometry import Size, clamp

from stepwatch.ui.dialogs.frame import Dialog, DialogFrame
from stepwatch.ui.keys.keymap import KeyBinding, Keymap
from stepwatch.ui.text.lines import styled
from stepwatch.ui.text.lines_view import LinesView
from stepwatch.ui.themes.theme import Theme

_MIN_COLUMN_WIDTH = 45
_MAX_COLUMNS = 3
_GAP = 3
_MIN_INDENT = 8
_KEYS_OF_THE_PANES = {
    "Moving": [("↑ ↓", "a row, as do k and j"), ("PgUp", "a page; also PgDn, Home, End")],
}
"""By group: keys that belong to no action, and cannot be changed."""


class HelpDialog(Dialog[bool]):
    """It answers True if the user wants the command palette."""

    def __init__(self, keymap: Keymap, theme: Theme) -> None:
        super().__init__()
        self._keymap = keymap
        self._view = _KeySheet(keymap, theme)

    def compose(self) -> ComposeResult:
        buttons = f"↑ ↓ scroll · {self._keymap.shown('palette')} search and run · esc close"
        yield DialogFrame("Keys", buttons, self._view, classes="full")

    def on_key(self, event: events.Key) -> None:
        for action in ("palette", "help", "quit"):
            if event.key in self._keymap[action].textual_names:
                event.stop()
                self.answer(action == "palette")


class _KeySheet(LinesView):
    def __init__(self, keymap: Keymap, theme: Theme) -> None:
        super().__init__()
        self._keymap = keymap
        self._theme = theme

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(_sheet(self._keymap, self._theme, width - 1))

    def resized(self) -> None:
        rows = _sheet(self._keymap, self._theme, self.room.width)
        self.show([styled(row) for row in rows], same_subject=True)


def _sheet(keymap: Keymap, theme: Theme, width: int) -> list[Text]:
    """Lists every action under its group's heading, in as many columns as fit."""
    count = clamp((width + _GAP) // (_MIN_COLUMN_WIDTH + _GAP), 1, _MAX_COLUMNS)
    column_width = (width + _GAP) // count - _GAP
    blocks = [
        _block(group, bindings, theme, column_width)
        for group, bindings in keymap.by_group().items()
    ]
    rows = zip_longest(*_balanced_columns(blocks, count), fillvalue=Text(" " * column_width))
    return [Text(" " * _GAP).join(cells) for cells in rows][:-1]


def _block(group: str, bindings: list[KeyBinding], theme: Theme, width: int) -> list[Text]:
    """A group's heading, its keys, and an empty row, all exactly as wide as the column."""
    heading = Text().append(f"{group} ", theme.fg("text", bold=True))
    rows = [heading.append("─" * width, theme.fg("border"))]
    entries = [(binding.shown, binding.help) for binding in bindings]
    indent = max(_MIN_INDENT, *(cell_len(key) + 2 for key, _ in entries))
    for key, help in [*_KEYS_OF_THE_PANES.get(group, ()), *entries]:
        lead = Text().append(set_cell_size(key, indent), theme.fg("accent", bold=True))
        for words in textwrap.wrap(help, max(width - indent, 20)):
            rows.append(lead.append(words, theme.fg("text")))
            lead = Text(" " * indent)
    rows.append(Text())
    for row in rows:
        row.truncate(width, pad=True)
    return rows


def _balanced_columns(blocks: list[list[Text]], count: int) -> list[list[Text]]:
    """Splits whole blocks, in their order, so that the longest column is shortest."""

    def split(cuts: tuple[int, ...]) -> list[list[Text]]:
        spans = pairwise((0, *cuts, len(blocks)))
        return [[row for block in blocks[start:end] for row in block] for start, end in spans]

    ways = map(split, combinations(range(1, len(blocks)), count - 1))
    return min(ways, key=lambda columns: max(map(len, columns)))
