"""The theme that an app is shown in, and the switch to another."""

from typing import Any

from textual.app import App

from stepwatch.errors import StepwatchError
from stepwatch.ui.sentences import sentences
from stepwatch.ui.themes.files import SHIPPED, ThemeFiles, keep_choice
from stepwatch.ui.themes.theme import Theme


class ThemeChoice:
    """Each switch reaches the screens through the app's `theme_changed_signal`."""

    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self.files = ThemeFiles.read()
        themes = self.files.themes
        self.current = themes.get(self.files.chosen(), themes[SHIPPED[0]])
        self._register()

    @property
    def errors(self) -> list[StepwatchError]:
        """What is wrong with each theme that cannot be read."""
        return list(self.files.broken.values())

    def read_again(self) -> None:
        """Reads the files anew, so that a theme can be tried while it is being written."""
        self.files = ThemeFiles.read()

    def try_on(self, theme: Theme) -> None:
        """Shows a theme, without keeping it as the user's choice."""
        if theme != self.current:
            self.current = theme
            self._register()
            self._app.mutate_reactive(App.theme)  # Its name is the same, so Textual sees no change.

    def _register(self) -> None:
        textual_theme = self.current.for_textual()
        self._app.register_theme(textual_theme)
        self._app.theme = textual_theme.name

    def choose(self, name: str) -> str:
        """Switches to a theme and keeps the choice. Returns what to tell the user."""
        if name in self.files.broken:
            raise self.files.broken[name]
        self.try_on(self.files.themes[name])
        try:
            keep_choice(name)
        except OSError as error:
            problem = f"The choice cannot be kept: {error.strerror}"
            raise StepwatchError(f"Theme: {name}", problem) from None
        if self._app.no_color:
            return f"Theme: {name}. NO_COLOR is set, so it does not show"
        return f"Theme: {name}"

    def choose_next(self) -> str:
        """Chooses the next theme. Then it raises for any file that has broken meanwhile."""
        known_errors = {sentences(error) for error in self.errors}
        self.read_again()
        message = self.choose(self._next_name())
        for error in self.errors:
            if sentences(error) not in known_errors:
                raise error
        return message

    def _next_name(self) -> str:
        names = [name for name in self.files.themes if name not in self.files.broken]
        if self.current.name in names:
            return names[(names.index(self.current.name) + 1) % len(names)]
        return names[0] if names else SHIPPED[0]
