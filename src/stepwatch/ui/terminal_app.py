"""What the cockpit's app and the picker share: the keys, the theme, and care for the terminal."""

import os
import sys
from collections.abc import Sequence
from typing import TypeVar

from textual import events
from textual.app import App
from textual.filter import LineFilter, NoColor

from stepwatch.errors import StepwatchError
from stepwatch.ui.driver import TerminalDriver
from stepwatch.ui.keys.keymap import Keymap
from stepwatch.ui.themes.choice import ThemeChoice

T = TypeVar("T")


class TerminalApp(App[T], inherit_bindings=False):
    TITLE = "stepwatch"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self, keymap: Keymap) -> None:
        for name in ("COLUMNS", "LINES"):  # If exported, they would outrank the terminal's size.
            os.environ.pop(name, None)
        if not os.environ.get("NO_COLOR"):  # Textual would take an empty one for a yes.
            os.environ.pop("NO_COLOR", None)
        super().__init__(driver_class=TerminalDriver)
        self.animation_level = "none"
        self.keymap = keymap
        self.themes = ThemeChoice(self)

    @property
    def terminal(self) -> TerminalDriver | None:
        """The driver; None before the start, and for an app that is run with no terminal."""
        if isinstance(self._driver, TerminalDriver):
            return self._driver
        return None

    async def run_to_end(self, hint_after_crash: str) -> T | None:
        """Runs the app, and raises if a signal or a crash ended it."""
        sys.setswitchinterval(0.001)  # Each write of a paint may wait this long for a busy thread.
        try:
            answer = await self.run_async()
        finally:
            if self.terminal:
                self.terminal.restore_signal_handlers()
        if self.terminal and self.terminal.ended_by:
            raise SystemExit(128 + self.terminal.ended_by)
        if self.return_code:
            raise StepwatchError("the UI has crashed", hint_after_crash)
        return answer

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Strips all colour under `NO_COLOR`, where Textual would still paint in greys."""
        if self.no_color:
            return [NoColor()]
        return super().get_line_filters()

    async def on_event(self, event: events.Event) -> None:
        """Lets the key that suspends work in dialogs too, unless it is one that types."""
        if isinstance(event, events.Key) and self._is_suspend_key(event):
            self.suspend_job()
        else:
            await super().on_event(event)

    def _is_suspend_key(self, event: events.Key) -> bool:
        return not event.is_printable and event.key in self.keymap["suspend"].textual_names

    def suspend_job(self) -> None:
        """Goes back to the shell, as Ctrl+Z does in any program."""
        if self.terminal:
            self.terminal.suspend(whole_job=True)
