"""The dialog that filters the step list."""

from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList

from stepwatch.model.calls import Action
from stepwatch.model.words import ACTION_VERBS
from stepwatch.ui.dialogs.controls import KEY_STYLE, MUTED_STYLE, Menu
from stepwatch.ui.dialogs.frame import Dialog, DialogFrame

_ACTIONS = tuple(Action)
_KEYS = tuple("rwscapnft")
"""The letter that ticks each of them."""


class FilterDialog(Dialog[frozenset[Action]]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "filter", priority=True)]

    def __init__(self, ticked: frozenset[Action]) -> None:
        super().__init__()
        self._ticked = ticked
        self._was_touched = False
        self._menu = Menu(*map(self._row, range(len(_ACTIONS))))

    def _row(self, index: int) -> Content:
        action = _ACTIONS[index]
        verb = f" ({ACTION_VERBS[action]})" if ACTION_VERBS[action] != action else ""
        box = "[x]" if action in self._ticked else "[ ]"
        return Content.assemble((_KEYS[index], KEY_STYLE), f"  {box} {action}", (verb, MUTED_STYLE))

    def compose(self) -> ComposeResult:
        buttons = "letters tick too · space tick · enter filter · esc cancel"
        yield DialogFrame("Show only these actions", buttons, self._menu)

    def on_key(self, event: events.Key) -> None:
        if event.key == "space":
            event.stop()
            self._tick(self._menu.highlighted or 0)
        elif event.key in _KEYS:
            event.stop()
            self._tick(_KEYS.index(event.key))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._tick(event.option_index)

    def _tick(self, index: int) -> None:
        self._ticked ^= {_ACTIONS[index]}
        self._was_touched = True
        self._menu.replace_option_prompt_at_index(index, self._row(index))
        self._menu.highlighted = index

    def action_filter(self) -> None:
        """Answers with what is ticked. If nothing ever was, that is the row under the cursor."""
        if self._ticked or self._was_touched:
            self.answer(self._ticked)
        else:
            self.answer(frozenset({_ACTIONS[self._menu.highlighted or 0]}))
