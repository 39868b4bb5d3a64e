"""A diff as lines for the screen, in one column or side by side."""

import re
from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

from rich.style import Style
from rich.text import Text

from stepwatch.model.diffs import Change, FileDiff, Hunk
from stepwatch.model.text import one_line
from stepwatch.ui.places import Place
from stepwatch.ui.text.highlight import Spans, changed_words, lexer_for, partners, syntax
from stepwatch.ui.text.lines import Lazy, Line, fit, joined, styled
from stepwatch.ui.themes.theme import Palette

_CHUNK = 120
"""Lines that are lexed at a time, when the first of them comes into view."""
_SIDES = {"+": "added", "-": "removed"}
_CHANGES = {Change.ADDED: "new", Change.DELETED: "deleted", Change.RENAMED: "moved"}


@dataclass(frozen=True)
class Form:
    lead_in: bool = True
    """The unchanged lines at the start of each hunk are shown."""
    split: bool = False
    folded: Collection[str] = ()
    """The files that show only their heading."""


@dataclass(frozen=True)
class Drawn:
    lines: Sequence[Line]
    files: Sequence[int] = ()
    """The index of each heading."""
    changes: Sequence[int] = ()
    """Of the first line of each run of changed ones."""

    def between(self, head: Sequence[Line], tail: Sequence[Line]) -> "Drawn":
        files, changes = ([i + len(head) for i in each] for each in (self.files, self.changes))
        return Drawn(joined(head, self.lines, tail), files, changes)


class _HunkLines:
    def __init__(self, path: str, hunk: Hunk, digits: int, palette: Palette) -> None:
        self._path, self._hunk, self._digits, self._palette = path, hunk, digits, palette
        self._signs = signs = "".join(line[:1] or " " for line in hunk.lines)
        # A closing carriage return is noise, unless it is the very thing that changed.
        self._crlf = all(line.endswith("\r") for line in hunk.lines if line[:1] != "\\")
        self._old = [*accumulate((sign in " -" for sign in signs), initial=hunk.old_start)]
        self._new = [*accumulate((sign in " +" for sign in signs), initial=hunk.new_start)]
        self._partners = partners(signs)
        self._spans: dict[int, Spans] = {}

    def draw(self, *, lead_in: bool, split: bool) -> Drawn:
        signs = self._signs
        shown: Sequence[int] = range(0 if lead_in else len(signs) - len(signs.lstrip()), len(signs))
        if split:
            shown = [index for index in shown if self._partners.get(index, index) >= index]
        changes = [bisect_left(shown, run.start()) for run in re.finditer(r"[-+]\S*", signs)]
        return Drawn(Lazy(shown, self._pair if split else self._line), changes=changes)

    def _whole(self, index: int) -> str:
        line = self._hunk.lines[index]
        return line[1:].removesuffix("\r") if self._crlf else line[1:]

    def _line(self, index: int, *, old: bool = False) -> Line:
        sign, whole, palette = self._signs[index], self._whole(index), self._palette
        if sign == "\\":
            return Line(fit(whole).strip(), palette.ink("muted"), gutter=" " * (self._digits + 3))
        is_known = bool(self._hunk.old_start or self._hunk.new_start)
        number = (self._old if old or sign == "-" else self._new)[index] if is_known else ""
        return Line(
            fit(whole),
            palette.paper(_SIDES[sign]) if sign in _SIDES else Style.null(),
            partial(self._paint, index),
            f"{number:>{self._digits}} {fit(sign)} ",
            palette.ink({"+": "good", "-": "bad"}.get(sign, "muted")),
            is_code=True,
            target=self._place(index) if is_known else Place(self._path, 0, whole),
            whole=whole,
        )

    def _place(self, index: int) -> Place:
        """A removed line leads to what took its place."""
        if self._signs[index] == "-":
            index = self._partners.get(index, index)
        text = "" if self._signs[index] == "-" else self._whole(index)
        return Place(self._path, self._new[index], text)

    def _pair(self, index: int) -> Line:
        sign, nothing = self._signs[index], Line("", self._palette.paper("panel"))
        side = self._signs[index - 1] if sign == "\\" else sign
        left = nothing if side == "+" else self._line(index, old=True)
        other = self._partners.get(index) if side == "-" else index
        return replace(left, beside=nothing if other is None else self._line(other))

    def _lex_around(self, index: int) -> None:
        first, lexer = index - index % _CHUNK, lexer_for(self._path)
        chunk = range(first, min(first + _CHUNK, len(self._signs)))
        for side in (" -", " +"):
            rows = [row for row in chunk if self._signs[row] in side]
            spans = syntax(lexer, [fit(self._whole(row)) for row in rows])
            self._spans.update(zip(rows, spans, strict=True))

    def _paint(self, index: int, text: Text) -> None:
        if index not in self._spans:
            self._lex_around(index)
        for start, end, colour in self._spans.get(index, ()):
            text.stylize(self._palette.ink(colour), start, end)
        if index in self._partners:
            mark = self._palette.paper(f"{_SIDES[self._signs[index]]}_word") + Style(bold=True)
            for start, end in changed_words(text.plain, fit(self._whole(self._partners[index]))):
                text.stylize(mark, start, end)


def draw_diff(files: Sequence[FileDiff], palette: Palette, form: Form) -> Drawn:
    hunks = [hunk for file in files for hunk in file.hunks]
    last = max((max(h.old_start, h.new_start) + len(h.lines) for h in hunks), default=0)
    digits, parts, headings, changes, count = len(str(last)), list[Sequence[Line]](), [], [], 0
    gap = [Line("⋮", palette.ink("muted"), gutter=" " * (digits - 1))]
    for file in files:
        is_folded = file.path in form.folded
        headings.append(count)
        changes += [count] * (is_folded or not file.hunks)
        counts = file.count("+"), file.count("-")  # Here, since they go through all its lines.
        parts.append(Lazy([file], partial(_heading, counts, palette, is_folded)))
        count += 1
        split = form.split and file.change not in (Change.ADDED, Change.DELETED)
        for number, hunk in enumerate(() if is_folded else file.hunks):
            if number:
                parts.append(gap)
                count += 1
            maker = _HunkLines(file.path, hunk, digits, palette)
            drawn = maker.draw(lead_in=form.lead_in, split=split)
            parts.append(drawn.lines)
            changes += [count + index for index in drawn.changes]
            count += len(drawn.lines)
    return Drawn(joined(*parts), headings, changes)


def diff_lines(files: Sequence[FileDiff], palette: Palette) -> Sequence[Line]:
    """In one column, for a dialog."""
    return draw_diff(files, palette, Form()).lines


def _heading(counts: tuple[int, int], palette: Palette, is_folded: bool, file: FileDiff) -> Line:
    names = [one_line(name, 1000) for name in (file.old_path, file.path) if name]
    text = Text().append(" → ".join(names), palette.ink("accent", bold=True))
    details = _CHANGES.get(file.change), one_line(file.note), "folded" * is_folded
    if words := ", ".join(filter(None, details)):
        text.append(f"  {words}", palette.ink("muted"))
    if file.hunks:
        text.append(f"  +{counts[0]:,}", palette.ink("good"))
        text.append(f" −{counts[1]:,}", palette.ink("bad"))
    return styled(text, palette.paper("panel"), target=file)
