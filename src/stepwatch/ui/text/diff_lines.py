"""A diff as lines for the screen, in one column or side by side."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate

from rich.style import Style
from rich.text import Text

from stepwatch.model.diffs import Change, FileDiff, Hunk
from stepwatch.model.text import one_line
from stepwatch.model.words import UNTESTED_SIGN
from stepwatch.ui.places import FilePlace
from stepwatch.ui.text.highlight import Spans, changed_words, lexer_for, partners, syntax_spans
from stepwatch.ui.text.lines import LazyLines, ScreenLine, displayable, joined, styled
from stepwatch.ui.themes.theme import Theme

_LEXED_AT_ONCE = 120
"""Lines that are lexed together, when the first of them comes into view."""
_BACKGROUNDS = {"+": "added", "-": "removed"}
_SIGN_COLOURS = {"+": "good", "-": "bad"}
_CHANGE_WORDS = {Change.ADDED: "new", Change.DELETED: "deleted", Change.RENAMED: "moved"}
_NO_NEWLINE = "\\"
"""The sign of git's note that a file has no line end."""


@dataclass(frozen=True)
class DiffForm:
    lead_in: bool = True
    """The unchanged lines at the start of each hunk are shown."""
    split: bool = False
    folded: Collection[str] = ()
    """The files that show only their heading."""
    untested: Mapping[str, Collection[int]] = field(default_factory=dict)
    """By path, the lines of the new text that no test runs."""


@dataclass(frozen=True)
class DrawnDiff:
    lines: Sequence[ScreenLine]
    files: Sequence[int] = ()
    """The index of each file's heading."""
    changes: Sequence[int] = ()
    """The index of the first line of each run of changed ones."""

    @staticmethod
    def of_parts(parts: Sequence["DrawnDiff"]) -> "DrawnDiff":
        """Puts the parts one after another."""
        files: list[int] = []
        changes: list[int] = []
        start = 0
        for part in parts:
            files += [start + index for index in part.files]
            changes += [start + index for index in part.changes]
            start += len(part.lines)
        return DrawnDiff(joined(*(part.lines for part in parts)), files, changes)

    def first_change_of(self, file: FileDiff, *, after: int) -> FilePlace:
        """The place of a file's first change, given the index of its heading."""
        first = next((index for index in self.changes if index > after), after)
        for half in self.lines[first].halves:
            if isinstance(half.target, FilePlace) and half.target.path == file.path:
                return half.target
        return FilePlace(file.path)

    def first_changes(self) -> Iterator[FilePlace]:
        """Yields the place of the very first change, and then that of each file's first."""
        if self.changes:
            line = self.lines[self.changes[0]]
            target = line.halves[-1].target or line.target
            if isinstance(target, FilePlace):
                yield target
        for index in self.files:
            file = self.lines[index].target
            assert isinstance(file, FileDiff)
            yield self.first_change_of(file, after=index)


class _HunkLines:
    """Makes the lines of one hunk. An index is that of a line in the hunk."""

    def __init__(
        self, path: str, hunk: Hunk, digits: int, theme: Theme, untested: Collection[int]
    ) -> None:
        self._untested = untested
        self._path = path
        self._hunk = hunk
        self._digits = digits
        self._theme = theme
        signs = "".join(line[:1] or " " for line in hunk.lines)
        self._signs = signs
        # A closing carriage return is noise, unless it is the very thing that changed.
        self._hides_cr = all(line.endswith("\r") for line in hunk.lines if line[:1] != _NO_NEWLINE)
        self._old_numbers = list(accumulate((s in " -" for s in signs), initial=hunk.old_start))
        self._new_numbers = list(accumulate((s in " +" for s in signs), initial=hunk.new_start))
        self._partners = partners(signs)
        self._spans: dict[int, Spans] = {}

    def draw(self, *, lead_in: bool, split: bool) -> DrawnDiff:
        signs = self._signs
        first = 0 if lead_in else len(signs) - len(signs.lstrip())
        shown: Sequence[int] = range(first, len(signs))
        if split:  # An added line stands beside the one that it replaced.
            shown = [index for index in shown if self._partners.get(index, index) >= index]
        changes = [bisect_left(shown, run.start()) for run in re.finditer(r"[-+]\S*", signs)]
        return DrawnDiff(LazyLines(shown, self._pair if split else self._line), changes=changes)

    def _whole(self, index: int) -> str:
        line = self._hunk.lines[index][1:]
        return line.removesuffix("\r") if self._hides_cr else line

    def _line(self, index: int, *, is_old_side: bool = False) -> ScreenLine:
        sign = self._signs[index]
        whole = self._whole(index)
        theme = self._theme
        if sign == _NO_NEWLINE:
            indent = " " * (self._digits + 3)
            return ScreenLine(displayable(whole).strip(), theme.fg("muted"), gutter=indent)
        number = ""
        place = FilePlace(self._path, 0, whole)
        if self._hunk.old_start or self._hunk.new_start:  # A session may log a diff with neither.
            number = str(self._new_numbers[index])
            if is_old_side or sign == "-":
                number = str(self._old_numbers[index])
            place = self._place(index)
        is_untested = sign == "+" and self._new_numbers[index] in self._untested
        mark = UNTESTED_SIGN if is_untested else " "
        return ScreenLine(
            displayable(whole),
            theme.bg(_BACKGROUNDS[sign]) if sign in _BACKGROUNDS else Style.null(),
            partial(self._paint, index),
            f"{number:>{self._digits}}{mark}{displayable(sign)} ",
            theme.fg("warn" if is_untested else _SIGN_COLOURS.get(sign, "muted")),
            is_code=True,
            target=place,
            whole=whole,
        )

    def _place(self, index: int) -> FilePlace:
        """Where a line leads. A removed one leads to what took its place."""
        if self._signs[index] == "-":
            index = self._partners.get(index, index)
        if self._signs[index] == "-":
            return FilePlace(self._path, self._new_numbers[index])
        return FilePlace(self._path, self._new_numbers[index], self._whole(index))

    def _pair(self, index: int) -> ScreenLine:
        """A line with two sides: the old on the left, and the new on the right."""
        nothing = ScreenLine("", self._theme.bg("panel"))
        sign = self._signs[index]
        if sign == _NO_NEWLINE:
            sign = self._signs[index - 1]
        if sign == "+":
            return replace(nothing, beside=self._line(index))
        left = self._line(index, is_old_side=True)
        if sign != "-":
            return replace(left, beside=self._line(index))
        if index in self._partners:
            return replace(left, beside=self._line(self._partners[index]))
        return replace(left, beside=nothing)

    def _lex_around(self, index: int) -> None:
        first = index - index % _LEXED_AT_ONCE
        chunk = range(first, min(first + _LEXED_AT_ONCE, len(self._signs)))
        for signs_of_a_side in (" -", " +"):
            rows = [row for row in chunk if self._signs[row] in signs_of_a_side]
            texts = [displayable(self._whole(row)) for row in rows]
            self._spans.update(zip(rows, syntax_spans(lexer_for(self._path), texts), strict=True))

    def _paint(self, index: int, text: Text) -> None:
        if index not in self._spans:
            self._lex_around(index)
        for start, end, colour in self._spans.get(index, ()):
            text.stylize(self._theme.fg(colour), start, end)
        if index in self._partners:
            mark = self._theme.bg(f"{_BACKGROUNDS[self._signs[index]]}_word") + Style(bold=True)
            partner = displayable(self._whole(self._partners[index]))
            for start, end in changed_words(text.plain, partner):
                text.stylize(mark, start, end)


def draw_diff(files: Sequence[FileDiff], theme: Theme, form: DiffForm) -> DrawnDiff:
    """Lays a diff out. It goes through every line once, so a large one is for a thread."""
    hunks = [hunk for file in files for hunk in file.hunks]
    highest = max((max(h.old_start, h.new_start) + len(h.lines) for h in hunks), default=0)
    digits = len(str(highest))
    return DrawnDiff.of_parts(
        [part for file in files for part in _parts_of_file(file, digits, theme, form)]
    )


def diff_lines(files: Sequence[FileDiff], theme: Theme) -> Sequence[ScreenLine]:
    """A diff in one column, for a dialog."""
    return draw_diff(files, theme, DiffForm()).lines


def _parts_of_file(
    file: FileDiff, digits: int, theme: Theme, form: DiffForm
) -> Iterator[DrawnDiff]:
    is_folded = file.path in form.folded
    counts = file.count("+"), file.count("-")  # Not lazily, since they go through all its lines.
    heading = LazyLines([file], partial(_heading, counts, theme, is_folded))
    untested = form.untested.get(file.path, ())
    if is_folded or not file.hunks:
        yield DrawnDiff(heading, files=[0], changes=[0])
        return
    yield DrawnDiff(heading, files=[0])
    split = form.split and file.change not in (Change.ADDED, Change.DELETED)
    gap = DrawnDiff([ScreenLine("⋮", theme.fg("muted"), gutter=" " * (digits - 1))])
    for number, hunk in enumerate(file.hunks):
        if number:
            yield gap
        yield _HunkLines(file.path, hunk, digits, theme, untested).draw(
            lead_in=form.lead_in, split=split
        )


def _heading(counts: tuple[int, int], theme: Theme, is_folded: bool, file: FileDiff) -> ScreenLine:
    names = [one_line(name, 1000) for name in (file.old_path, file.path) if name]
    text = Text().append(" → ".join(names), theme.fg("accent", bold=True))
    facts = [_CHANGE_WORDS.get(file.change), one_line(file.note)]
    if is_folded:
        facts.append("folded")
    words = ", ".join(filter(None, facts))
    if words:
        text.append(f"  {words}", theme.fg("muted"))
    if file.hunks:
        added, removed = counts
        text.append(f"  +{added:,}", theme.fg("good"))
        text.append(f" −{removed:,}", theme.fg("bad"))
    return styled(text, theme.bg("panel"), target=file)
