"""The dialogs that ask for a line of text, or for one of several things."""

from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Input, OptionList

from stepwatch.model.text import inert
from stepwatch.ui.dialogs.controls import KEY, Menu, OneLine, Words
from stepwatch.ui.dialogs.frame import Dialog


class Ask(Dialog[str]):
    def __init__(self, title: str, question: str, verb: str) -> None:
        super().__init__()
        self._title, self._question, self._verb = title, question, verb

    def compose(self) -> ComposeResult:
        buttons = f"enter {self._verb} · esc cancel"
        yield self._frame(self._title, buttons, Words(self._question), OneLine())

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.answer(event.value)


class Choose(Dialog[str]):
    def __init__(self, title: str, choices: dict[str, str], question: str = "") -> None:
        super().__init__()
        self._title, self._choices, self._question = title, choices, question

    def compose(self) -> ComposeResult:
        rows = (Content.assemble((key, KEY), f"  {text}") for key, text in self._choices.items())
        question = [Words(self._question, classes="question")] if self._question else []
        yield self._frame(self._title, "enter choose · esc cancel", *question, Menu(*rows))

    def on_key(self, event: events.Key) -> None:
        if event.key in self._choices:
            event.stop()
            self.answer(event.key)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.answer(list(self._choices)[event.option_index])


class Pick(Dialog[int]):
    def __init__(self, title: str, options: Sequence[str]) -> None:
        super().__init__()
        self._title, self._options = title, options

    def compose(self) -> ComposeResult:
        menu = Menu(*(Content(inert(words)) for words in self._options), classes="long")
        yield self._frame(self._title, "enter open · esc close", menu).add_class("broad")

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.answer(event.option_index)
