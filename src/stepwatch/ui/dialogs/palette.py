"""The command palette, which finds any action or theme by a few letters.

It is made of Textual's input, list and matcher. Textual's whole palette takes over half a second
to say that nothing matches, has no buttons for the mouse, and marks its row by colour alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich.cells import set_cell_size
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.fuzzy import Matcher

from stepwatch.model.text import one_line
from stepwatch.ui.dialogs.controls import KEY_STYLE, MUTED_STYLE, LineInput, Menu, PlainLabel
from stepwatch.ui.dialogs.frame import Dialog, DialogFrame
from stepwatch.ui.keys.keymap import Keymap
from stepwatch.ui.themes.choice import ThemeChoice
from stepwatch.ui.themes.files import ThemeFiles

_MAX_LABEL_WIDTH = 24


@dataclass(frozen=True)
class PaletteEntry:
    """An action, or else a theme."""

    label: str
    help: str
    key: str = ""
    action: str = ""
    theme: str = ""

    def rank(self, query: str) -> int | None:
        """How well it matches: lower is better, and None is not at all."""
        words = query.replace("_", " ").casefold().split()
        phrase = " ".join(words)
        label = self.label.casefold()
        if phrase in ("", label) or query.strip() == self.key:
            return 0
        if label.startswith(phrase):
            return 1
        if all(word in label for word in words):
            return 2
        if all(word in f"{label} {self.help.casefold()}" for word in words):
            return 3
        if len(phrase) <= len(label) and Matcher(phrase).match(label):
            return 4
        return None


def palette_entries(keymap: Keymap, files: ThemeFiles, theme_in_use: str) -> list[PaletteEntry]:
    entries = [
        PaletteEntry(binding.action.replace("_", " "), binding.help, binding.shown, binding.action)
        for binding in keymap
    ]
    for name in files.themes | files.broken:
        if name in files.broken:
            words = "✗ this theme cannot be read: enter says why"
        elif name == theme_in_use:
            words = "the theme in use"
        else:
            words = "switch to this theme"
        entries.append(PaletteEntry(f"theme {name}", words, theme=name))
    return entries


def best_first(entries: Sequence[PaletteEntry], query: str) -> list[PaletteEntry]:
    """The entries that match the query, by their rank."""
    ranks = {}
    for entry in entries:
        rank = entry.rank(query)
        if rank is not None:
            ranks[entry] = rank
    return sorted(ranks, key=ranks.__getitem__)


class PaletteDialog(Dialog[PaletteEntry]):
    """A theme is tried on while the cursor is on it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,ctrl+p", "move('cursor_up')", priority=True),
        Binding("down,ctrl+n", "move('cursor_down')", priority=True),
        Binding("pageup", "move('page_up')", priority=True),
        Binding("pagedown", "move('page_down')", priority=True),
        Binding("enter", "choose", priority=True),
    ]

    def __init__(self, keymap: Keymap, themes: ThemeChoice) -> None:
        super().__init__()
        self._themes = themes
        self._theme_before = themes.current
        self._entries = palette_entries(keymap, themes.files, themes.current.name)
        self._found = self._entries
        self._searched_for = ""
        self._input = LineInput(placeholder="type to find an action or a theme", max_length=80)
        self._menu = Menu(classes="cut under-a-field")
        self._menu.can_focus = False
        self._no_match = PlainLabel(classes="note")

    def compose(self) -> ComposeResult:
        self._draw()  # A key that was typed ahead may come before the mount.
        buttons = "↑ ↓ choose · enter run · esc close"
        content = self._input, self._menu, self._no_match
        yield DialogFrame("Commands", buttons, *content, classes="broad")

    def on_mount(self) -> None:
        self.set_focus(self._input)

    def on_line_input_paused(self) -> None:
        self._search()

    def _search(self) -> None:
        if self._input.value != self._searched_for:
            self._searched_for = self._input.value
            self._found = best_first(self._entries, self._searched_for)
            self._draw()

    def _draw(self) -> None:
        key_width = max(len(entry.key) for entry in self._entries) + 1
        longest_label = max((len(entry.label) for entry in self._found), default=0)
        label_width = min(longest_label, _MAX_LABEL_WIDTH)
        self._menu.set_options(
            Content.assemble(
                (set_cell_size(entry.key, key_width), KEY_STYLE),
                f"{entry.label:{label_width}}  ",
                (entry.help, MUTED_STYLE),
            )
            for entry in self._found
        )
        self._menu.highlighted = 0 if self._found else None
        self._menu.display = bool(self._found)
        self._no_match.display = not self._found
        words = one_line(self._searched_for, 30)
        self._no_match.show(f'Nothing matches "{words}". Try fewer letters, or another word.')

    @property
    def _chosen(self) -> PaletteEntry | None:
        if not self.is_active or self._menu.highlighted is None:
            return None
        return self._found[self._menu.highlighted]

    def _try_on_theme_of(self, entry: PaletteEntry) -> None:
        self._themes.try_on(self._themes.files.themes.get(entry.theme, self._theme_before))

    async def action_move(self, action: str) -> None:
        self._search()
        await self._menu.run_action(action)

    def on_option_list_option_highlighted(self) -> None:
        if self._chosen:
            self._try_on_theme_of(self._chosen)

    def on_option_list_option_selected(self) -> None:
        self.action_choose()

    def action_choose(self) -> None:
        self._search()
        if self._chosen:
            self._try_on_theme_of(self._chosen)
            self.answer(self._chosen)

    def action_cancel(self) -> None:
        self._themes.try_on(self._theme_before)
        super().action_cancel()
