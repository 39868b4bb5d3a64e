"""Bounded, forgiving reads of a project's files. What cannot be read or parsed counts as empty."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from stepwatch.decoding import decode_unicode
from stepwatch.files import read_small

MAX_TEXT_SIZE = 4_000_000
_HEAD_SIZE = 1000
_SAYS_GENERATED = re.compile(rb"(auto(matically)?[- ]?|code |is |was |@)generated", re.IGNORECASE)


def text_of(path: Path, max_size: int = MAX_TEXT_SIZE) -> str:
    """Reads the start of a regular file, with `\\n` line ends and no byte-order mark."""
    data = read_small(path, max_size)
    return re.sub("\r\n?", "\n", decode_unicode(data))


def head_of(path: str) -> bytes:
    """Reads the first bytes of a regular file."""
    return read_small(Path(path), _HEAD_SIZE)


def is_made_by_a_tool(path: str) -> bool:
    """Whether a file is binary, or says that it was generated."""
    head = head_of(path)
    return b"\0" in head or bool(_SAYS_GENERATED.search(head))


def read_json(path: Path) -> object:
    return _parsed(json.loads, path)


def read_toml(path: Path) -> object:
    return _parsed(tomllib.loads, path)


def _parsed(parse: Callable[[str], object], path: Path) -> object:
    try:
        return parse(text_of(path))
    except (ValueError, RecursionError):
        return None


def table(value: object, *keys: str) -> dict[str, object]:
    """Gives the table under `keys`. It is empty if something else is there."""
    for key in keys:
        value = table(value).get(key)
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """Gives the strings of a field that holds one or a list."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


def has(folder: Path, *names: str) -> bool:
    """Whether one of `names` is a regular file there."""
    return any(os.path.isfile(folder / name) for name in names)


def entries(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    """Yields what a folder holds, in no order."""
    with suppress(OSError, ValueError), os.scandir(folder) as found:
        yield from found


def distinct(folders: Iterable[Path]) -> list[Path]:
    """Gives the first of the paths that lead to each folder."""
    first: dict[str, Path] = {}
    for folder in folders:
        first.setdefault(os.path.realpath(folder), folder)
    return list(first.values())
