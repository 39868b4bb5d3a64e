"""The dialogs that show something to read."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from stepwatch.model.verdicts import Failure
from stepwatch.ui.dialogs.frame import Dialog, DialogFrame
from stepwatch.ui.text.lines import ScreenLine, program_output
from stepwatch.ui.text.lines_view import LinesView


class ConfirmDialog(Dialog[bool]):
    """Something to read, which Enter accepts."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,y", "accept"),
        Binding("n,q", "cancel"),
    ]

    def __init__(self, title: str, buttons: str, lines: Sequence[ScreenLine]) -> None:
        super().__init__()
        self._heading = title
        self._buttons = buttons
        self._lines = lines
        self.view = LinesView()

    def compose(self) -> ComposeResult:
        yield DialogFrame(self._heading, self._buttons, self.view, classes="wide")

    def on_mount(self) -> None:
        self.view.show(self._lines)

    def action_accept(self) -> None:
        self.answer(True)


class RewindDialog(ConfirmDialog):
    """The preview of a rollback that rewinds the conversation. It answers False for files only."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("f", "files_only")]

    def action_files_only(self) -> None:
        self.answer(False)


class OutputDialog(ConfirmDialog):
    """What a test or a check printed. It answers True if the user wants a copy."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "cancel")]

    def __init__(self, failure: Failure) -> None:
        lines = program_output(failure.output or "It printed nothing.")
        super().__init__(failure.id, "↑ ↓ scroll · y copy · esc close", lines)
