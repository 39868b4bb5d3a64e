"""Text as lines for the screen. Of a long text, only the lines that are asked for are made."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Generic, TypeVar, overload

from rich.style import Style
from rich.text import Text

from stepwatch.model.text import inert, only_colours

T = TypeVar("T")
MAX_LINE_LENGTH = 4000
"""Characters shown of one line."""
_PLAIN = Style()


@dataclass(frozen=True, slots=True)
class ScreenLine:
    text: str
    """It has no control characters and no tabs."""
    style: Style = _PLAIN
    paint: Callable[[Text], None] | None = None
    """Adds styles when the line first comes into view."""
    gutter: str = ""
    gutter_style: Style = _PLAIN
    is_code: bool = False
    """Code wraps at the edge, and prose between words."""
    target: object = None
    """What it leads to: a place in a file, a file of a diff, a failure, or an action's name."""
    beside: "ScreenLine | None" = None
    """The right half, in a diff with two sides."""
    whole: str = ""
    """What `text` was made from, if that may have been cut."""

    @property
    def halves(self) -> tuple["ScreenLine", ...]:
        if self.beside:
            return self, self.beside
        return (self,)


class LazyLines(Sequence[ScreenLine], Generic[T]):
    """A line for each item, made when it is asked for."""

    def __init__(self, items: Sequence[T], make: Callable[[T], ScreenLine]) -> None:
        self._items = items
        self._make = make

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> ScreenLine: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[ScreenLine]: ...
    def __getitem__(self, index: int | slice) -> ScreenLine | Sequence[ScreenLine]:
        if isinstance(index, slice):
            return LazyLines(self._items[index], self._make)
        return self._make(self._items[index])


def joined(*parts: Sequence[ScreenLine]) -> Sequence[ScreenLine]:
    """Puts the parts one after another, without making any of their lines."""
    starts = [0, *accumulate(map(len, parts))]

    def line(index: int) -> ScreenLine:
        part = bisect_right(starts, index) - 1
        return parts[part][index - starts[part]]

    return LazyLines(range(starts[-1]), line)


def displayable(text: str) -> str:
    """Cuts a line that is too long, and replaces its tabs and control characters."""
    shown = inert(text[:MAX_LINE_LENGTH]).expandtabs(4)
    if len(text) > MAX_LINE_LENGTH:
        shown += f"… {len(text) - MAX_LINE_LENGTH:,} more characters"
    return shown


def _split(text: str) -> list[str]:
    return text.replace("\r\n", "\n").rstrip("\n").split("\n")


def prose(
    text: str, style: Style = _PLAIN, gutter: str = "", target: object = None
) -> list[ScreenLine]:
    """Makes lines of a short text of stepwatch's own."""
    return [
        ScreenLine(displayable(line), style, gutter=gutter, target=target) for line in _split(text)
    ]


def verbatim(text: str) -> Sequence[ScreenLine]:
    """Makes lines of what someone wrote, of any length. Control characters show as signs."""
    return LazyLines(_split(text), lambda line: ScreenLine(displayable(line), whole=line))


def styled(text: Text, style: Style = _PLAIN, target: object = None) -> ScreenLine:
    """Makes a line of a text whose parts already have styles."""

    def paint(copy: Text) -> None:
        copy.spans = list(text.spans)

    return ScreenLine(text.plain, style, paint, target=target)


def program_output(text: str) -> Sequence[ScreenLine]:
    """Makes lines of what a program printed: with its colours, and no other escape sequence."""
    return LazyLines(_split(text), _printed_line)


def _printed_line(raw: str) -> ScreenLine:
    line = only_colours(raw).expandtabs(4)
    if "\x1b" not in line:
        return ScreenLine(displayable(line), whole=line)
    coloured = Text.from_ansi(line[:MAX_LINE_LENGTH])
    if len(line) > MAX_LINE_LENGTH:
        coloured.append("…")
    return ScreenLine(coloured.plain, paint=styled(coloured).paint, whole=line)
