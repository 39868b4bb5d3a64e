"""`stats` on screen: for this project's runs, all projects' runs, or its agents' own sessions."""

import asyncio
import re
from contextlib import closing
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from stepwatch.errors import StepwatchError
from stepwatch.model.text import counted, inert
from stepwatch.runs.catalogue import sessions_of
from stepwatch.stats.digests.sources import Finder, Found
from stepwatch.stats.summary import SPARE, Summary, summarise
from stepwatch.stats.text import layout
from stepwatch.stats.text.summary import summary_lines
from stepwatch.store.detached import Detached, detached
from stepwatch.store.project import Project, known_projects
from stepwatch.ui.dialogs.review import Review
from stepwatch.ui.text.lines import Line, LinesView, prose, styled
from stepwatch.ui.themes.theme import Palette

_OWN, _ALL, _SESSIONS = "this project's runs", "all runs", "the agents' sessions"
_COLOURS = {"bold": "accent", "dim": "muted", "yellow": "warn"}
_MARKS = {re.compile("▆+"): "accent", re.compile(r"▁+|\(\d+–\d+%\)|not enough runs"): "muted"}


class _Abandoned(Exception):
    """The user has moved on while the files were being read."""


class StatsScreen(Review):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab,right", "scope(1)", priority=True),
        Binding("shift+tab,left", "scope(-1)", priority=True),
    ]

    def __init__(self, palette: Palette, project: Project | None) -> None:
        super().__init__("Statistics", "tab other runs · esc close", [])
        kind = detached(project)
        self._project = Project(project.root) if project and kind != Detached.BUNDLE else None
        self._scopes = [_OWN, _ALL, _SESSIONS] if self._project else [_ALL, _SESSIONS]
        self._palette, self._scope = palette, self._scopes[0]
        self._read: dict[str, tuple[Summary, Found] | str] = {}
        """A text says why it could not be read."""
        self._files = 0

    def on_mount(self) -> None:
        self.call_after_refresh(self.action_scope, 0)

    def on_unmount(self) -> None:
        self._scope = ""

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def action_scope(self, step: int) -> None:
        self._scope = self._scopes[(self._scopes.index(self._scope) + step) % len(self._scopes)]
        self.query_one(LinesView).show([])
        self.run_worker(self._load(self._scope), exclusive=True)

    async def _load(self, scope: str) -> None:
        if scope not in self._read:
            self._files = 0
            reading = asyncio.ensure_future(asyncio.to_thread(self._gather, scope))
            while not reading.done():
                self._draw()
                await asyncio.wait([reading], timeout=0.2)
        self._draw()

    def _gather(self, scope: str) -> None:
        def progress(files: int) -> None:
            if self._scope != scope:
                raise _Abandoned
            self._files = files

        try:
            with closing(Finder(self._project, progress)) as finder:
                if scope == _SESSIONS:
                    found = finder.named(str(entry.path) for entry in sessions_of(self._project))
                else:
                    own = [self._project] if self._project and scope == _OWN else None
                    found = finder.recorded(own or known_projects())
            runs = [run for run in found.digests if run.counts]
            self._read[scope] = summarise(runs, SPARE), found
        except (StepwatchError, OSError) as error:
            self._read[scope] = f"{error}. `stepwatch stats` takes any other folder."
        except _Abandoned:
            pass

    def _draw(self) -> None:
        view, ink = self.query_one(LinesView), self._palette.ink
        tabs = Text()
        for scope in self._scopes:
            is_shown = scope == self._scope
            style = self._palette.chip("accent") if is_shown else ink("muted")
            tabs.append(f"[{scope}]" if is_shown else f" {scope} ", style).append(" ")
        lines, read = [styled(tabs), Line("")], self._read.get(self._scope)
        if read is None:
            lines += prose(f"Reading… {counted(self._files, 'file')} so far", ink("muted"))
        elif isinstance(read, str):
            lines += prose(read, ink("bad"))
        else:
            summary, found = read
            lines += map(self._line, summary_lines(summary, max(view.size.width - 2, 40)))
            for cause in found.skipped.values():
                lines += prose(f"skipped: {cause}", ink("warn"))
            if found.live:
                lines += prose("A live run counts once it has ended.", ink("muted"))
        view.show(lines, same_subject=True)

    def _line(self, line: layout.Line) -> Line:
        words, colour = line
        ink, text = self._palette.ink, Text(inert(words))
        text.stylize(ink(_COLOURS.get(colour or "", "text"), bold=colour == "bold"))
        for pattern, name in _MARKS.items():
            text.highlight_regex(pattern, ink(name))
        return styled(text)
