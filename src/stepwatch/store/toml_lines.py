"""Finds the line of a key in a TOML file, for an error. Only an error pays for loading tomlkit.

tomlkit keeps no positions, but it keeps each item's comment. So it is given the text with a
comment at the end of every line, which holds that line's number.
"""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import tomlkit
from tomlkit.container import Container
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Item, Table

KeyPath = tuple[str | int, ...]
"""The keys that lead to a value, with a position for each list of tables."""


class _Written(NamedTuple):
    """A table's title, or a key with its value."""

    path: KeyPath
    line: int
    value: str


def line_of(text: str, path: KeyPath, item: str = "") -> int:
    """Gives the line of a key, or that of its table if the key is absent.

    `item`: a text in the key's list, whose own line is wanted.
    """
    try:
        document = tomlkit.parse(_with_numbers(text))
    except TOMLKitError:  # It allows less nesting than tomllib, which has read the file.
        return 1
    written = sorted(_written_in(document, ()), key=lambda each: each.line)
    if not written:
        return 1
    nearest = max(written, key=lambda each: _shared_length(each.path, path))
    inside = [f'"{item}"', f"'{item}'"] if item else []
    if nearest.path != path:  # The key may be in an inline table, in a list of several lines.
        inside.append(str(path[-1]))
    for wanted in inside:
        before, found, _ = nearest.value.partition(wanted)
        if found:
            return nearest.line + before.count("\n")
    return nearest.line


def _with_numbers(text: str) -> str:
    """Adds the comments. In a text of several lines, nothing may follow a closing backslash."""
    lines = []
    for number, line in enumerate(text.split("\n"), 1):
        is_continued = line.rstrip().endswith("\\")
        lines.append(line if is_continued else f"{line} #{number}")
    return "\n".join(lines)


def _written_in(container: Container, path: KeyPath) -> Iterator[_Written]:
    for key, item in container.body:
        if key is None:
            continue
        if isinstance(item, AoT):
            for position, table in enumerate(item.body):
                yield from _written_as(table, (*path, key.key, position))
        else:
            yield from _written_as(item, (*path, key.key))


def _written_as(item: Item, path: KeyPath) -> Iterator[_Written]:
    value = "" if isinstance(item, Table) else item.as_string()
    last_line = item.trivia.comment.rpartition("#")[2]
    if last_line.isdecimal():
        yield _Written(path, int(last_line) - value.count("\n"), value)
    if isinstance(item, Table):
        yield from _written_in(item.value, path)


def _shared_length(one: KeyPath, other: KeyPath) -> int:
    pairs = zip(one, other, strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
