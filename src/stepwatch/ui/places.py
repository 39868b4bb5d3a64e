"""A line of a file, as a diff or a program's output names it, and where that is today."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from stepwatch.model.text import without_escapes

_READ_MOST = 5_000_000
"""Bytes of a file in which a line that has moved is looked for."""
_LINE_MOST = 1000
_NAMED = re.compile(
    r'File "([^"]+)", line (\d{1,9})'  # Python
    r"|(?<![^\s(\[\"'=])(?:file://)?([^\s:(\[\"'=]+\.\w+)[:(](\d{1,9})"  # a.py:3, a.ts(3,1)
)
_BRACKETED = re.compile(r"(?:^|\()(?:file://)?([^:()]+\.\w+):(\d{1,9})")
"""A name with spaces, at the start of a line or in a stack frame."""


@dataclass(frozen=True)
class Place:
    path: str
    line: int = 0
    """From 1; 0 if it is not known."""
    text: str = ""
    """What stood there."""


def places_in(output: str) -> Iterator[Place]:
    for line in without_escapes(output).split("\n"):
        for match in _BRACKETED.finditer(line[:_LINE_MOST].strip()):
            if " " in match[1]:
                yield Place(match[1], int(match[2]))
        for match in _NAMED.finditer(line[:_LINE_MOST]):
            yield Place(match[1] or match[3], int(match[2] or match[4]))


def locate(place: Place, root: Path, folders: Sequence[str] = ()) -> tuple[Path, int] | None:
    """The file and its line. Some runners name a file from one of `folders`, not from the root."""
    path = Path(place.path)
    files = [root / folder / path for folder in (*folders, "")]
    if path.is_absolute():  # It may be that of a clean room, which is gone.
        files += [root.joinpath(*path.parts[start:]) for start in range(1, len(path.parts))]
    file = next(filter(os.path.isfile, files), None)
    return (Path(os.path.normpath(file)), _line_today(file, place)) if file else None


def _line_today(file: Path, place: Place) -> int:
    """Later steps may have moved it: the nearest line with the same text."""
    if not (wanted := place.text.strip()):
        return place.line
    try:
        with file.open("rb") as stream:
            lines = stream.read(_READ_MOST).decode(errors="replace").split("\n")
    except OSError:
        return place.line
    same = (n for n, line in enumerate(lines, 1) if line.strip() == wanted)
    return min(same, key=lambda n: abs(n - place.line), default=place.line)
