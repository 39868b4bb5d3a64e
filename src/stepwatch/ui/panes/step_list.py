"""The list of steps. It draws only the rows in view, so its cost does not grow with the run."""

import re
from collections.abc import Collection, Sequence

from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region, clamp
from textual.message import Message
from textual.strip import Strip

from stepwatch.model.calls import Action, Call
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.ui.keys.keymap import shown
from stepwatch.ui.panes.step_rows import Item, row_look, row_text
from stepwatch.ui.step_filter import Sieve
from stepwatch.ui.text.cursor_view import CURSOR, mark_matches
from stepwatch.ui.text.scroll_pane import Scroller
from stepwatch.ui.themes.theme import Palette

FOUND = "•"


class StepList(Scroller):
    class Moved(Message):
        """Or it has another size, or shows other rows."""

    class Opened(Message):
        """A row was clicked twice."""

    def __init__(self, run: Run, palette: Palette, *, replay: bool) -> None:
        super().__init__(id="list")
        self.palette, self._run, self._replay = palette, run, replay
        self.following = not replay
        """The cursor stays on the newest row."""
        self._followed = False
        """It did so when the list was folded, and has not been moved since."""
        self.sieve = Sieve(run)
        self.index = 0
        self.has_moved = False
        """The cursor has left the row that the screen opened on."""
        self.selected: Item | None = None
        self.found: Collection[Item] = ()
        """The rows in which a search has found something."""
        self._needle: re.Pattern[str] | None = None
        self._top = 0
        self._drawn: dict[int, tuple[object, Strip]] = {}
        """By index: each row in view, with the look that it was drawn for."""
        self._frame: object = None

    def __len__(self) -> int:
        return len(self.sieve.rows) + len(self._run.status.pending)

    def __bool__(self) -> bool:
        return True  # A widget with no rows is still a widget.

    @property
    def _newest(self) -> int:
        """The first pending call, else the last row."""
        return len(self.sieve.rows) - (not self._run.status.pending)

    def item(self, index: int) -> Item:
        rows = self.sieve.rows
        return rows[index] if index < len(rows) else self._run.status.pending[index - len(rows)]

    @property
    def step_number(self) -> int:
        """Of the selected step, or of the last one above the selected row."""
        for index in range(min(self.index, len(self.sieve.rows) - 1), -1, -1):
            if isinstance(row := self.sieve.rows[index], Step):
                return row.n
        return 0

    def sync(self) -> None:
        """After the run has changed. A late message may have pushed the selected row down."""
        if self.following:
            self._place(self._newest)
        else:
            nearby = range(self.index, min(self.index + 500, len(self)))
            found = next((i for i in nearby if self.item(i) is self.selected), self.index)
            self._place(found, reveal=found != self.index)

    def _place(self, index: int, *, reveal: bool = True) -> None:
        self.index = clamp(index, 0, max(len(self) - 1, 0))
        self.selected = self.item(self.index) if len(self) else None
        height, top = self.room.height, self._top
        if reveal:
            margin = min(2, (height - 1) // 2)
            top = clamp(top, self.index + margin - height + 1, self.index - margin)
        self._scroll_to_row(top)

    def _scroll_to_row(self, top: int) -> None:
        """And repaints the rows that have changed."""
        width, height = self.room
        self._top = top = clamp(top, 0, max(len(self) - height, 0))
        frame = top, self.thumb(), self.room
        style = self.rich_style
        looks = {index: self._look(index, style) for index in range(top, top + height)}
        self._drawn = {i: drawn for i, drawn in self._drawn.items() if drawn[0] == looks.get(i)}
        if frame != self._frame:
            self.refresh()
        elif changed := [Region(0, i - top, width, 1) for i in looks if i not in self._drawn]:
            self.refresh(*changed)
        self._frame = frame

    def _look(self, index: int, style: Style) -> object:
        common = self.palette, style, self.room.width
        if index >= len(self):
            return common, self._instead() * (not index)
        item = self.item(index)
        place = index == self.index, self._replay and index > self.index, item in self.found
        return common, place, self._needle, row_look(self._run, item)

    def _instead(self) -> str:
        """Of rows, when there are none."""
        if self.sieve.is_on:
            return f" No such step so far. {shown('show_all')} shows all."
        return " No steps." if self._replay else " No steps yet: each call gets a row."

    def mark(self, needle: re.Pattern[str] | None) -> None:
        self._needle = needle
        self._scroll_to_row(self._top)

    def select(self, index: int, *, follow: bool | None = None) -> None:
        """Unless `follow` says, it follows the run if that is the newest row.

        The last row of a filtered list may be an old step, and keys must act on that step.
        """
        self.has_moved = self.has_moved or index != self.index
        self._place(index)
        self._followed = False
        is_now = not self.sieve.is_on or (
            not self.sieve.folded_to and self.step_number == len(self._run.steps)
        )
        is_newest = is_now and self.index == self._newest
        self.following = not self._replay and (is_newest if follow is None else follow)
        self.post_message(self.Moved())

    def select_step(self, n: int) -> None:
        """A fold or a filter that hides it gives way."""
        if self.sieve.hides(n):
            self.sieve.fold("")
        if self.sieve.hides(n):
            self.sieve.filter(frozenset())
        self.select(self.sieve.place(n))

    def filter(self, actions: frozenset[Action]) -> None:
        n = self.step_number
        self.sieve.filter(actions)
        self.select(
            self._newest if self.following else self.sieve.place(n), follow=self.following or None
        )

    def fold(self, failure: str, steps: Sequence[int] = ()) -> None:
        """With no `failure` it unfolds, and follows the run again if it did before."""
        n, follow = self.step_number, self._followed and not failure
        followed = self.following
        self.sieve.fold(failure, steps)
        self.select(self._newest if follow else self.sieve.place(n), follow=follow or None)
        self._followed = followed

    def hop(self, direction: int) -> None:
        """To the next or the previous step, past the rows between."""
        ahead = range(self.index + direction, len(self) if direction > 0 else -1, direction)
        steps = (i for i in ahead if isinstance(self.item(i), Step | Call))
        self.select(next(steps, ahead[-1] if ahead else self.index))

    def action_move(self, rows: int) -> None:
        self.select(self.index + rows)

    def action_page(self, pages: int) -> None:
        self.select(self.index + pages * max(self.room.height - 1, 1))

    def action_first(self) -> None:
        self.select(0)

    def action_end(self) -> None:
        self.select(self._newest, follow=not self.sieve.folded_to)

    def action_last(self) -> None:
        self.sieve.fold("")
        self.select(self._newest, follow=True)

    def pressed(self, y: int) -> None:
        if self._top + y < len(self):
            top = self._top
            self.select(top + y)
            self._scroll_to_row(top)  # The row stays under the pointer.

    def on_click(self, event: events.Click) -> None:
        if event.chain == 2:
            self.post_message(self.Opened())

    def in_view(self) -> tuple[float, float]:
        count = max(len(self), 1)
        return self._top / count, min((self._top + self.room.height) / count, 1)

    def scroll_rows(self, rows: int) -> None:
        self._scroll_by_hand(self._top + rows)

    def scroll_share(self, share: float) -> None:
        self._scroll_by_hand(round(share * (len(self) - self.room.height)))

    def _scroll_by_hand(self, top: int) -> None:
        """Away from the end it stays put, or the next step would pull the view back."""
        self._scroll_to_row(top)
        if self.following and self.in_view()[1] < 1:
            self.following = False
            self.post_message(self.Moved())

    def resized(self) -> None:
        self._place(self.index)
        self.post_message(self.Moved())

    def row(self, y: int) -> Strip:
        index = self._top + y
        if index not in self._drawn:
            self._drawn[index] = self._look(index, self.rich_style), self._draw_row(index)
        return self._drawn[index][1]

    def _draw_row(self, index: int) -> Strip:
        base, palette, width = self.rich_style, self.palette, self.room.width
        if index >= len(self):
            text = Text().append(self._instead() * (not index), palette.ink("muted"))
        else:
            item, is_chosen = self.item(index), index == self.index
            sign = CURSOR if is_chosen else FOUND if item in self.found else " "
            words = row_text(self._run, item, width - 1, palette)
            if self._replay and index > self.index:  # Still to come.
                words.stylize(palette.ink("muted") + Style(bold=False))
            mark_matches(words, self._needle, palette)
            text = Text().append(sign, palette.ink("accent", bold=True)) + words
            base += palette.paper("selection") if is_chosen else None
        strip = Strip(text.render(self.app.console))
        return strip.apply_style(base).adjust_cell_length(width, base)
