"""A diff as lines for the screen."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, takewhile

from pygments.lexer import Lexer
from rich.style import Style
from rich.text import Text

from stepwatch.model.diffs import Change, FileDiff, Hunk
from stepwatch.model.text import one_line
from stepwatch.ui.highlight import Spans, changed_words, lexer_for, partners, syntax
from stepwatch.ui.lines import Line, fit, styled
from stepwatch.ui.theme import Palette

_CHUNK = 120
"""Lines that are lexed at a time, when the first of them comes into view."""
_SIDES = {"+": "added", "-": "removed"}


class _Painter:
    def __init__(self, hunk: Hunk, lexer: Lexer | None, palette: Palette) -> None:
        self.signs = "".join(line[:1] or " " for line in hunk.lines)
        # A closing carriage return is noise, unless it is the very thing that changed.
        all_crlf = all(line.endswith("\r") for line in hunk.lines if line[:1] != "\\")
        self.texts = [
            fit(line[1:-1] if all_crlf and line[-1] == "\r" else line[1:]) for line in hunk.lines
        ]
        self._lexer, self._palette = lexer, palette
        self._partners = partners(self.signs)
        self._spans: dict[int, Spans] = {}

    def _lex_around(self, index: int) -> None:
        first = index - index % _CHUNK
        chunk = range(first, min(first + _CHUNK, len(self.texts)))
        for side in (" -", " +"):
            rows = [row for row in chunk if self.signs[row] in side]
            spans = syntax(self._lexer, [self.texts[row] for row in rows])
            self._spans.update(zip(rows, spans, strict=True))

    def paint(self, index: int, text: Text) -> None:
        if index not in self._spans:
            self._lex_around(index)
        for start, end, colour in self._spans.get(index, ()):
            text.stylize(self._palette.ink(colour), start, end)
        if index in self._partners:
            mark = self._palette.paper(f"{_SIDES[self.signs[index]]}_word") + Style(bold=True)
            for start, end in changed_words(self.texts[index], self.texts[self._partners[index]]):
                text.stylize(mark, start, end)


def diff_lines(files: Sequence[FileDiff], palette: Palette, *, lead_in: bool = True) -> list[Line]:
    lines: list[Line] = []
    hunks = [hunk for file in files for hunk in file.hunks]
    last = max((max(h.old_start, h.new_start) + len(h.lines) for h in hunks), default=0)
    for file in files:
        lines.append(_heading(file, palette))
        lexer = lexer_for(file.path.rpartition("/")[2]) if file.hunks else None
        for number, hunk in enumerate(file.hunks):
            if number:
                lines.append(Line("⋮", palette.ink("muted"), gutter=" " * (len(str(last)) - 1)))
            unchanged = (
                0 if lead_in else len([*takewhile(lambda line: line[:1] == " ", hunk.lines)])
            )
            lines += islice(_hunk_lines(hunk, lexer, len(str(last)), palette), unchanged, None)
    return lines


def _heading(file: FileDiff, palette: Palette) -> Line:
    names = [one_line(name, 1000) for name in (file.old_path, file.path) if name]
    text = Text().append(" → ".join(names), palette.ink("accent", bold=True))
    what = {Change.ADDED: "new", Change.DELETED: "deleted", Change.RENAMED: "moved"}
    if details := ", ".join(filter(None, [what.get(file.change), one_line(file.note)])):
        text.append(f"  {details}", palette.ink("muted"))
    line = styled(text)
    return Line(line.text, palette.paper("panel"), line.paint)


def _hunk_lines(hunk: Hunk, lexer: Lexer | None, digits: int, palette: Palette) -> Iterator[Line]:
    painter, muted = _Painter(hunk, lexer, palette), palette.ink("muted")
    papers = {sign: palette.paper(name) for sign, name in _SIDES.items()}
    inks = {"+": palette.ink("good"), "-": palette.ink("bad")}
    old, new, plain = hunk.old_start, hunk.new_start, Style()
    for index, (sign, text) in enumerate(zip(painter.signs, painter.texts, strict=True)):
        if sign == "\\":
            yield Line(text.strip(), muted, gutter=" " * (digits + 3))
            continue
        number = (old if sign == "-" else new) if hunk.old_start or hunk.new_start else ""
        old, new = old + (sign != "+"), new + (sign != "-")
        gutter, paint = f"{number:>{digits}} {sign} ", partial(painter.paint, index)
        yield Line(text, papers.get(sign, plain), paint, gutter, inks.get(sign, muted), True)
