"""The pane that shows the selected row's details. Diffs are read and laid out in a thread."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rich.text import Text

from stepwatch.errors import StepwatchError
from stepwatch.model.diffs import FileDiff, summary
from stepwatch.model.rows import Step
from stepwatch.model.text import one_line
from stepwatch.ui.connection import RunConnection
from stepwatch.ui.keys.keymap import Keymap
from stepwatch.ui.panes.details import NO_DETAILS, DiffScope, RowDetails, details_of
from stepwatch.ui.panes.step_marks import StepMark, explained_marks
from stepwatch.ui.panes.untested import Untested, untested_in
from stepwatch.ui.selection import Selection
from stepwatch.ui.text.cursor_view import CursorView
from stepwatch.ui.text.diff_lines import DiffForm, DrawnDiff, draw_diff
from stepwatch.ui.text.highlight import lexer_for
from stepwatch.ui.text.lines import ScreenLine, joined, program_output, prose, verbatim
from stepwatch.ui.themes.choice import ThemeChoice
from stepwatch.ui.themes.theme import Theme

_MIN_SPLIT_WIDTH = 130
_MIN_LEAD_IN_HEIGHT = 10
"""With fewer rows, the changed lines come first: no command, and no lead-in."""
_SLOW_SECONDS = 0.2
"""After this long a diff is said to be on its way."""
_MAX_PRELOADED_LEXERS = 20


@dataclass(frozen=True)
class _Content:
    """All that decides what the pane shows, so that an unchanged one is not drawn again."""

    details: RowDetails
    marks: tuple[StepMark, ...]
    form: DiffForm
    width: int
    theme: Theme
    untested: Untested | None = None


class DiffPane:
    """Decides what `view` shows."""

    def __init__(
        self, connection: RunConnection, selection: Selection, themes: ThemeChoice, keymap: Keymap
    ) -> None:
        self._connection = connection
        self._selection = selection
        self._themes = themes
        self._keymap = keymap
        self.view = CursorView(themes.current, id="diff")
        self.scope = DiffScope.STEP
        self.drawn = DrawnDiff(())
        self._chosen_split: bool | None = None
        """What the user chose, which outranks the width."""
        self._folded: frozenset[str] = frozenset()
        self._subject: object = None
        """While it stays the same, so do the cursor and the folded files."""
        self._content = _Content(NO_DETAILS, (), DiffForm(), 0, themes.current)
        self._last_read: tuple[RowDetails, list[FileDiff]] | None = None
        self._loading: asyncio.Task[None] | None = None

    @property
    def details(self) -> RowDetails:
        return self._content.details

    @property
    def is_loading(self) -> bool:
        return self._loading is not None

    @property
    def is_split(self) -> bool:
        if self._chosen_split is None:
            return self.view.room.width >= _MIN_SPLIT_WIDTH
        return self._chosen_split

    def toggle_split(self) -> None:
        self._chosen_split = not self.is_split
        self.draw()

    def toggle_fold(self, file: FileDiff) -> None:
        self._folded ^= {file.path}
        self.draw()

    def widen(self) -> None:
        """Goes on to the next scope, and round at the end."""
        scopes = list(DiffScope)
        self.scope = scopes[(scopes.index(self.scope) + 1) % len(scopes)]
        self.draw()

    async def catch_up(self) -> None:
        """Waits until the pane shows the selected row, which the last key may have changed."""
        self.draw()
        if self._loading:
            await asyncio.shield(self._loading)

    def draw(self) -> None:
        """Shows the selected row. Its diff follows when it has been read."""
        item = self._selection.item
        details = details_of(self._connection, self._keymap, item, self.scope)
        subject: object = details.trees
        marks: tuple[StepMark, ...] = ()
        if self.scope == DiffScope.STEP:
            subject = id(item), details.has_diff
            if isinstance(item, Step):
                marks = tuple(explained_marks(self._connection.run, item))
        is_same_subject = subject == self._subject
        self._subject = subject
        if not is_same_subject:
            self._folded = frozenset()
        room = self.view.room
        form = DiffForm(room.height >= _MIN_LEAD_IN_HEIGHT, self.is_split, self._folded)
        content = _Content(
            details,
            marks,
            form,
            room.width,
            self._themes.current,
            untested_in(self._connection.run, details),
        )
        if not is_same_subject or content != self._content:
            self._content = content
            self._show(content, is_same_subject)

    def _show(self, content: _Content, is_same_subject: bool) -> None:
        title = content.details.title
        if not content.details.has_diff:
            lines = joined(_head(content), _input_and_output(content))
            self._put(title, DrawnDiff(lines), is_same_subject)
            return
        if not is_same_subject:  # One step's diff must never stand under another's title.
            self._put(title, DrawnDiff(_head(content)), is_same_subject)
        if self._loading is None:
            self._loading = asyncio.create_task(self._load())

    def _put(self, title: str, drawn: DrawnDiff, is_same_subject: bool) -> None:
        self.drawn = drawn
        self.view.border_title = Text(title)
        self.view.show(drawn.lines, same_subject=is_same_subject)

    async def _load(self) -> None:
        """Reads one diff at a time, and then the newest, so that a held key piles up no work."""
        try:
            while self._content.details.has_diff and self.view.is_attached:
                content = self._content
                title, drawn, cursor = await self._build_in_thread(content)
                if content is self._content:
                    self._put(title, drawn, is_same_subject=bool(self.drawn.files))
                    if cursor is not None:
                        self.view.go_to(cursor)
                    return
        finally:
            self._loading = None

    async def _build_in_thread(self, content: _Content) -> tuple[str, DrawnDiff, int | None]:
        """Returns the title, the diff, and where the line under the cursor is in its new form."""
        cursor_line = None
        if self.view.is_placed and self.drawn.files:
            cursor_line = self.view.line
        cursor = self.view.cursor

        def build() -> tuple[str, DrawnDiff, int | None]:
            title, drawn = self._build(content)
            if cursor_line is None:
                return title, drawn, None
            return title, drawn, _find_again(cursor_line, drawn.lines, cursor)

        work = asyncio.ensure_future(asyncio.to_thread(build))
        while True:
            await asyncio.wait([work], timeout=_SLOW_SECONDS)
            if work.done():
                return work.result()
            self._say_loading()

    def _say_loading(self) -> None:
        content = self._content
        if content.details.has_diff and not self.drawn.files:
            self.view.show(_head(content) + prose("Reading the diff…", content.theme.fg("muted")))

    def _read_files(self, details: RowDetails) -> list[FileDiff]:
        if self._last_read is None or self._last_read[0] != details:
            self._last_read = details, details.read_files(self._connection.objects)
        return self._last_read[1]

    def _build(self, content: _Content) -> tuple[str, DrawnDiff]:
        details = content.details
        theme = content.theme
        texts = _input_and_output(content)
        try:
            files = self._read_files(details)
        except (StepwatchError, OSError) as error:
            why = prose(f"No diff: {error}.", theme.fg("bad"))
            if isinstance(error, StepwatchError) and error.hint:
                why += prose(error.hint, theme.fg("muted"))
            return details.title, DrawnDiff(joined(_head(content), why, texts))
        for file in files[:_MAX_PRELOADED_LEXERS]:
            lexer_for(file.path)  # Slow the first time, so not left for the first paint.
        form = content.form
        if content.untested and self._connection.objects:
            form = replace(form, untested=content.untested.lines_in(self._connection.objects))
        parts = [DrawnDiff(_head(content)), draw_diff(files, theme, form)]
        if not files:
            parts.append(DrawnDiff(prose("Nothing changed.", theme.fg("muted"))))
        if texts:
            parts.append(DrawnDiff(joined([ScreenLine("")], texts)))
        return f"{details.title} · {summary(files)}", DrawnDiff.of_parts(parts)


def _find_again(line: ScreenLine, lines: Sequence[ScreenLine], old_index: int) -> int | None:
    """The index of the nearest line that leads to the same place, or else has the same text."""
    wanted = {_identity(half) for half in line.halves if half.text}
    for index in sorted(range(len(lines)), key=lambda index: abs(index - old_index)):
        if any(_identity(half) in wanted for half in lines[index].halves):
            return index
    return None


def _identity(line: ScreenLine) -> object:
    return line.target or line.text


def _head(content: _Content) -> list[ScreenLine]:
    """The lines above the diff: notes, what the row's marks mean, and the command."""
    details = content.details
    theme = content.theme
    lines = [line for note in details.notes for line in prose(note, theme.fg("warn"))]
    for sign, colour, words in content.marks:
        style = theme.fg(colour)
        lines.append(ScreenLine(one_line(words, 400), style, gutter=f"{sign} ", gutter_style=style))
    command = details.call.command if details.call else None
    if command and details.trees and content.form.lead_in:
        command = one_line(command, max(content.width - 4, 20))
        lines.append(ScreenLine(command, theme.fg("muted"), gutter="$ "))
    if details.hint:
        lines += prose(details.hint, theme.fg("muted"))
    return lines


def _input_and_output(content: _Content) -> Sequence[ScreenLine]:
    """What a call was given and gave back, or else a remark's words."""
    details = content.details
    if details.call is None:
        return verbatim(details.text) if details.text else ()
    heading = content.theme.fg("accent", bold=True) + content.theme.bg("panel")
    parts: list[Sequence[ScreenLine]] = []
    if details.input:
        parts.append([ScreenLine(f"Input · {one_line(details.call.tool)}", heading)])
        parts.append(verbatim(details.input))
    if details.text:
        parts.append([ScreenLine("Output", heading)])
        parts.append(program_output(details.text))
    return joined(*parts)
