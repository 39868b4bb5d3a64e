"""A line of a file, as a diff or a program's output names it, and where that is today."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from stepwatch.model.text import without_escapes
from stepwatch.model.verdicts import Failure
from stepwatch.shell.named_paths import is_foreign

MAX_PLACES = 200
"""Of those that an output names, the ones that are looked for on disk."""
_MAX_SEARCHED_BYTES = 5_000_000
"""Of a file in which a line that has moved is looked for."""
_MAX_LINE_LENGTH = 1000
_FILE_AND_LINE = re.compile(
    r'File "([^"]+)", line (\d{1,9})'
    r"|(?<![^\s(\[\"'=])(?:file://)?([^\s:(\[\"'=]+\.\w+)[:(](\d{1,9})"  # a.x:3, a.x(3,1)
)
_FILE_WITH_SPACES_AND_LINE = re.compile(r"(?:^|\()(?:file://)?([^:()]+\.\w+):(\d{1,9})")
"""At the start of a line, or in a stack frame's brackets."""


@dataclass(frozen=True)
class FilePlace:
    path: str
    line: int = 0
    """From 1; 0 if it is not known."""
    text: str = ""
    """What stood there."""


def places_in(output: str) -> Iterator[FilePlace]:
    """Yields each file and line that a program's output names."""
    for whole_line in without_escapes(output).split("\n"):
        line = whole_line[:_MAX_LINE_LENGTH]
        for match in _FILE_WITH_SPACES_AND_LINE.finditer(line.strip()):
            if " " in match[1]:
                yield FilePlace(match[1], int(match[2]))
        for match in _FILE_AND_LINE.finditer(line):
            path, number = filter(None, match.groups())
            yield FilePlace(path, int(number))


def places_of_failure(failure: Failure, root: Path) -> Iterator[FilePlace]:
    """Yields the project's places that a failure names, those in its own file first."""
    named = islice(places_in(failure.output), MAX_PLACES)
    in_project = [place for place in named if not _lies_elsewhere(place.path, root)]
    own_name = os.path.basename(failure.file)
    yield from (place for place in in_project if os.path.basename(place.path) == own_name)
    yield from in_project
    yield FilePlace(failure.file)


def _lies_elsewhere(path: str, root: Path) -> bool:
    """Whether a file is a dependency's, or lies outside the project as a standard library does."""
    if is_foreign(path):
        return True
    return os.path.isfile(root / path) and not (root / path).is_relative_to(root)


def locate(place: FilePlace, root: Path, folders: Sequence[str] = ()) -> tuple[Path, int] | None:
    """Finds the file and its line. Some runners name a file from one of `folders`."""
    path = Path(place.path)
    candidates = [root / folder / path for folder in (*folders, "")]
    if path.is_absolute():  # It may be that of a clean room, which is gone.
        candidates += [root.joinpath(*path.parts[start:]) for start in range(1, len(path.parts))]
    for file in candidates:
        if os.path.isfile(file):
            return Path(os.path.normpath(file)), _line_today(file, place)
    return None


def _line_today(file: Path, place: FilePlace) -> int:
    """The nearest line with the same text, since later steps may have moved it."""
    wanted = place.text.strip()
    if not wanted:
        return place.line
    try:
        with file.open("rb") as stream:
            lines = stream.read(_MAX_SEARCHED_BYTES).decode(errors="replace").split("\n")
    except OSError:
        return place.line
    same = (n for n, line in enumerate(lines, 1) if line.strip() == wanted)
    return min(same, key=lambda n: abs(n - place.line), default=place.line)
