"""Where a search is typed. It takes the key bar's place, and the panes stay in view."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input

from stepwatch.ui.dialogs.controls import ButtonRow, LineInput, PlainLabel
from stepwatch.ui.dialogs.frame import Dialog


class SearchLine(Dialog[str]):
    """`typed` hears the words as they grow."""

    def __init__(self, words: str, typed: Callable[[str], None]) -> None:
        super().__init__(classes="search")
        self._words = words
        self._typed = typed

    def compose(self) -> ComposeResult:
        with Horizontal(id="search"):
            yield PlainLabel(" Search: ", classes="prompt")
            yield LineInput(self._words, "steps, outputs and diffs", max_length=200)
            yield ButtonRow("enter find · esc cancel")

    def on_line_input_paused(self) -> None:
        if self.is_active:
            self._typed(self.query_one(LineInput).value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.answer(event.value)
