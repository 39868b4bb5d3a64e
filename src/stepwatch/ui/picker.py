"""A searchable list of runs and sessions. Its rows fill in as they are read."""

import asyncio
import os
import time
from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, OptionList

from stepwatch.errors import StepwatchError
from stepwatch.model.text import counted, one_line
from stepwatch.model.words import VERDICT_SIGNS
from stepwatch.supervisor.catalog import Entry, Summary
from stepwatch.ui.bars import Bar
from stepwatch.ui.summary import STATES
from stepwatch.ui.theme import load_palettes, verdict_colour

_REDRAW_SECONDS = 0.15
_AGES = (("y", 31_536_000), ("d", 86_400), ("h", 3600), ("m", 60))


def age(at: float) -> str:
    seconds = time.time() - at
    found = (f"{seconds // size:.0f}{unit}" for unit, size in _AGES if seconds >= size)
    return next(found, "now") if at else ""


class Picker(App[Entry], inherit_bindings=False):
    CSS_PATH = "picker.tcss"
    TITLE = "stepwatch"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,ctrl+c,ctrl+q", "quit", priority=True),
        Binding("up", "move('cursor_up')", priority=True),
        Binding("down", "move('cursor_down')", priority=True),
        Binding("pageup", "move('page_up')", priority=True),
        Binding("pagedown", "move('page_down')", priority=True),
        Binding("enter", "move('select')", priority=True),
    ]

    def __init__(self, title: str, entries: Sequence[Entry]) -> None:
        super().__init__()
        self._heading, self._entries, self._shown = title, entries, list[Entry]()
        self._summaries: dict[Entry, Summary | str] = {}
        """A text says why it cannot be read."""
        self._palette = load_palettes()[0]
        self.register_theme(theme := self._palette.for_textual())
        self.theme = theme.name
        self._top, self._keys = Bar(id="top"), Bar(id="keys")
        self._search, self._list = Input(placeholder="type to search"), OptionList()
        self._list.can_focus = False

    def compose(self) -> ComposeResult:
        yield from (self._top, self._search, self._list, self._keys)

    def on_mount(self) -> None:
        self._keys.show(Text(" ↑ ↓ choose   enter open   esc quit"))
        self.run_worker(self._read())

    async def _read(self) -> None:
        drawn = 0.0
        for entry in self._entries:
            try:
                self._summaries[entry] = await asyncio.to_thread(entry.summary)
            except (StepwatchError, OSError) as error:
                self._summaries[entry] = one_line(str(error))
            if time.monotonic() - drawn > _REDRAW_SECONDS or entry is self._entries[-1]:
                self._draw(keep=True)
                drawn = time.monotonic()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw, keep=True)

    def on_input_changed(self) -> None:
        self._draw(keep=False)

    async def action_move(self, action: str) -> None:
        await self._list.run_action(action)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.exit(self._shown[event.option_index])

    def _draw(self, *, keep: bool) -> None:
        was = self._list.highlighted if keep else None
        chosen = self._shown[was] if was is not None else None
        # A session that a recorded run has covered would be there twice.
        covered = {s.session for s in self._summaries.values() if isinstance(s, Summary)}
        rows = {e: self._row(e) for e in self._entries if os.fspath(e.path) not in covered}
        words = self._search.value.casefold().split()
        self._shown = [e for e in rows if all(w in rows[e].plain.casefold() for w in words)]
        for row in rows.values():
            row.truncate(max(self.size.width - 3, 1), overflow="ellipsis")
        self._list.set_options([rows[entry] for entry in self._shown])
        if self._shown:
            self._list.highlighted = self._shown.index(chosen) if chosen in self._shown else 0
        unread = len(self._entries) - len(self._summaries)
        count = f"{len(self._shown)} of {len(rows)}" if self._shown else "nothing matches"
        heading = Text(f" {one_line(self._heading)}", self._palette.ink("text", bold=True))
        self._top.show(heading, Text(f"{count}{f', reading {unread}' if unread else ''} "))

    def _row(self, entry: Entry) -> Text:
        found, ink = self._summaries.get(entry), self._palette.ink
        if not isinstance(found, Summary):
            return Text(f"{age(entry.at):>4}  {found or one_line(entry.path.name)}", ink("muted"))
        words, colour = "", "muted"
        if entry.live:
            words, colour = STATES[entry.state]
        elif found.verdict:
            words = f"{VERDICT_SIGNS[found.verdict]} {found.verdict}"
            colour = verdict_colour(found.verdict)
        row = Text().append(f"{age(found.at or entry.at):>4}  ", ink("muted"))
        row.append(f"{words:11}", ink(colour, bold=True))
        for text, width in ((found.agent, 10), (found.folder, 14)):
            cell = Text(one_line(text), ink("accent" if width == 14 else "text"))
            cell.truncate(width, overflow="ellipsis", pad=True)
            row += cell + Text(" ")
        return row.append(f"{counted(found.steps, 'step'):>10}  ", ink("muted")).append(
            found.prompt
        )


def pick(title: str, entries: Sequence[Entry]) -> Entry | None:
    return Picker(title, entries).run()
