"""The dialog that tags a step."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input, OptionList

from stepwatch.model.text import one_line
from stepwatch.rules.failure_classes import FailureClass, Suggestion
from stepwatch.ui.dialogs.controls import LineInput, Menu, PlainLabel
from stepwatch.ui.dialogs.frame import Dialog, DialogFrame


class TagDialog(Dialog[str]):
    """An empty answer takes the tag off."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "move(-1)"), Binding("down", "move(1)")]

    def __init__(self, n: int, present_tag: str, suggestions: Sequence[Suggestion]) -> None:
        super().__init__()
        self._heading = f"Tag step {n}"
        rows_by_tag = {}
        for kind, evidence in suggestions:
            rows_by_tag[kind.words] = f"{kind.words} · suggested: {evidence}"
        for kind in FailureClass:
            rows_by_tag.setdefault(kind.words, kind.words)
        if present_tag:
            rows_by_tag[""] = f'take off "{present_tag}"'
        self._tags = list(rows_by_tag)
        self._menu = Menu(*(Content(one_line(row)) for row in rows_by_tag.values()), classes="cut")
        self._menu.can_focus = False

    def compose(self) -> ComposeResult:
        question = PlainLabel("Choose a class, or type your own words.", classes="question")
        own_words = LineInput(placeholder="your own words", max_length=60)
        buttons = "↑ ↓ choose · enter tag · esc cancel"
        yield DialogFrame(self._heading, buttons, question, self._menu, own_words)

    @property
    def _index(self) -> int:
        return self._menu.highlighted or 0

    def action_move(self, rows: int) -> None:
        self._menu.highlighted = (self._index + rows) % len(self._tags)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.answer(event.value.strip() or self._tags[self._index])

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.answer(self._tags[event.option_index])
