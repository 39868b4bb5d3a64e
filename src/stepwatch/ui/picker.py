"""A searchable list of runs and sessions. Its rows fill in as they are read."""

import asyncio
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from stepwatch.errors import StepwatchError
from stepwatch.model.text import counted, one_line
from stepwatch.model.words import VERDICT_SIGNS
from stepwatch.runs.catalogue import CatalogueEntry, RunSummary
from stepwatch.ui.actions.registry import USUAL_KEYMAP
from stepwatch.ui.bars.bar import Bar
from stepwatch.ui.dialogs.controls import ButtonRow, KeyButton, LineInput, Menu, PlainLabel
from stepwatch.ui.sentences import sentences
from stepwatch.ui.terminal_app import TerminalApp
from stepwatch.ui.themes.choice import ThemeChoice
from stepwatch.ui.themes.theme import STATE_CHIPS, verdict_colour

_REDRAW_SECONDS = 0.15
_AGE_UNITS = ("y", 31_536_000), ("d", 86_400), ("h", 3600), ("m", 60)
_BUTTONS = "↑ ↓ choose · enter open · ctrl+s stats · ctrl+t theme · esc quit"
_NO_MATCH_HINT = "Esc clears the search. `stepwatch replay FILE` opens any session."
_MIN_ROOMY_WIDTH = 120


class _Columns(NamedTuple):
    """Something for each column: its text, or the name of its colour."""

    age: str
    state: str
    agent: str
    project: str
    steps: str
    task: str

    def padded(self, screen_width: int) -> list[str]:
        agent_width, project_width = (16, 26) if screen_width >= _MIN_ROOMY_WIDTH else (10, 14)
        return [
            f"{self.age:>3}  ",
            _cell(self.state, 11),
            _cell(self.agent, agent_width),
            _cell(self.project, project_width),
            f"{self.steps:>6}  ",
            one_line(self.task),
        ]


_TITLES = _Columns("AGE", "STATE", "AGENT", "PROJECT", "STEPS", "TASK")


class PickerScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", priority=True),
        Binding("ctrl+c,ctrl+q", "app.quit", priority=True),
        Binding("ctrl+t", "next_theme", priority=True),
        Binding("ctrl+s", "stats", priority=True),
        Binding("up", "move('cursor_up')", priority=True),
        Binding("down", "move('cursor_down')", priority=True),
        Binding("pageup", "move('page_up')", priority=True),
        Binding("pagedown", "move('page_down')", priority=True),
        Binding("enter", "open", priority=True),
    ]

    def __init__(self, title: str, entries: Sequence[CatalogueEntry], themes: ThemeChoice) -> None:
        super().__init__(id="picker")
        self._heading = title
        self._entries = entries
        self._themes = themes
        self._listed: list[CatalogueEntry] = []
        self._summaries: dict[CatalogueEntry, RunSummary] = {}
        self._errors: dict[CatalogueEntry, StepwatchError] = {}
        self._has_notice = False
        """A notice stands in place of the words on the chosen row, until the user moves on."""
        self._top_bar = Bar(id="top")
        self._titles = Bar(id="columns")
        self._input = LineInput(placeholder="type to search")
        self._menu = Menu(classes="cut")
        self._menu.can_focus = False
        self._no_match = PlainLabel(classes="empty")
        self._about = PlainLabel(classes="about")

    def compose(self) -> ComposeResult:
        yield from (self._top_bar, self._input, self._titles, self._menu, self._no_match)
        yield self._about
        yield ButtonRow(_BUTTONS)

    def on_mount(self) -> None:
        self.set_focus(self._input)
        if self._themes.errors:
            self._show_notice(sentences(self._themes.errors[0]), is_problem=True)
        self._draw()
        self.run_worker(self._read_summaries())

    async def _read_summaries(self) -> None:
        drawn_at = 0.0
        for entry in self._entries:
            try:
                self._summaries[entry] = await asyncio.to_thread(entry.summary)
            except StepwatchError as error:
                self._errors[entry] = error
            except OSError as error:
                self._errors[entry] = StepwatchError(str(error), "check its permissions")
            if time.monotonic() - drawn_at > _REDRAW_SECONDS:
                self._draw()
                drawn_at = time.monotonic()
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def on_input_changed(self) -> None:
        self._menu.highlighted = None
        self._has_notice = False
        self._draw()

    def on_key_button_pressed(self, event: KeyButton.Pressed) -> None:
        self.app.simulate_key(event.key)

    def on_option_list_option_highlighted(self) -> None:
        self._describe_chosen()

    def on_option_list_option_selected(self) -> None:
        self.action_open()

    async def action_move(self, action: str) -> None:
        self._has_notice = False
        await self._menu.run_action(action)

    def action_back(self) -> None:
        if self._input.value:
            self._input.clear()
        else:
            self.app.exit()

    def action_open(self) -> None:
        entry = self._chosen
        if entry is None:
            return
        if entry in self._errors and not entry.live:
            self.app.bell()
        else:
            self.app.exit(entry)

    def action_next_theme(self) -> None:
        try:
            self._show_notice(self._themes.choose_next(), is_problem=False)
        except StepwatchError as error:
            self._show_notice(sentences(error), is_problem=True)
        self._draw()

    async def action_stats(self) -> None:
        from stepwatch.ui.dialogs.stats import StatsDialog  # Slow to load.

        await self.app.push_screen(StatsDialog(self._themes.current, None))

    @property
    def _chosen(self) -> CatalogueEntry | None:
        if self._menu.highlighted is None:
            return None
        return self._listed[self._menu.highlighted]

    def _show_notice(self, words: str, *, is_problem: bool) -> None:
        self._has_notice = True
        self._about.show(one_line(words, 400), is_problem=is_problem)

    def _describe_chosen(self) -> None:
        if self._has_notice:
            return
        entry = self._chosen
        if entry is None:
            self._about.show("")
        elif entry in self._errors:
            self._about.show(one_line(sentences(self._errors[entry]), 400), is_problem=True)
        else:
            effect = "Enter attaches to this live run." if entry.live else "Enter replays it."
            self._about.show(f"{effect}\n{_short_path(entry.path, self.app.size.width - 4)}")

    def _draw(self) -> None:
        chosen = self._chosen
        entries = self._entries_without_doubles()
        words = self._input.value.casefold().split()
        self._listed = [e for e in entries if all(w in self._searched_text(e) for w in words)]
        self._menu.set_options(map(self._row, self._listed))
        if chosen in self._listed:
            self._menu.highlighted = self._listed.index(chosen)
        elif self._listed:
            self._menu.highlighted = 0
        self._menu.display = bool(self._listed)
        self._no_match.display = not self._listed
        self._draw_labels(len(entries))
        self._describe_chosen()

    def _entries_without_doubles(self) -> list[CatalogueEntry]:
        """Leaves out each session that a recorded run has covered."""
        covered = {session for one in self._summaries.values() for session in one.sessions}
        return [entry for entry in self._entries if os.fspath(entry.path) not in covered]

    def _draw_labels(self, total: int) -> None:
        theme = self._themes.current
        unread = len(self._entries) - len(self._summaries) - len(self._errors)
        count = f"{len(self._listed)} of {total}"
        nothing = f'Nothing matches "{one_line(self._input.value, 40)}"'
        if unread:
            count += f", reading {unread}"
            self._no_match.show(f"{nothing} so far. Still reading {counted(unread, 'recording')}…")
        else:
            self._no_match.show(f"{nothing}.\n{_NO_MATCH_HINT}")
        heading = Text(" ").append(one_line(self._heading), theme.fg("text", bold=True))
        self._top_bar.show(heading, Text(f"{count} "))
        titles = "".join(_TITLES.padded(self.app.size.width))
        self._titles.show(Text("  ").append(titles, theme.fg("muted", bold=True)))

    def _searched_text(self, entry: CatalogueEntry) -> str:
        """What a search looks in: all of each column, also where the screen cuts it."""
        summary = self._summaries.get(entry)
        if summary is None:
            return entry.path.name.casefold()
        state, _ = _state_and_colour(entry, summary)
        return f"{state} {summary.agent} {summary.folder} {summary.prompt}".casefold()

    def _row(self, entry: CatalogueEntry) -> Text:
        summary = self._summaries.get(entry)
        if summary:
            state, colour = _state_and_colour(entry, summary)
            age = _age(summary.at or entry.at)
            steps = f"{summary.steps:,}"
            texts = _Columns(age, state, summary.agent, summary.folder, steps, summary.prompt)
            colours = _Columns("muted", colour, "text", "accent", "muted", "text")
        else:
            state, colour = ("! damaged", "bad") if entry in self._errors else ("…", "muted")
            texts = _Columns(_age(entry.at), state, "", "", "", entry.path.name)
            colours = _Columns("muted", colour, "muted", "muted", "muted", "muted")
        row = Text()
        for text, colour in zip(texts.padded(self.app.size.width), colours, strict=True):
            row.append(text, self._themes.current.fg(colour))
        return row


def _state_and_colour(entry: CatalogueEntry, summary: RunSummary) -> tuple[str, str]:
    if entry.live:
        return STATE_CHIPS[entry.state]
    verdict = summary.verdict
    if verdict:
        return f"{VERDICT_SIGNS[verdict]} {verdict}", verdict_colour(verdict)
    return "", "muted"


def _age(at: float) -> str:
    if not at:
        return ""
    seconds = time.time() - at
    for unit, size in _AGE_UNITS:
        if seconds >= size:
            return f"{seconds // size:.0f}{unit}"
    return "now"


def _short_path(path: Path, width: int) -> str:
    """Shortens a path to its end, which tells most."""
    words = one_line(re.sub(f"^{re.escape(str(Path.home()))}/", "~/", str(path)), 4096)
    if len(words) > width:
        return f"…{words[1 - width :]}"
    return words


def _cell(words: str, width: int) -> str:
    cell = Text(one_line(words))
    cell.truncate(width, overflow="ellipsis", pad=True)
    return f"{cell.plain} "


class PickerApp(TerminalApp[CatalogueEntry]):
    CSS_PATH: ClassVar = ["dialogs.tcss", "picker.tcss"]

    def __init__(self, title: str, entries: Sequence[CatalogueEntry]) -> None:
        super().__init__(USUAL_KEYMAP.with_config())
        self._picker = PickerScreen(title, entries, self.themes)

    def get_default_screen(self) -> PickerScreen:
        return self._picker


def pick(title: str, entries: Sequence[CatalogueEntry]) -> CatalogueEntry | None:
    """Lets the user choose one. Returns None if they quit."""
    app = PickerApp(title, entries)
    return asyncio.run(app.run_to_end("`stepwatch replay` opens a run without it"))
