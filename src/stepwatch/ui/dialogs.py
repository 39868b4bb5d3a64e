"""The dialogs. All text that goes in is `Text`, so that none of it is read as markup."""

import re
from collections.abc import Sequence
from typing import ClassVar, TypeVar

from msgspec.structs import replace
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static, TextArea

from stepwatch.model.contract import FILE, Check, Contract, Origin, When, free_name
from stepwatch.model.text import inert
from stepwatch.ui.keys import GROUPS
from stepwatch.ui.lines import Line, LinesView
from stepwatch.ui.theme import Palette

T = TypeVar("T")


class _Dialog(ModalScreen[T | None]):
    """Escape always leaves it with no answer."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,ctrl+c", "cancel", priority=True),
        Binding("tab", "app.focus_next", priority=True),
        Binding("shift+tab", "app.focus_previous", priority=True),
    ]

    def _frame(self, title: str, keys: str, *content: Widget) -> Vertical:
        frame = Vertical(*content, classes="dialog")
        frame.border_title, frame.border_subtitle = Text(title), Text(keys)
        return frame

    def answer(self, value: T | None) -> None:
        if self.is_active:  # A second key may be queued behind the one that closed it.
            self.dismiss(value)

    def action_cancel(self) -> None:
        self.answer(None)


class Ask(_Dialog[str]):
    def __init__(self, title: str, question: str, verb: str) -> None:
        super().__init__()
        self._title, self._question, self._verb = title, question, verb

    def compose(self) -> ComposeResult:
        keys = f"enter {self._verb} · esc cancel"
        yield self._frame(self._title, keys, Static(Text(self._question)), _OneLine())

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.answer(event.value)


class _OneLine(Input):
    def _on_paste(self, event: events.Paste) -> None:
        """`Input` would keep only the first line, and silently drop the rest of a note."""
        event.text = inert(" ".join(event.text.split()))


class Choose(_Dialog[str]):
    def __init__(self, title: str, choices: dict[str, str], question: str = "") -> None:
        super().__init__()
        self._title, self._choices, self._question = title, choices, question

    def compose(self) -> ComposeResult:
        options = OptionList(*(Text(f"{key}  {words}") for key, words in self._choices.items()))
        question = [Static(Text(self._question))] if self._question else []
        yield self._frame(self._title, "a letter, or enter · esc cancel", *question, options)

    def on_key(self, event: events.Key) -> None:
        if event.key in self._choices:
            event.stop()
            self.answer(event.key)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.answer(list(self._choices)[event.option_index])


class Pick(_Dialog[int]):
    def __init__(self, title: str, options: Sequence[str]) -> None:
        super().__init__()
        self._title, self._options = title, options

    def compose(self) -> ComposeResult:
        options = OptionList(*map(Text, self._options))
        yield self._frame(self._title, "enter open · esc close", options)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.answer(event.option_index)


class Review(_Dialog[bool]):
    """Something to read, which Enter accepts."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,y", "accept"),
        Binding("n,q,question_mark", "cancel"),
    ]

    def __init__(self, title: str, keys: str, lines: Sequence[Line]) -> None:
        super().__init__()
        self._title, self._keys, self._lines = title, keys, lines

    def compose(self) -> ComposeResult:
        yield self._frame(self._title, self._keys, LinesView()).add_class("tall")

    def on_mount(self) -> None:
        self.query_one(LinesView).show(self._lines)

    def action_accept(self) -> None:
        self.answer(True)


def key_help(palette: Palette) -> Review:
    lines, bold = [], palette.ink("accent", bold=True)
    for group, keys in GROUPS.items():
        lines.append(Line(group, palette.ink("text", bold=True) + palette.paper("panel")))
        lines += [Line(key.help, gutter=f" {key.shown:7}", gutter_style=bold) for key in keys]
    return Review("Keys", "↑ ↓ scroll · esc close", lines)


class EditChecks(_Dialog[Contract]):
    _WHEN: ClassVar[dict[When, str]] = {
        When.BACKGROUND: "In the background, whenever the files change",
        When.TURN_END: "At the end of each turn",
        When.ON_REQUEST: "Only when I press v",
    }
    AUTO_FOCUS = "OptionList"

    def __init__(self, contract: Contract) -> None:
        super().__init__()
        self._contract = contract

    def compose(self) -> ComposeResult:
        options = OptionList(*map(Text, self._WHEN.values()))
        options.highlighted = list(self._WHEN).index(self._contract.when or When.BACKGROUND)
        yield self._frame(
            "Checks",
            "tab edit the checks · enter choose · esc not now",
            Static(Text("These run on a clean copy. One a line, as name: command")),
            TextArea(self._text(), soft_wrap=True, highlight_cursor_line=False),
            *(Static(Text(words)) for words in self._also()),
            Static(Text("When may they run? Ports and databases are not isolated.")),
            options,
        )

    def _text(self) -> str:
        return "\n".join(_line(check) for check in self._contract.checks if not check.hidden)

    def _also(self) -> list[str]:
        """All else that would run, since this is where a stranger's commands are first seen."""
        checks = self._contract.checks
        words = [f"Set-up: {check.setup}" for check in checks if check.setup]
        words += [f"Through: {check.wrap}" for check in checks if check.wrap]
        words += [f"They come from {FILE}." for check in checks if check.origin == Origin.FILE]
        return [inert("\n".join(dict.fromkeys(words)))] if words else []

    def on_mount(self) -> None:
        editor = self.query_one(TextArea)
        editor.move_cursor(editor.document.end)
        if not self._contract.checks:
            editor.focus()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        text = self.query_one(TextArea).text
        checks, when = (
            parse_checks(text, self._contract.checks),
            list(self._WHEN)[event.option_index],
        )
        self.answer(replace(self._contract, checks=checks, when=when))


def _line(check: Check) -> str:
    return inert(f"{check.name}: {check.run}".strip().replace("\n", " ⏎ "))


def parse_checks(text: str, before: tuple[Check, ...]) -> tuple[Check, ...]:
    """A check that keeps its name keeps its timeout and the rest. A bare command gets a name."""
    checks: tuple[Check, ...] = ()
    for line in filter(None, map(str.strip, text.split("\n"))):
        check = next((check for check in before if _line(check) == line), None)
        if check is None:
            named = re.fullmatch(r"([\w ()./,-]{1,60}):\s+(.+)", line)
            name, run = named.groups() if named else ("check", line)
            like = next((check for check in before if check.name == name), Check(name, run))
            check = replace(like, run=run.replace(" ⏎ ", "\n"), origin=Origin.GIVEN, hidden="")
        checks += (replace(check, name=free_name(check.name, checks)),)
    hidden = (replace(c, name=free_name(c.name, checks)) for c in before if c.hidden)
    return (*checks, *hidden)
