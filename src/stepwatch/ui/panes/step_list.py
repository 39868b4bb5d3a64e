"""The list of steps. It draws only the rows in view, so its cost does not grow with the run."""

from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region, clamp
from textual.message import Message
from textual.strip import Strip

from stepwatch.ui.connection import RunConnection
from stepwatch.ui.keys.keymap import Keymap
from stepwatch.ui.panes.search import SearchState
from stepwatch.ui.panes.step_rows import row_cache_key, row_text
from stepwatch.ui.selection import Selection
from stepwatch.ui.text.cursor_view import CURSOR, mark_matches
from stepwatch.ui.text.scroll_pane import ScrollPane
from stepwatch.ui.themes.choice import ThemeChoice

_MATCH_SIGN = "•"
_MARGIN_ROWS = 2
"""Those kept in view above and below the selected one."""


class RowOpened(Message):
    """A row was clicked twice."""


class StepList(ScrollPane):
    def __init__(
        self,
        connection: RunConnection,
        selection: Selection,
        search: SearchState,
        themes: ThemeChoice,
        keymap: Keymap,
    ) -> None:
        super().__init__(id="list")
        self._run = connection.run
        self._is_replay = connection.is_replay
        self._selection = selection
        self._search = search
        self._themes = themes
        self._keymap = keymap
        self._top = 0
        self._strips: dict[int, tuple[object, Strip]] = {}
        """By index: each row in view, with the key that it was drawn for."""
        self._painted_view: object = None

    def draw(self) -> None:
        """Scrolls to the selection if it has moved, and repaints the rows that have changed."""
        selection = self._selection
        top = self._top
        if selection.needs_reveal:
            selection.needs_reveal = False
            height = self.room.height
            margin = min(_MARGIN_ROWS, (height - 1) // 2)
            top = clamp(top, selection.index + margin - height + 1, selection.index - margin)
        self._show_from(top)

    def _show_from(self, top: int) -> None:
        width, height = self.room
        top = clamp(top, 0, max(self._selection.count - height, 0))
        self._top = top
        style = self.rich_style
        keys = {index: self._cache_key(index, style) for index in range(top, top + height)}
        self._strips = {i: kept for i, kept in self._strips.items() if kept[0] == keys.get(i)}
        changed = [Region(0, i - top, width, 1) for i in keys if i not in self._strips]
        view = top, self.thumb_rows(), self.room
        if view != self._painted_view:
            self._painted_view = view
            self.refresh()
        elif changed:
            self.refresh(*changed)

    def _cache_key(self, index: int, style: Style) -> object:
        """All that decides how a row is drawn."""
        common = self._themes.current, style, self.room.width
        if index >= self._selection.count:
            return common, self._filler(index)
        row_key = row_cache_key(self._run, self._selection.item_at(index))
        return common, self._sign(index), self._is_to_come(index), self._search.pattern, row_key

    def _filler(self, index: int) -> str:
        """The words in a row below the list's end. If the list is empty, the first says why."""
        if index > 0:
            return ""
        if self._selection.filter.is_on:
            return f" No such step so far. {self._keymap.shown('show_all')} shows all."
        if self._is_replay:
            return " No steps."
        return " No steps yet: each call gets a row."

    def _sign(self, index: int) -> str:
        if index == self._selection.index:
            return CURSOR
        search = self._search.current
        if search and self._selection.item_at(index) in search.rows:
            return _MATCH_SIGN
        return " "

    def _is_to_come(self, index: int) -> bool:
        return self._is_replay and index > self._selection.index

    def row(self, y: int) -> Strip:
        index = self._top + y
        if index not in self._strips:
            self._strips[index] = self._cache_key(index, self.rich_style), self._draw_row(index)
        return self._strips[index][1]

    def _draw_row(self, index: int) -> Strip:
        theme = self._themes.current
        base = self.rich_style
        width = self.room.width
        if index >= self._selection.count:
            text = Text().append(self._filler(index), theme.fg("muted"))
        else:
            words = row_text(self._run, self._selection.item_at(index), width - 1, theme)
            if self._is_to_come(index):
                words.stylize(theme.fg("muted") + Style(bold=False))
            mark_matches(words, self._search.pattern, theme)
            text = Text().append(self._sign(index), theme.fg("accent", bold=True)) + words
            if index == self._selection.index:
                base += theme.bg("selection")
        strip = Strip(text.render(self.app.console))
        return strip.apply_style(base).adjust_cell_length(width, base)

    def action_move(self, rows: int) -> None:
        self._selection.select(self._selection.index + rows)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * self.page_rows)

    def action_first(self) -> None:
        self._selection.select(0)

    def action_end(self) -> None:
        self._selection.select_last()

    def pressed(self, y: int) -> None:
        if self._top + y < self._selection.count:
            self._selection.select(self._top + y)
            self._selection.needs_reveal = False  # The row stays under the pointer.

    def on_click(self, event: events.Click) -> None:
        if event.chain == 2:
            self.post_message(RowOpened())

    def share_in_view(self) -> tuple[float, float]:
        count = max(self._selection.count, 1)
        return self._top / count, min((self._top + self.room.height) / count, 1)

    def scroll_rows(self, rows: int) -> None:
        self._scroll_by_hand(self._top + rows)

    def scroll_to_share(self, share: float) -> None:
        self._scroll_by_hand(round(share * (self._selection.count - self.room.height)))

    def _scroll_by_hand(self, top: int) -> None:
        """Scrolls. Away from the end the list stays put, or the next step would pull it back."""
        self._show_from(top)
        if self._selection.following and self.share_in_view()[1] < 1:
            self._selection.stay_put()

    def resized(self) -> None:
        self._selection.needs_reveal = True
        self.draw()
