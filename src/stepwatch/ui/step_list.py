"""The list of steps. It draws only the rows in view, so its cost does not grow with the run."""

from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size, clamp
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from stepwatch.model.calls import Call
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.ui.step_rows import Item, row_look, row_text
from stepwatch.ui.theme import Palette


class StepList(ScrollView, can_focus=True):
    # With priority like the screen's own, or `up`, `r` typed quickly would act on the wrong row.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", priority=True),
        Binding("down,j", "move(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("home", "first", priority=True),
        Binding("end", "last", priority=True),
    ]

    class Moved(Message):
        pass

    def __init__(self, run: Run, palette: Palette, *, replay: bool) -> None:
        super().__init__(id="list")
        self.palette, self._run, self._replay = palette, run, replay
        self.following = not replay
        """The cursor stays on the newest row."""
        self.index = 0
        self.selected: Item | None = None
        self._drawn: dict[int, object] = {}
        """By index: the look of each row in view when it was last drawn."""

    def __len__(self) -> int:
        return len(self._run.rows) + len(self._run.status.pending)

    def __bool__(self) -> bool:
        return True  # A widget with no rows is still a widget.

    @property
    def _newest(self) -> int:
        """The first pending call, else the last row."""
        return len(self._run.rows) - (not self._run.status.pending)

    def item(self, index: int) -> Item:
        rows = self._run.rows
        return rows[index] if index < len(rows) else self._run.status.pending[index - len(rows)]

    @property
    def step_number(self) -> int:
        """Of the selected step, or of the last one above the selected row."""
        for index in range(min(self.index, len(self._run.rows) - 1), -1, -1):
            if isinstance(row := self._run.rows[index], Step):
                return row.n
        return 0

    def sync(self) -> None:
        """After the run has changed. A late message may have pushed the selected row down."""
        self.virtual_size = Size(0, len(self))
        if self.following:
            self._place(self._newest)
        else:
            nearby = range(self.index, min(self.index + 500, len(self)))
            found = next((i for i in nearby if self.item(i) is self.selected), self.index)
            self._place(found, reveal=found != self.index)

    def _place(self, index: int, *, reveal: bool = True) -> None:
        self.index = clamp(index, 0, max(len(self) - 1, 0))
        self.selected = self.item(self.index) if len(self) else None
        if reveal and (height := self.size.height):
            margin = min(2, (height - 1) // 2)
            top = clamp(self.scroll_offset.y, self.index + margin - height + 1, self.index - margin)
            self.scroll_target_y = self.scroll_y = clamp(top, 0, max(len(self) - height, 0))
        top = self.scroll_offset.y
        in_view = range(top, top + self.size.height)
        self._drawn = {i: look for i, look in self._drawn.items() if i in in_view}
        for i in in_view:
            if self._drawn.get(i) != self._look(i):
                self.refresh_line(i)

    def _look(self, index: int) -> object:
        if index >= len(self):
            return None
        place = index == self.index, self._replay and index > self.index
        return place, self.palette.name, row_look(self._run, self.item(index))

    def select(self, index: int) -> None:
        self._place(index)
        self.following = not self._replay and self.index == self._newest
        self.post_message(self.Moved())

    def select_step(self, n: int) -> None:
        self.select(self._run.rows.index(self._run.steps[n - 1]) if n else 0)

    def hop(self, direction: int) -> None:
        """To the next or the previous step, past the rows between."""
        ahead = range(self.index + direction, len(self) if direction > 0 else -1, direction)
        steps = (i for i in ahead if isinstance(self.item(i), Step | Call))
        self.select(next(steps, ahead[-1] if ahead else self.index))

    def action_move(self, rows: int) -> None:
        self.select(self.index + rows)

    def action_page(self, pages: int) -> None:
        self.select(self.index + pages * max(self.size.height - 1, 1))

    def action_first(self) -> None:
        self.select(0)

    def action_last(self) -> None:
        self.select(self._newest)

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) and self.scroll_offset.y + at.y < len(self):
            self.select(self.scroll_offset.y + at.y)

    def on_resize(self) -> None:
        self._place(self.index)

    def render_line(self, y: int) -> Strip:
        index, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        base, palette = self.rich_style, self.palette
        self._drawn[index] = self._look(index)
        if index >= len(self):
            return Strip.blank(width, base)
        chosen = index == self.index
        text = Text().append("▸" if chosen else " ", palette.ink("accent", bold=True))
        text += row_text(self._run, self.item(index), width - 1, palette)
        if self._replay and index > self.index:  # Still to come.
            text.stylize(palette.ink("muted") + Style(bold=False))
        if chosen:
            base += palette.paper("selection")
        text.end = ""
        return (
            Strip(text.render(self.app.console)).apply_style(base).adjust_cell_length(width, base)
        )
