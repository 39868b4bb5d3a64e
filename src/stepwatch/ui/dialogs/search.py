"""Where a search is typed. It takes the key bar's place, and the panes stay in view."""

from collections.abc import Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input, Static

from stepwatch.ui.dialogs.controls import Buttons, OneLine
from stepwatch.ui.dialogs.frame import Dialog


class SearchLine(Dialog[str]):
    """`typed` hears the words as they grow."""

    def __init__(self, words: str, typed: Callable[[str], None]) -> None:
        super().__init__()
        self._words, self._typed = words, typed
        self.add_class("search")

    def compose(self) -> ComposeResult:
        with Horizontal(id="search"):
            yield Static(Text(" Search: "), id="search-label")
            yield OneLine(self._words, "steps, outputs and diffs", max_length=200)
            yield Buttons("enter find · esc cancel")

    def on_one_line_paused(self) -> None:
        if self.is_active:
            self._typed(self.query_one(OneLine).value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.answer(event.value)
