"""The dialogs that show something to read."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from stepwatch.model.verdicts import Failure
from stepwatch.ui.dialogs.frame import Dialog
from stepwatch.ui.text.lines import Line, LinesView, program_output


class Review(Dialog[bool]):
    """Something to read, which Enter accepts."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,y", "accept"),
        Binding("n,q", "cancel"),
    ]

    def __init__(self, title: str, buttons: str, lines: Sequence[Line]) -> None:
        super().__init__()
        self._title, self._buttons, self._lines = title, buttons, lines

    def compose(self) -> ComposeResult:
        yield self._frame(self._title, self._buttons, LinesView()).add_class("wide")

    def on_mount(self) -> None:
        self.query_one(LinesView).show(self._lines)

    def action_accept(self) -> None:
        self.answer(True)


class Rewind(Review):
    """A rollback's preview. It answers False for the files alone."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("f", "files_only")]

    def action_files_only(self) -> None:
        self.answer(False)


class Output(Review):
    """What a test or a check printed. It answers True for a copy of that."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "cancel")]

    def __init__(self, failure: Failure) -> None:
        lines = program_output(failure.output or "It printed nothing.")
        super().__init__(failure.id, "↑ ↓ scroll · y copy · esc close", lines)
