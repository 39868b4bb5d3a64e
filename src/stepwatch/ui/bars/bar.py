"""A bar of text, and keys in it that can be clicked."""

from collections.abc import Iterable

from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from stepwatch.ui.keys.clicks import clickable, post_clicked_action
from stepwatch.ui.keys.keymap import Keymap
from stepwatch.ui.themes.theme import Theme

KeyOffer = tuple[str, str]
"""An action's name, and the words that stand beside its key."""


def key_text(offers: Iterable[KeyOffer], keymap: Keymap, theme: Theme) -> Text:
    """Writes each offer as its key and its words."""
    text = Text()
    for action, words in offers:
        text.append(f" {keymap.shown(action)} ", theme.fg("accent", bold=True) + clickable(action))
        text.append(f"{words} ", theme.fg("text") + clickable(action))
    return text


class Bar(Widget):
    """A left part that wraps and is then cut off, and a right part that is always whole."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._left = Text()
        self._right = Text()

    def show(self, left: Text, right: Text | None = None) -> None:
        right = right or Text()
        if left != self._left or right != self._right:
            self._left = left
            self._right = right
            self.refresh()

    def fit_height(self, min_rows: int, max_rows: int) -> None:
        """Takes as many rows as the text needs, within these limits."""
        rows = max(len(self._rows(self.app.size.width, max_rows)), min_rows)
        if self.styles.height is None or self.styles.height.value != rows:
            self.styles.height = rows

    def _rows(self, width: int, max_rows: int) -> list[Text]:
        """Wraps the left part: it has the upper rows to itself, and ends beside the right part."""
        room_in_last_row = max(width - self._right.cell_len, 1)
        rows: list[Text] = []
        rest = self._left
        while len(rows) < max_rows - 1 and rest.cell_len > room_in_last_row:
            rows.append(rest.wrap(self.app.console, max(width, 2))[0])
            rest = rest[len(rows[-1]) :]
            if not rest.plain.startswith(" "):
                rest = Text(" ") + rest
        last = rest.copy()
        last.truncate(room_in_last_row, overflow="ellipsis", pad=True)
        return [*rows, last + self._right]

    def render_line(self, y: int) -> Strip:
        rows = self._rows(*self.size)
        segments = rows[y].render(self.app.console) if y < len(rows) else ()
        strip = Strip(segments).apply_style(self.rich_style)
        return strip.adjust_cell_length(self.size.width, self.rich_style)

    def on_click(self, event: events.Click) -> None:
        post_clicked_action(self, event)
