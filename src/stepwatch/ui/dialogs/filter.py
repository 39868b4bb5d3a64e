"""The dialog that filters the step list."""

from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList

from stepwatch.model.calls import Action
from stepwatch.model.words import VERBS
from stepwatch.ui.dialogs.controls import KEY, MUTED, Menu
from stepwatch.ui.dialogs.frame import Dialog

_ACTIONS = dict(zip("rwscapnft", Action, strict=True))


class PickActions(Dialog[frozenset[Action]]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "filter", priority=True)]

    def __init__(self, ticked: frozenset[Action]) -> None:
        super().__init__()
        self._ticked, self._was_touched = ticked, False
        self._options = Menu(*map(self._row, _ACTIONS))

    def _row(self, key: str) -> Content:
        action = _ACTIONS[key]
        verb = f" ({VERBS[action]})" if VERBS[action] != action else ""
        box = "[x]" if action in self._ticked else "[ ]"
        return Content.assemble((key, KEY), f"  {box} {action}", (verb, MUTED))

    def compose(self) -> ComposeResult:
        keys = "letters tick too · space tick · enter filter · esc cancel"
        yield self._frame("Show only these actions", keys, self._options)

    def on_key(self, event: events.Key) -> None:
        keys = list(_ACTIONS)
        key = keys[self._options.highlighted or 0] if event.key == "space" else event.key
        if key in _ACTIONS:
            event.stop()
            self._tick(keys.index(key))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._tick(event.option_index)

    def _tick(self, index: int) -> None:
        key = list(_ACTIONS)[index]
        self._ticked, self._was_touched = self._ticked ^ {_ACTIONS[key]}, True
        self._options.replace_option_prompt_at_index(index, self._row(key))
        self._options.highlighted = index

    def action_filter(self) -> None:
        """With nothing ticked, it is the row under the cursor."""
        alone = frozenset({list(Action)[self._options.highlighted or 0]})
        self.answer(self._ticked if self._ticked or self._was_touched else alone)
