"""The dialogs that ask for a line of text, or for one of several things."""

from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, OptionList

from stepwatch.model.text import inert
from stepwatch.ui.dialogs.controls import KEY_STYLE, LineInput, Menu, PlainLabel
from stepwatch.ui.dialogs.frame import Dialog, DialogFrame


class AskDialog(Dialog[str]):
    """Asks for a line of text. `verb` says what Enter does."""

    def __init__(self, title: str, question: str, verb: str) -> None:
        super().__init__()
        self._heading = title
        self._question = question
        self._verb = verb

    def compose(self) -> ComposeResult:
        buttons = f"enter {self._verb} · esc cancel"
        yield DialogFrame(self._heading, buttons, PlainLabel(self._question), LineInput())

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.answer(event.value)


class ChooseDialog(Dialog[str]):
    """Offers a few choices, each under a letter. It answers with that letter."""

    def __init__(self, title: str, choices: dict[str, str], question: str = "") -> None:
        super().__init__()
        self._heading = title
        self._choices = choices
        self._question = question

    def compose(self) -> ComposeResult:
        content: list[Widget] = []
        if self._question:
            content.append(PlainLabel(self._question, classes="question"))
        rows = [
            Content.assemble((key, KEY_STYLE), f"  {text}") for key, text in self._choices.items()
        ]
        yield DialogFrame(self._heading, "enter choose · esc cancel", *content, Menu(*rows))

    def on_key(self, event: events.Key) -> None:
        if event.key in self._choices:
            event.stop()
            self.answer(event.key)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.answer(list(self._choices)[event.option_index])


class PickDialog(Dialog[int]):
    """Offers a list of any length. It answers with an index."""

    def __init__(self, title: str, options: Sequence[str]) -> None:
        super().__init__()
        self._heading = title
        self._options = options

    def compose(self) -> ComposeResult:
        menu = Menu(*(Content(inert(words)) for words in self._options), classes="long")
        yield DialogFrame(self._heading, "enter open · esc close", menu, classes="broad")

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.answer(event.option_index)
