"""A searchable list of runs and sessions. Its rows fill in as they are read."""

import asyncio
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from stepwatch.errors import StepwatchError
from stepwatch.model.text import counted, one_line
from stepwatch.model.words import VERDICT_SIGNS
from stepwatch.runs.catalogue import Entry, Summary
from stepwatch.ui.bars.bar import Bar
from stepwatch.ui.bars.top_bar import STATES
from stepwatch.ui.dialogs.controls import Button, Buttons, Menu, OneLine, Words
from stepwatch.ui.sentences import sentences
from stepwatch.ui.terminal_app import BaseApp
from stepwatch.ui.themes.theme import Palette, verdict_colour

_REDRAW_SECONDS = 0.15
_AGES = (("y", 31_536_000), ("d", 86_400), ("h", 3600), ("m", 60))
_BUTTONS = "↑ ↓ choose · enter open · ctrl+s stats · ctrl+t theme · esc quit"
_NO_MATCH = "Esc clears the search. `stepwatch replay FILE` opens any session."
_ROOMY = 120


def age(at: float) -> str:
    seconds = time.time() - at
    found = (f"{seconds // size:.0f}{unit}" for unit, size in _AGES if seconds >= size)
    return next(found, "now") if at else ""


class Listing(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", priority=True),
        Binding("ctrl+c,ctrl+q", "app.quit", priority=True),
        Binding("ctrl+t", "app.theme", priority=True),
        Binding("ctrl+s", "app.stats", priority=True),
        Binding("up", "move('cursor_up')", priority=True),
        Binding("down", "move('cursor_down')", priority=True),
        Binding("pageup", "move('page_up')", priority=True),
        Binding("pagedown", "move('page_down')", priority=True),
        Binding("enter", "open", priority=True),
    ]

    def __init__(self, title: str, entries: Sequence[Entry], palette: Palette) -> None:
        super().__init__(id="picker")
        self._heading, self._entries, self._shown = title, entries, list[Entry]()
        self.palette = palette
        self._summaries: dict[Entry, Summary | StepwatchError] = {}
        self._top, self._columns = Bar(id="top"), Bar(id="columns")
        self._search = OneLine(placeholder="type to search")
        self._list, self._empty = Menu(classes="cut"), Words(classes="empty")
        self._list.can_focus = False
        self._about, self._notice = Words(classes="about"), False

    def compose(self) -> ComposeResult:
        yield from (self._top, self._search, self._columns, self._list, self._empty, self._about)
        yield Buttons(_BUTTONS)

    def on_mount(self) -> None:
        self.set_focus(self._search)
        self.draw()
        self.run_worker(self._read())

    async def _read(self) -> None:
        drawn = 0.0
        for entry in self._entries:
            try:
                self._summaries[entry] = await asyncio.to_thread(entry.summary)
            except StepwatchError as error:
                self._summaries[entry] = error
            except OSError as error:
                self._summaries[entry] = StepwatchError(str(error), "check its permissions")
            if time.monotonic() - drawn > _REDRAW_SECONDS or entry is self._entries[-1]:
                self.draw()
                drawn = time.monotonic()

    def on_resize(self) -> None:
        self.draw()

    def on_input_changed(self) -> None:
        self._list.highlighted, self._notice = None, False
        self.draw()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.app.simulate_key(event.key)

    def on_option_list_option_highlighted(self) -> None:
        self._describe()

    def on_option_list_option_selected(self) -> None:
        self.action_open()

    async def action_move(self, action: str) -> None:
        self._notice = False
        await self._list.run_action(action)

    def action_back(self) -> None:
        if self._search.value:
            self._search.clear()
        else:
            self.app.exit()

    def action_open(self) -> None:
        entry = self._chosen
        if entry and not entry.live and isinstance(self._summaries.get(entry), StepwatchError):
            self.app.bell()
        elif entry:
            self.app.exit(entry)

    @property
    def _chosen(self) -> Entry | None:
        index = self._list.highlighted
        return None if index is None else self._shown[index]

    def notice(self, words: str, *, is_problem: bool) -> None:
        """In place of the words on the chosen row, until the user moves on."""
        self._notice = True
        self._about.say(one_line(words, 400), is_problem=is_problem)

    def _describe(self) -> None:
        if self._notice:
            return
        entry = self._chosen
        found = self._summaries.get(entry) if entry else None
        if isinstance(found, StepwatchError):
            self._about.say(one_line(sentences(found), 400), is_problem=True)
        elif entry:
            does = "Enter attaches to this live run." if entry.live else "Enter replays it."
            self._about.say(f"{does}\n{_path_words(entry.path, self.app.size.width - 4)}")
        else:
            self._about.say("")

    def draw(self) -> None:
        chosen, ink = self._chosen, self.palette.ink
        # A session that a recorded run has covered would be there twice.
        read = (summary for summary in self._summaries.values() if isinstance(summary, Summary))
        covered = {session for summary in read for session in summary.sessions}
        entries = [entry for entry in self._entries if os.fspath(entry.path) not in covered]
        words = self._search.value.casefold().split()
        self._shown = [e for e in entries if all(word in self._words(e) for word in words)]
        self._list.set_options(map(self._row, self._shown))
        if self._shown:
            self._list.highlighted = self._shown.index(chosen) if chosen in self._shown else 0
        unread = len(self._entries) - len(self._summaries)
        count = f"{len(self._shown)} of {len(entries)}" + f", reading {unread}" * bool(unread)
        heading = Text(" ").append(one_line(self._heading), ink("text", bold=True))
        self._top.show(heading, Text(f"{count} "))
        titles = self._cells("AGE", "STATE", "AGENT", "PROJECT", "STEPS", "TASK")
        self._columns.show(Text("  ").append("".join(titles), ink("muted", bold=True)))
        self._list.display, self._empty.display = bool(self._shown), not self._shown
        searched = f'matches "{one_line(self._search.value, 40)}"'
        self._empty.say(
            f"Nothing {searched} so far. Still reading {counted(unread, 'recording')}…"
            if unread
            else f"Nothing {searched}.\n{_NO_MATCH}"
        )
        self._describe()

    def _state(self, entry: Entry, found: Summary) -> tuple[str, str]:
        if entry.live:
            return STATES[entry.state]
        if found.verdict:
            return f"{VERDICT_SIGNS[found.verdict]} {found.verdict}", verdict_colour(found.verdict)
        return "", "muted"

    def _words(self, entry: Entry) -> str:
        """What a search looks in: all of each column, also where the screen cuts it."""
        if not isinstance(found := self._summaries.get(entry), Summary):
            return entry.path.name.casefold()
        state = self._state(entry, found)[0]
        return f"{state} {found.agent} {found.folder} {found.prompt}".casefold()

    def _row(self, entry: Entry) -> Text:
        found, row = self._summaries.get(entry), Text()
        if isinstance(found, Summary):
            state, colour = self._state(entry, found)
            at, steps = age(found.at or entry.at), f"{found.steps:,}"
            cells = self._cells(at, state, found.agent, found.folder, steps, found.prompt)
            colours = ["muted", colour, "text", "accent", "muted", "text"]
        else:
            state = "! damaged" if found else "…"
            cells = self._cells(age(entry.at), state, "", "", "", entry.path.name)
            colours = ["muted", "bad" if found else "muted", *["muted"] * 4]
        for cell, colour in zip(cells, colours, strict=True):
            row.append(cell, self.palette.ink(colour))
        return row

    def _cells(
        self, at: str, state: str, agent: str, folder: str, steps: str, task: str
    ) -> list[str]:
        agents, folders = (16, 26) if self.app.size.width >= _ROOMY else (10, 14)
        middle = _cell(state, 11), _cell(agent, agents), _cell(folder, folders)
        return [f"{at:>3}  ", *middle, f"{steps:>6}  ", one_line(task)]


def _path_words(path: Path, width: int) -> str:
    """Its end, which tells most."""
    words = one_line(re.sub(f"^{re.escape(str(Path.home()))}/", "~/", str(path)), 4096)
    return words if len(words) <= width else f"…{words[1 - width :]}"


def _cell(words: str, width: int) -> str:
    cell = Text(one_line(words))
    cell.truncate(width, overflow="ellipsis", pad=True)
    return f"{cell.plain} "


class Picker(BaseApp[Entry]):
    CSS_PATH: ClassVar = ["dialogs.tcss", "picker.tcss"]

    def __init__(self, title: str, entries: Sequence[Entry]) -> None:
        super().__init__()
        self._listing = Listing(title, entries, self.palette)

    def get_default_screen(self) -> Listing:
        return self._listing

    def tell(self, words: str, colour: str = "accent") -> None:
        self._listing.notice(words, is_problem=colour == "bad")

    async def action_stats(self) -> None:
        from stepwatch.ui.stats_screen import StatsScreen  # Slow to load.

        await self.push_screen(StatsScreen(self.palette, None))

    def palette_changed(self) -> None:
        self._listing.palette = self.palette
        self._listing.draw()


def pick(title: str, entries: Sequence[Entry]) -> Entry | None:
    return asyncio.run(
        Picker(title, entries).run_to_end("`stepwatch replay` opens a run without it")
    )
