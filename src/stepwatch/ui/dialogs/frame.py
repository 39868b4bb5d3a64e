"""The frame of every dialog."""

from typing import ClassVar, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.geometry import clamp
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input

from stepwatch.model.text import one_line
from stepwatch.ui.dialogs.controls import ButtonRow, KeyButton

T = TypeVar("T")
_MIN_ROOMY_HEIGHT = 30
"""Rows from which a dialog keeps a margin to the screen's edge."""


class DialogFrame(Vertical):
    """A border around the content and the buttons, which are as in "enter save · esc cancel"."""

    def __init__(self, title: str, buttons: str, *content: Widget, classes: str = "") -> None:
        body = VerticalScroll(*content, can_focus=False, classes="body")
        super().__init__(body, ButtonRow(buttons), classes=classes)
        self.border_title = Content(one_line(title))


class Dialog(ModalScreen[T | None]):
    """Escape always leaves it with no answer."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,ctrl+c", "cancel", priority=True),
        Binding("tab", "app.focus_next", priority=True),
        Binding("shift+tab", "app.focus_previous", priority=True),
    ]

    def on_mount(self) -> None:
        self.on_resize()  # Or it would be painted once at another size.

    def on_resize(self) -> None:
        """Makes what does not fit scroll, so that the buttons stay in view."""
        height = self.app.size.height
        is_roomy = height >= _MIN_ROOMY_HEIGHT
        self.set_class(is_roomy, "roomy")
        rows_around = 9 if is_roomy else 4
        room = max(height - rows_around, 1)
        for part in self.query(".body, .long, LinesView"):
            part.styles.max_height = room
        for part in self.query(".under-a-field"):
            part.styles.max_height = clamp(room - 5, 1, 24)

    def on_key_button_pressed(self, event: KeyButton.Pressed) -> None:
        self.app.simulate_key(event.key)

    def on_click(self, event: events.Click) -> None:
        """Closes it on a click beside it, unless that would lose what was typed."""
        has_text = self.query("TextArea") or any(field.value for field in self.query(Input))
        if event.widget is self and not has_text:
            self.action_cancel()

    def answer(self, value: T | None) -> None:
        if self.is_active:  # A second key may be queued behind the one that closed it.
            self.dismiss(value)

    def action_cancel(self) -> None:
        self.answer(None)
