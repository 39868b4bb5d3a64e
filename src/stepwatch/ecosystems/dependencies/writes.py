"""A file that someone wrote inside a dependency folder, and how such files are looked for."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from stepwatch.ecosystems.reading import text_of
from stepwatch.model.text import one_line, path_text

_TELLING = re.compile(r"\b_?exit(Code)?\s*[(=]\s*0|\bexit 0")
_SAYS_GENERATED = re.compile(rb"(auto(matically)?[- ]?|code |is |was |@)generated", re.IGNORECASE)
_SHOWN = 4


class HandWrite(NamedTuple):
    path: str
    """From the project's root, if it lies inside."""
    at: float
    line: int
    """The number of the first of `lines`."""
    lines: tuple[str, ...]


def described(root: Path, file: Path, changed: range) -> HandWrite | None:
    """`changed` holds the indexes of the new lines, where they are known."""
    try:
        at = file.lstat().st_ctime
        text = f"→ {file.readlink()}" if file.is_symlink() else text_of(file)
    except OSError:
        return None
    lines = text.split("\n")
    changed = range(len(lines))[changed.start : changed.stop] or range(len(lines))
    first = next((n for n in changed if _TELLING.search(lines[n][:500])), changed[0])
    shown = tuple(map(one_line, lines[first : min(first + _SHOWN, changed.stop)]))
    while shown and not shown[-1]:
        shown = shown[:-1]
    name = file.relative_to(root) if file.is_relative_to(root) else file
    return HandWrite(path_text(os.fsencode(name)), at, first + 1, shown)


def head(file: str) -> bytes:
    """Of a regular file."""
    with suppress(OSError), open(file, "rb") as opened:
        return opened.read(1000)
    return b""


def is_made_by_a_tool(file: str) -> bool:
    start = head(file)
    return b"\0" in start or bool(_SAYS_GENERATED.search(start))


def entries(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as found:
        yield from found


def written_at(info: os.stat_result) -> float:
    """A new link to a file, from any other project, moves its ctime."""
    return info.st_mtime if info.st_nlink > 1 else info.st_ctime
