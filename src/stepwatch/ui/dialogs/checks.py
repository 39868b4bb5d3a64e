"""The dialog in which the checks are edited, and allowed to run."""

import re
from collections.abc import Iterable
from typing import ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import OptionList, TextArea

from stepwatch.model.contract import FILE, Check, Contract, Origin, When, free_name
from stepwatch.model.text import inert
from stepwatch.ui.dialogs.controls import Button, Menu, Words
from stepwatch.ui.dialogs.frame import Dialog
from stepwatch.ui.keys.keymap import shown


class EditChecks(Dialog[Contract]):
    _WHEN: ClassVar[dict[When, str]] = {
        When.BACKGROUND: "In the background, whenever the files change",
        When.TURN_END: "At the end of each turn",
        When.ON_REQUEST: "Only when I press {key}",
    }
    AUTO_FOCUS = "OptionList"

    def __init__(self, contract: Contract) -> None:
        super().__init__()
        self._contract = contract

    def compose(self) -> ComposeResult:
        key = shown("verify")
        options = Menu(*(Content(words.format(key=key)) for words in self._WHEN.values()))
        options.highlighted = list(self._WHEN).index(self._contract.when or When.BACKGROUND)
        lead = "These run" if self._contract.checks else "None was found. Yours run"
        yield self._frame(
            "Checks",
            "tab edit the checks · enter choose · esc not now",
            Words(f"{lead} on a clean copy. One a line, as name: command"),
            TextArea(self._text(), highlight_cursor_line=False, placeholder="tests: make test"),
            *(Words(words, classes="question") for words in self._also()),
            Words("When may they run? Ports and databases are not isolated."),
            options,
        )

    def _text(self) -> str:
        return "\n".join(_line(check) for check in self._contract.checks if not check.hidden)

    def _also(self) -> list[str]:
        """All else that would run, since this is where a stranger's commands are first seen."""
        checks = self._contract.checks
        words = [f"Set-up: {check.setup}" for check in checks if check.setup]
        words += [f"Through: {check.wrap}" for check in checks if check.wrap]
        later = self._contract.stages[self._contract.stage + 1 :]
        words += [f"Later: {c}" for stage in later for one in stage.checks for c in one.commands]
        words += [f"Before calls: {gate.script}" for gate in self._contract.gates if gate.script]
        words += [f"They come from {FILE}." for check in checks if check.origin == Origin.FILE]
        return ["\n".join(dict.fromkeys(words))] if words else []

    def on_mount(self) -> None:
        editor = self.query_one(TextArea)
        editor.cursor_blink = False
        editor.move_cursor(editor.document.end)
        if not self._contract.checks:
            editor.focus()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.key == "enter":  # In the editor it would be a line break.
            self.set_focus(self.query_one(Menu))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        text = self.query_one(TextArea).text
        checks, when = (
            parse_checks(text, self._contract.checks),
            list(self._WHEN)[event.option_index],
        )
        deferred = _following(self._contract.deferred, self._contract.checks, checks)
        self.answer(replace(self._contract, checks=checks, deferred=deferred, when=when))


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
    return (*checks, *_following((c for c in before if c.hidden), before, checks))


def _following(
    hidden: Iterable[Check], before: tuple[Check, ...], after: tuple[Check, ...]
) -> tuple[Check, ...]:
    """Hidden tests go with their check, when its command is edited."""
    edited = {
        old.run: new.run
        for old in before
        for new in after
        if old.name == new.name and not old.hidden
    }
    return tuple(
        replace(check, name=free_name(check.name, after), run=edited.get(check.run, check.run))
        for check in hidden
    )
