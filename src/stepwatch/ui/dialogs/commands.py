"""Finds any action or theme by a few letters, and runs it."""

from dataclasses import dataclass
from typing import Any, ClassVar

from rich.cells import set_cell_size
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.fuzzy import Matcher

from stepwatch.model.text import one_line
from stepwatch.ui.dialogs.controls import KEY, MUTED, Menu, OneLine, Words
from stepwatch.ui.dialogs.frame import Dialog
from stepwatch.ui.keys.keymap import KEYS
from stepwatch.ui.terminal_app import BaseApp
from stepwatch.ui.themes.files import Themes


@dataclass(frozen=True)
class Command:
    label: str
    help: str
    key: str = ""
    action: str = ""
    theme: str = ""

    def rank(self, query: str) -> int | None:
        """Lower is better, and None is no match."""
        words, label = query.replace("_", " ").casefold().split(), self.label.casefold()
        whole = " ".join(words)
        tests = (
            not words or whole == label or query.strip() == self.key,
            label.startswith(whole),
            all(word in label for word in words),
            all(word in f"{label} {self.help.casefold()}" for word in words),
        )
        if any(tests):
            return tests.index(True)
        return len(tests) if len(whole) <= len(label) and Matcher(whole).match(label) else None


def commands(themes: Themes, in_use: str) -> list[Command]:
    found = [Command(a.replace("_", " "), key.help, key.shown, a) for a, key in KEYS.items()]
    for name in themes.palettes | themes.broken:
        words = "the theme in use" if name == in_use else "switch to this theme"
        words = "✗ this theme cannot be read: enter says why" if name in themes.broken else words
        found.append(Command(f"theme {name}", words, theme=name))
    return found


class CommandPalette(Dialog[str]):
    """It answers with an action. A theme is tried on while the cursor is on it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,ctrl+p", "move('cursor_up')", priority=True),
        Binding("down,ctrl+n", "move('cursor_down')", priority=True),
        Binding("pageup", "move('page_up')", priority=True),
        Binding("pagedown", "move('page_down')", priority=True),
        Binding("enter", "run", priority=True),
    ]

    def __init__(self, app: BaseApp[Any]) -> None:
        super().__init__()
        app.themes = Themes.read()
        self._host, self._worn = app, app.palette
        self._all = self._found = commands(app.themes, app.palette.name)
        self._query = ""
        self._search = OneLine(placeholder="type to find an action or a theme", max_length=80)
        self._menu, self._nothing = Menu(classes="cut under-a-field"), Words(classes="note")
        self._menu.can_focus = False

    def compose(self) -> ComposeResult:
        self._draw()  # A key that was typed ahead may come before the mount.
        buttons = "↑ ↓ choose · enter run · esc close"
        frame = self._frame("Commands", buttons, self._search, self._menu, self._nothing)
        yield frame.add_class("broad")

    def on_mount(self) -> None:
        self.set_focus(self._search)

    def on_one_line_paused(self) -> None:
        self._search_again()

    def _search_again(self) -> None:
        if self._search.value != self._query:
            self._query = self._search.value
            ranks = {one: rank for one in self._all if (rank := one.rank(self._query)) is not None}
            self._found = sorted(ranks, key=ranks.__getitem__)
            self._draw()

    def _draw(self) -> None:
        keys = max(len(one.key) for one in self._all) + 1
        labels = min(max((len(one.label) for one in self._found), default=0), 24)
        self._menu.set_options(
            Content.assemble(
                (set_cell_size(one.key, keys), KEY), f"{one.label:{labels}}  ", (one.help, MUTED)
            )
            for one in self._found
        )
        self._menu.highlighted = 0 if self._found else None
        self._menu.display, self._nothing.display = bool(self._found), not self._found
        words = one_line(self._query, 30)
        self._nothing.say(f'Nothing matches "{words}". Try fewer letters, or another word.')

    async def action_move(self, action: str) -> None:
        self._search_again()
        await self._menu.run_action(action)

    def on_option_list_option_highlighted(self) -> None:
        if self.is_active and (index := self._menu.highlighted) is not None:
            self._host.use(self._host.themes.palettes.get(self._found[index].theme, self._worn))

    def on_option_list_option_selected(self) -> None:
        self.action_run()

    def action_run(self) -> None:
        self._search_again()
        if self.is_active and (index := self._menu.highlighted) is not None:
            command = self._found[index]
            if command.theme not in self._host.themes.palettes:
                self._host.use(self._worn)
            self.answer(command.action)
            if command.theme:
                self._host.choose_theme(command.theme)

    def action_cancel(self) -> None:
        self._host.use(self._worn)
        super().action_cancel()
