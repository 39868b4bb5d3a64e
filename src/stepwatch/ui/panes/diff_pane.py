"""The pane that shows the selected row's details. Diffs are read and laid out in a thread."""

import asyncio
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from rich.text import Text

from stepwatch.errors import StepwatchError
from stepwatch.model.diffs import FileDiff, summary
from stepwatch.model.rows import Step
from stepwatch.model.text import one_line
from stepwatch.ui.connection import Link
from stepwatch.ui.panes.details import Details, Mark, Scope, details_of, marks_of
from stepwatch.ui.panes.step_rows import Item
from stepwatch.ui.text.cursor_view import CursorView
from stepwatch.ui.text.diff_lines import Drawn, Form, draw_diff
from stepwatch.ui.text.highlight import lexer_for
from stepwatch.ui.text.lines import Line, joined, program_output, prose, verbatim
from stepwatch.ui.themes.theme import Palette

_SPLIT_FROM = 130
"""Columns at which a diff goes side by side."""
_LOW = 10
"""With fewer rows, the changed lines come first: no command, and no lead-in."""
_PATIENCE = 0.2
"""Seconds after which a diff is said to be on its way."""


@dataclass(frozen=True)
class _Look:
    """All that decides what the pane shows, so that an unchanged one is not drawn again."""

    details: Details
    marks: tuple[Mark, ...]
    form: Form
    width: int
    palette: Palette


class DiffPane(CursorView):
    def __init__(self, link: Link, palette: Palette) -> None:
        super().__init__(palette, id="diff")
        self._link = link
        self.scope = Scope.STEP
        self.drawn = Drawn(())
        self._split: bool | None = None
        """What the user chose, which outranks the width."""
        self._folded: frozenset[str] = frozenset()
        self._item: Item | None = None
        self._subject: object = None
        self._look: _Look | None = None
        self._read: tuple[Details, list[FileDiff]] | None = None
        self._loading: asyncio.Task[None] | None = None

    @property
    def details(self) -> Details:
        return self._look.details if self._look else details_of(self._link, None)

    @property
    def is_split(self) -> bool:
        return self.room.width >= _SPLIT_FROM if self._split is None else self._split

    def switch_split(self) -> None:
        self._split = not self.is_split
        self.follow(self._item)

    def widen(self) -> None:
        scopes = list(Scope)
        self.scope = scopes[(scopes.index(self.scope) + 1) % len(scopes)]

    def fold(self, file: FileDiff) -> None:
        self._folded ^= {file.path}
        self.follow(self._item)

    def go_to_next(self, stops: Sequence[int], direction: int) -> bool:
        """False if there is none that way."""
        after = bisect_right(stops, self.cursor)
        place = after if direction > 0 else bisect_left(stops, self.cursor) - 1
        if found := 0 <= place < len(stops):
            self.go_to(stops[place])
        return found

    def resized(self) -> None:
        super().resized()
        self.follow(self._item)

    def follow(self, item: Item | None) -> None:
        self._item, details = item, details_of(self._link, item, self.scope)
        is_step = self.scope == Scope.STEP
        subject = (id(item), details.has_diff) if is_step else details.trees
        is_same, self._subject = subject == self._subject, subject
        self._folded = self._folded if is_same else frozenset()
        marks = (*marks_of(self._link.run, item),) if is_step and isinstance(item, Step) else ()
        form = Form(self.room.height >= _LOW, self.is_split, self._folded)
        look = _Look(details, marks, form, self.room.width, self.palette)
        if is_same and look == self._look:
            return
        self._look = look
        if not (is_same and details.has_diff):  # Never one step's diff under another's title.
            body = () if details.has_diff else _texts(look)
            self._put(details.title, Drawn(joined(_head(look), body)), is_same)
        if details.has_diff and self._loading is None:
            self._loading = asyncio.create_task(self._load())

    def _put(self, title: str, drawn: Drawn, is_same: bool) -> None:
        self.border_title, self.drawn = Text(title), drawn
        self.show(drawn.lines, same_subject=is_same)

    async def loaded(self) -> None:
        if self._loading:
            await asyncio.shield(self._loading)

    async def _load(self) -> None:
        """One at a time, and then the newest: holding a key down does not pile up work."""
        try:
            while (look := self._look) and look.details.has_diff and self.is_attached:
                kept = self.line if self.is_placed and self.drawn.files else None
                work = asyncio.ensure_future(asyncio.to_thread(self._build, look, kept))
                while not (await asyncio.wait([work], timeout=_PATIENCE))[0]:
                    self._say_loading()
                title, drawn, cursor = work.result()
                if look is self._look:
                    self._put(title, drawn, is_same=bool(self.drawn.files))
                    if cursor is not None:
                        self.go_to(cursor)
                    return
        finally:
            self._loading = None

    def _say_loading(self) -> None:
        if self._look and self._look.details.has_diff and not self.drawn.files:
            self.show(_head(self._look) + prose("Reading the diff…", self.palette.ink("muted")))

    def _build(self, look: _Look, kept: Line | None) -> tuple[str, Drawn, int | None]:
        """`kept` is the line under the cursor, which another form of the diff has elsewhere."""
        details, palette = look.details, look.palette
        try:
            if self._read is None or self._read[0] != details:
                self._read = details, details.files(self._link)
        except (StepwatchError, OSError) as error:
            why = prose(f"No diff: {error}.", palette.ink("bad"))
            if isinstance(error, StepwatchError) and error.hint:
                why += prose(error.hint, palette.ink("muted"))
            return details.title, Drawn(joined(_head(look), why, _texts(look))), None
        files = self._read[1]
        for file in files[:20]:
            lexer_for(file.path)  # Slow the first time, so not left for the first paint.
        nothing = () if files else prose("Nothing changed.", palette.ink("muted"))
        texts = _texts(look)
        tail = joined(nothing, [Line("")] * bool(texts), texts)
        drawn = draw_diff(files, palette, look.form).between(_head(look), tail)
        cursor = _find_again(kept, drawn.lines, self.cursor) if kept else None
        return f"{details.title} · {summary(files)}", drawn, cursor


def _find_again(kept: Line, lines: Sequence[Line], was: int) -> int | None:
    wanted = {(half.target, half.text * (not half.target)) for half in kept.halves if half.text}
    for index in sorted(range(len(lines)), key=lambda index: abs(index - was)):
        if any((h.target, h.text * (not h.target)) in wanted for h in lines[index].halves):
            return index
    return None


def _head(look: _Look) -> list[Line]:
    details, ink = look.details, look.palette.ink
    lines = [line for note in details.notes for line in prose(note, ink("warn"))]
    for sign, colour, words in look.marks:
        style = ink(colour)
        lines.append(Line(one_line(words, 400), style, gutter=f"{sign} ", gutter_style=style))
    if details.call and details.call.command and details.trees and look.form.lead_in:
        command = one_line(details.call.command, max(look.width - 4, 20))
        lines.append(Line(command, ink("muted"), gutter="$ "))
    return lines + (prose(details.hint, ink("muted")) if details.hint else [])


def _texts(look: _Look) -> Sequence[Line]:
    details, palette = look.details, look.palette
    if details.call is None:
        return verbatim(details.text) if details.text else ()
    heading, parts = palette.ink("accent", bold=True) + palette.paper("panel"), []
    if details.input:
        parts += [
            [Line(f"Input · {one_line(details.call.tool)}", heading)],
            verbatim(details.input),
        ]
    if details.text:
        parts += [[Line("Output", heading)], program_output(details.text)]
    return joined(*parts)
