"""The dialog that tags a step."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input, OptionList

from stepwatch.model.text import one_line
from stepwatch.rules.failure_classes import FailureClass, Suggestion
from stepwatch.ui.dialogs.controls import Menu, OneLine, Words
from stepwatch.ui.dialogs.frame import Dialog


class PickTag(Dialog[str]):
    """An empty answer takes the tag off."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "move(-1)"), Binding("down", "move(1)")]

    def __init__(self, n: int, tag: str, suggested: Sequence[Suggestion]) -> None:
        super().__init__()
        self._title, self._tag = f"Tag step {n}", tag
        rows = {
            one.kind.words: f"{one.kind.words} · suggested: {one.evidence}" for one in suggested
        }
        rows |= {kind.words: kind.words for kind in FailureClass if kind.words not in rows}
        rows |= {"": f'take off "{tag}"'} if tag else {}
        self._tags = list(rows)
        self._options = Menu(*(Content(one_line(row)) for row in rows.values()), classes="cut")
        self._options.can_focus = False

    def compose(self) -> ComposeResult:
        question = Words("Choose a class, or type your own words.", classes="question")
        own = OneLine(placeholder="your own words", max_length=60)
        keys = "↑ ↓ choose · enter tag · esc cancel"
        yield self._frame(self._title, keys, question, self._options, own)

    def action_move(self, rows: int) -> None:
        self._options.highlighted = ((self._options.highlighted or 0) + rows) % len(self._tags)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.answer(event.value.strip() or self._tags[self._options.highlighted or 0])

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.answer(self._tags[event.option_index])
