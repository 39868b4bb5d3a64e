"""The steps' pane: a frame around the large counter and the list."""

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.containers import Vertical
from textual.renderables.digits import Digits
from textual.strip import Strip
from textual.widget import Widget

from stepwatch.ui.connection import RunConnection
from stepwatch.ui.keys.clicks import post_clicked_action
from stepwatch.ui.panes.gauge import entropy_gauge
from stepwatch.ui.panes.step_list import StepList
from stepwatch.ui.selection import Selection
from stepwatch.ui.themes.theme import Theme

_MIN_HEIGHT_FOR_COUNTER = 18
_FRAME_COLUMNS = 6


class StepCounter(Widget):
    """A step's number in large digits, with up to three rows of text beside it."""

    def __init__(self) -> None:
        super().__init__()
        self._number = 0
        self._beside: tuple[Text, ...] = ()

    def show(self, number: int, *beside: Text) -> None:
        if number != self._number or beside != self._beside:
            self._number = number
            self._beside = beside
            self.refresh()

    def render_line(self, y: int) -> Strip:
        console = self.app.console
        style = self.rich_style
        number = str(self._number)
        options = console.options.update_width(len(number) * 3)
        rows = console.render_lines(Digits(number, style), options, pad=False)
        segments = [Segment(" ")]
        if y < len(rows):
            segments += rows[y]
        segments.append(Segment("  "))
        if y < len(self._beside):
            segments += Segment.apply_style(self._beside[y].render(console), Style(bold=False))
        return Strip(segments).apply_style(style).adjust_cell_length(self.size.width, style)

    def on_click(self, event: events.Click) -> None:
        post_clicked_action(self, event)


class StepsPane(Vertical):
    def __init__(self, connection: RunConnection, selection: Selection, steps: StepList) -> None:
        self.counter = StepCounter()
        self.counter.display = False
        super().__init__(self.counter, steps, id="steps")
        self._connection = connection
        self._selection = selection
        self._list = steps
        self._frame_texts = Text(), Text()

    def draw(self, theme: Theme) -> None:
        self._list.draw()
        run = self._connection.run
        selection = self._selection
        title = selection.filter.title
        if self._connection.is_live:
            title += " · following" if selection.following else " · staying put"
        n = len(run.steps) if selection.following else selection.step_number
        texts = Text(title), entropy_gauge(run, n, self.outer_size.width - _FRAME_COLUMNS, theme)
        if texts != self._frame_texts:  # Textual would repaint the whole pane even for the same.
            self._frame_texts = texts
            self.border_title, self.border_subtitle = texts

    def on_resize(self) -> None:
        self.counter.display = self.outer_size.height >= _MIN_HEIGHT_FOR_COUNTER

    def on_click(self, event: events.Click) -> None:
        if event.widget in (self, self.counter):
            self.screen.set_focus(self._list, scroll_visible=False)
