"""`stats` on screen: for this project's runs, all projects' runs, or its agents' own sessions."""

import asyncio
from contextlib import closing
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType

from stepwatch.errors import StepwatchError
from stepwatch.model.text import counted, inert
from stepwatch.runs.catalogue import sessions_of
from stepwatch.stats.digests.sources import FoundRuns, RunFinder
from stepwatch.stats.summary import DEFAULT_SPARE, StatsSummary, summarise
from stepwatch.stats.text import layout
from stepwatch.stats.text.summary import summary_lines
from stepwatch.store.detached import Detached, detached
from stepwatch.store.project import Project, known_projects
from stepwatch.ui.dialogs.reading import ConfirmDialog
from stepwatch.ui.text.lines import ScreenLine, prose, styled
from stepwatch.ui.themes.theme import Theme

_OWN_RUNS = "this project's runs"
_ALL_RUNS = "all runs"
_SESSIONS = "the agents' sessions"
_PROGRESS_SECONDS = 0.2
_LINE_COLOURS = {"bold": "accent", "dim": "muted", "yellow": "warn"}
_PART_COLOURS = {"▆+": "accent", r"▁+|\(\d+–\d+%\)|not enough runs": "muted"}


class _Abandoned(Exception):
    """The user has moved on while the files were being read."""


class StatsDialog(ConfirmDialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab,right", "scope(1)", priority=True),
        Binding("shift+tab,left", "scope(-1)", priority=True),
    ]

    def __init__(self, theme: Theme, project: Project | None) -> None:
        super().__init__("Statistics", "tab other runs · esc close", [])
        self._theme = theme
        self._project = None
        self._scopes = [_ALL_RUNS, _SESSIONS]
        if project and detached(project) != Detached.BUNDLE:
            self._project = Project(project.root)
            self._scopes.insert(0, _OWN_RUNS)
        self._scope = self._scopes[0]
        self._results: dict[str, tuple[StatsSummary, FoundRuns] | str] = {}
        """By scope. A text says why it could not be read."""
        self._files_read = 0

    def on_mount(self) -> None:
        self.call_after_refresh(self.action_scope, 0)

    def on_unmount(self) -> None:
        self._scope = ""  # Which makes the reading thread give up.

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def action_scope(self, direction: int) -> None:
        index = self._scopes.index(self._scope) + direction
        self._scope = self._scopes[index % len(self._scopes)]
        self.view.show([])
        self.run_worker(self._load(self._scope), exclusive=True)

    async def _load(self, scope: str) -> None:
        if scope not in self._results:
            self._files_read = 0
            reading = asyncio.ensure_future(asyncio.to_thread(self._read, scope))
            while not reading.done():
                self._draw()
                await asyncio.wait([reading], timeout=_PROGRESS_SECONDS)
        self._draw()

    def _read(self, scope: str) -> None:
        def progress(files: int) -> None:
            if self._scope != scope:
                raise _Abandoned
            self._files_read = files

        try:
            with closing(RunFinder(self._project, progress)) as finder:
                found = self._find(finder, scope)
            runs = [run for run in found.digests if run.counts]
            self._results[scope] = summarise(runs, DEFAULT_SPARE), found
        except (StepwatchError, OSError) as error:
            self._results[scope] = f"{error}. `stepwatch stats` takes any other folder."
        except _Abandoned:
            pass

    def _find(self, finder: RunFinder, scope: str) -> FoundRuns:
        if scope == _SESSIONS:
            return finder.named(str(entry.path) for entry in sessions_of(self._project))
        if scope == _OWN_RUNS and self._project:
            return finder.recorded([self._project])
        return finder.recorded(known_projects())

    def _draw(self) -> None:
        self.view.show([self._tabs(), ScreenLine(""), *self._result_lines()], same_subject=True)

    def _tabs(self) -> ScreenLine:
        tabs = Text()
        for scope in self._scopes:
            if scope == self._scope:
                tabs.append(f"[{scope}]", self._theme.chip("accent"))
            else:
                tabs.append(f" {scope} ", self._theme.fg("muted"))
            tabs.append(" ")
        return styled(tabs)

    def _result_lines(self) -> list[ScreenLine]:
        theme = self._theme
        result = self._results.get(self._scope)
        if result is None:
            return prose(f"Reading… {counted(self._files_read, 'file')} so far", theme.fg("muted"))
        if isinstance(result, str):
            return prose(result, theme.fg("bad"))
        summary, found = result
        width = max(self.view.size.width - 2, 40)
        lines = [self._coloured(line) for line in summary_lines(summary, width)]
        for cause in found.skipped.values():
            lines += prose(f"skipped: {cause}", theme.fg("warn"))
        if found.live:
            lines += prose("A live run counts once it has ended.", theme.fg("muted"))
        return lines

    def _coloured(self, line: layout.Line) -> ScreenLine:
        words, look = line
        text = Text(inert(words))
        text.stylize(self._theme.fg(_LINE_COLOURS.get(look or "", "text"), bold=look == "bold"))
        for pattern, colour in _PART_COLOURS.items():
            text.highlight_regex(pattern, self._theme.fg(colour))
        return styled(text)
