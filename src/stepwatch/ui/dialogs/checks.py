"""The dialog in which the checks are edited, and allowed to run."""

import re
from collections.abc import Iterable
from typing import ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widget import Widget
from textual.widgets import OptionList, TextArea

from stepwatch.model.contract import CONTRACT_FILE, Check, CheckOrigin, Contract, When, free_name
from stepwatch.model.text import inert, listed
from stepwatch.ui.dialogs.controls import KeyButton, Menu, PlainLabel
from stepwatch.ui.dialogs.frame import Dialog, DialogFrame

_LINE_BREAK = " ⏎ "
_NAME_AND_COMMAND = re.compile(r"([\w ()./,-]{1,60}):\s+(.+)")


class ChecksDialog(Dialog[Contract]):
    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("a", "add_offered")]

    def __init__(self, contract: Contract, verify_key: str) -> None:
        super().__init__()
        self._contract = contract
        self._times = {
            When.BACKGROUND: "In the background, whenever the files change",
            When.TURN_END: "At the end of each turn",
            When.ON_REQUEST: f"Only when I press {verify_key}",
        }

    def compose(self) -> ComposeResult:
        contract = self._contract
        lead = "These run" if contract.checks else "None was found. Yours run"
        text = "\n".join(_as_line(check) for check in contract.checks if not check.hidden)
        content: list[Widget] = [
            PlainLabel(f"{lead} on a clean copy. One a line, as name: command"),
            TextArea(text, highlight_cursor_line=False, placeholder="tests: make test"),
        ]
        if contract.left_out:
            names = listed([check.name for check in contract.left_out], 6)
            content.append(PlainLabel(f"The project also declares {names}.", classes="offer"))
        others = _other_commands(contract)
        if others:
            content.append(PlainLabel(others, classes="question"))
        menu = Menu(*map(Content, self._times.values()))
        menu.highlighted = list(self._times).index(contract.when or When.BACKGROUND)
        content += [PlainLabel("When may they run? Ports and databases are not isolated."), menu]
        buttons = "tab edit the checks · enter choose · esc not now"
        if contract.left_out:
            buttons = "a add them · tab edit · enter choose · esc not now"
        yield DialogFrame("Checks", buttons, *content)

    def action_add_offered(self) -> None:
        """Writes the declared checks into the editor, where any of them can be taken out again."""
        editor = self.query_one(TextArea)
        lines = [
            _as_line(check) for check in self._contract.left_out if check.run not in editor.text
        ]
        editor.text = "\n".join(filter(None, (editor.text.rstrip(), *lines)))
        self.query(".offer").remove()

    def on_mount(self) -> None:
        editor = self.query_one(TextArea)
        editor.cursor_blink = False
        editor.move_cursor(editor.document.end)
        if not self._contract.checks:
            editor.focus()

    def on_key_button_pressed(self, event: KeyButton.Pressed) -> None:
        if event.key in ("enter", "a"):  # In the editor it would be typed.
            self.set_focus(self.query_one(Menu))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        contract = self._contract
        checks = parse_checks(self.query_one(TextArea).text, contract.checks)
        deferred = _with_edited_commands(contract.deferred, contract.checks, checks)
        when = list(self._times)[event.option_index]
        self.answer(replace(contract, checks=checks, deferred=deferred, when=when))


def _other_commands(contract: Contract) -> str:
    """Lists all else that would run, since this is where a stranger's commands are first seen."""
    lines = [f"Set-up: {check.setup}" for check in contract.checks if check.setup]
    lines += [f"Through: {check.wrap}" for check in contract.checks if check.wrap]
    for stage in contract.stages[contract.stage + 1 :]:
        lines += [f"Later: {command}" for check in stage.checks for command in check.commands]
    lines += [f"Before calls: {gate.script}" for gate in contract.gates if gate.script]
    if any(check.origin == CheckOrigin.FILE for check in contract.checks):
        lines.append(f"They come from {CONTRACT_FILE}.")
    return "\n".join(dict.fromkeys(lines))


def _as_line(check: Check) -> str:
    return inert(f"{check.name}: {check.run}".strip().replace("\n", _LINE_BREAK))


def parse_checks(text: str, before: tuple[Check, ...]) -> tuple[Check, ...]:
    """Reads the edited lines. The hidden checks, which have none, are kept."""
    checks: tuple[Check, ...] = ()
    for line in filter(None, map(str.strip, text.split("\n"))):
        check = _parse_check(line, before)
        checks += (replace(check, name=free_name(check.name, checks)),)
    hidden = [check for check in before if check.hidden]
    return checks + _with_edited_commands(hidden, before, checks)


def _parse_check(line: str, before: tuple[Check, ...]) -> Check:
    """Reads one line. A check that keeps its name keeps its timeout and the rest."""
    for check in before:
        if _as_line(check) == line:
            return check
    named = _NAME_AND_COMMAND.fullmatch(line)
    name, command = named.groups() if named else ("check", line)
    namesake = next((check for check in before if check.name == name), Check(name, command))
    return replace(
        namesake, run=command.replace(_LINE_BREAK, "\n"), origin=CheckOrigin.GIVEN, hidden=""
    )


def _with_edited_commands(
    hidden: Iterable[Check], before: tuple[Check, ...], after: tuple[Check, ...]
) -> tuple[Check, ...]:
    """Gives hidden checks the new command of the visible one whose command they shared."""
    commands = {check.name: check.run for check in after}
    edited = {
        old.run: commands[old.name] for old in before if not old.hidden and old.name in commands
    }
    return tuple(
        replace(check, name=free_name(check.name, after), run=edited.get(check.run, check.run))
        for check in hidden
    )
