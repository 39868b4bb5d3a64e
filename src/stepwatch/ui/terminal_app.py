"""What the cockpit's app and the picker share: the theme, and care for the terminal."""

import os
import sys
from collections.abc import Sequence
from typing import TypeVar

from textual import events
from textual.app import App
from textual.filter import LineFilter, NoColor

from stepwatch.errors import StepwatchError
from stepwatch.ui.driver import Driver
from stepwatch.ui.keys.keymap import KEYS, put_in_force
from stepwatch.ui.sentences import sentences
from stepwatch.ui.themes.files import SHIPPED, Themes, keep_choice
from stepwatch.ui.themes.theme import Palette

T = TypeVar("T")


class BaseApp(App[T], inherit_bindings=False):
    TITLE = "stepwatch"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self) -> None:
        for name in ("COLUMNS", "LINES"):  # If exported, they would outrank the terminal's size.
            os.environ.pop(name, None)
        if not os.environ.get("NO_COLOR"):  # Textual would take an empty one for a yes.
            os.environ.pop("NO_COLOR", None)
        super().__init__(driver_class=Driver)
        self.animation_level = "none"
        put_in_force()
        self.themes = Themes.read()
        self.palette = self.themes.palettes.get(
            self.themes.chosen(), self.themes.palettes[SHIPPED[0]]
        )
        self._dress()

    @property
    def terminal(self) -> Driver | None:
        """None before the start, and for an app that is run with no terminal."""
        return self._driver if isinstance(self._driver, Driver) else None

    async def run_to_end(self, after_crash: str) -> T | None:
        sys.setswitchinterval(0.001)  # Each write of a paint may wait this long for a busy thread.
        try:
            answer = await self.run_async()
        finally:
            if self.terminal:
                self.terminal.give_back_signals()
        if self.terminal and self.terminal.ended_by:
            raise SystemExit(128 + self.terminal.ended_by)
        if self.return_code:
            raise StepwatchError("the UI has crashed", after_crash)
        return answer

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Under `NO_COLOR`, Textual would still paint in greys."""
        return [NoColor()] if self.no_color else super().get_line_filters()

    async def on_event(self, event: events.Event) -> None:
        """The key that suspends works in dialogs too, unless it is one that types."""
        is_command = isinstance(event, events.Key) and not event.is_printable
        if isinstance(event, events.Key) and is_command and event.key in KEYS["suspend"].names:
            self.action_suspend()
        else:
            await super().on_event(event)

    def tell(self, words: str, colour: str = "accent") -> None:
        """A passing notice."""
        raise NotImplementedError

    def palette_changed(self) -> None:
        raise NotImplementedError

    def tell_error(self, error: StepwatchError) -> None:
        self.tell(sentences(error), "bad")

    def on_ready(self) -> None:
        if self.themes.broken:
            self.tell_error(next(iter(self.themes.broken.values())))

    def use(self, palette: Palette) -> None:
        if palette != self.palette:
            self.palette = palette
            self._dress()
            self.mutate_reactive(App.theme)  # Its name is the same, so Textual sees no change.
            self.palette_changed()

    def _dress(self) -> None:
        self.register_theme(theme := self.palette.for_textual())
        self.theme = theme.name

    def choose_theme(self, name: str) -> None:
        if name in self.themes.broken:
            self.tell_error(self.themes.broken[name])
            return
        self.use(self.themes.palettes[name])
        try:
            keep_choice(name)
            self.tell(f"Theme: {name}" + ". NO_COLOR is set, so it does not show" * self.no_color)
        except OSError as error:
            self.tell(f"Theme: {name}. The choice cannot be kept: {error.strerror}", "bad")
        except StepwatchError as error:
            self.tell_error(error)

    def action_theme(self) -> None:
        known = {*map(sentences, self.themes.broken.values())}
        self.themes = Themes.read()  # So that one can be tried while it is written.
        names = [name for name in self.themes.palettes if name not in self.themes.broken]
        after = names[names.index(self.palette.name) + 1 :] if self.palette.name in names else []
        self.choose_theme((*after, *names, SHIPPED[0])[0])
        for error in self.themes.broken.values():
            if sentences(error) not in known:
                self.tell_error(error)

    def action_suspend(self) -> None:
        if self.terminal:
            self.terminal.suspend(whole_job=True)
