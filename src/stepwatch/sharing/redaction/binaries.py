"""Finds secrets in a binary file, where values stand back to back with no word boundary.

A SQLite file is also read by its rows, where a value is whole and has a name.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from stepwatch.sharing.redaction.encodings import decode
from stepwatch.sharing.redaction.known_values import KnownValues
from stepwatch.sharing.redaction.names import CUES, kind_of_name
from stepwatch.sharing.redaction.private_keys import find_keys
from stepwatch.sharing.redaction.shapes import has_token_anywhere
from stepwatch.sharing.redaction.values import (
    Grade,
    grade,
    is_generated,
    is_made_up,
    is_passphrase,
    words_of,
)
from stepwatch.store.program_data import SQLITE

_CONTROLS = bytes([*range(0x07), *range(0x0E, 0x1B), *range(0x1C, 0x20)])
"""The control characters that neither source nor a terminal's output has."""
_PRINTABLE = bytes([*range(0x20, 0x7F), *range(0xA0, 0x100)])
_CLASSES = b"0" + bytes(b"?c"[code in _PRINTABLE] for code in range(1, 256))
"""Turns each byte into `c` for a character of Latin-1, `0` for zero, or `?`."""
_WIDE_RUNS = {
    2: re.compile(b"c0" * 5 + b"(?:c0)*+c?"),
    4: re.compile(b"c000" * 5 + b"(?:c000)*+c?"),
}
"""Text in UTF-16 and UTF-32 of either byte order, by the size of a character."""

SIDE_FILES = b"-wal", b"-journal"
"""The endings of the files beside a database that hold pages of it."""
_PAGE_SIZE, _JOURNAL_MODE, _FREE_PAGES = slice(16, 18), slice(18, 20), slice(36, 40)
_LINK_SIZE = 4
_NAME = re.compile(r"[A-Za-z_][\w.:/ -]{1,63}")
_CUE = re.compile("|".join(CUES.split()))
_VALUE_COLUMN = re.compile(r"(?i)val(?:ue)?\Z")
_AMBIGUOUS_NAMES = "token", "pass", "pwd", "pin", "mnemonic"
"""Parsers have tokens, tests pass, `pwd` is a folder, and chips have pins and mnemonics."""


def is_binary(data: bytes) -> bool:
    """Whether this is no text. Some formats, such as protobuf, may have no zero byte."""
    decoded = decode(data)
    if not decoded:
        return True
    if decoded.encoding != "utf-8":
        data = decoded.text.encode(errors="replace")
    return len(data.translate(None, _CONTROLS)) < len(data)


def has_secret(data: bytes, known: KnownValues) -> bool:
    """Whether a known value, a token or a private key stands anywhere in these bytes."""
    return any(
        known.is_anywhere_in(text) or has_token_anywhere(text) or any(find_keys(text))
        for text in _readings(data)
    )


def _readings(data: bytes) -> Iterator[str]:
    """Yields the bytes read as UTF-8, and then the wide text among them."""
    yield data.decode(errors="surrogateescape")
    classes = data.translate(_CLASSES)
    for size, pattern in _WIDE_RUNS.items():
        runs = [data[run.start() : run.end() : size] for run in pattern.finditer(classes)]
        yield b"\n".join(runs).decode("latin-1")


class DatabaseRows(NamedTuple):
    """What the tables of a database hold."""

    text: str
    """Every text and blob once, set apart so that no value reads as part of the next."""
    secrets: dict[str, str]
    """The kind of each value that stands under a secret's name."""


def is_database(data: bytes) -> bool:
    """Whether these bytes are a SQLite file."""
    return data.startswith(SQLITE)


def read_database(data: bytes) -> DatabaseRows | None:
    """Returns what the tables hold, or None if they cannot be read to their end."""
    image = bytearray(data)
    image[_JOURNAL_MODE] = b"\1\1"  # A database in memory cannot be in WAL mode.
    values: dict[str, None] = {}
    secrets: dict[str, str] = {}
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            database.deserialize(image)
            database.text_factory = _as_text
            for columns, rows in _tables(database):
                for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
                    texts = {_as_text(cell) for cell in cells if isinstance(cell, str | bytes)}
                    values.update(dict.fromkeys(sorted(texts)))
                    secrets.update(_in_column(column, cells))
                secrets.update(_in_named_rows(columns, rows))
    except (sqlite3.Error, UnicodeError):
        return None
    return DatabaseRows("\n\0\n".join(values), secrets)


def joined_pages(data: bytes) -> bytes:
    """Returns the pages without the link that starts each, if the database has free pages.

    A long value runs on over several pages. After its row is deleted, only this joins it again.
    """
    size = int.from_bytes(data[_PAGE_SIZE])
    if size == 1:
        size = 65_536
    if not size or not any(data[_FREE_PAGES]):
        return b""
    return b"".join(data[at + _LINK_SIZE : at + size] for at in range(0, len(data), size))


def _tables(database: sqlite3.Connection) -> Iterator[tuple[list[str], list[tuple[object, ...]]]]:
    """Yields the columns and a batch of rows at a time. Views and computed columns never run."""
    stored = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
    for (table,) in database.execute(stored).fetchall():
        names = database.execute("SELECT name FROM pragma_table_info(?)", [table])
        columns = [name for (name,) in names]
        cursor = database.execute(
            f"SELECT {', '.join(map(_quoted_name, columns))} FROM {_quoted_name(table)}"
        )
        while rows := cursor.fetchmany(10_000):
            yield columns, rows


def _in_column(name: str, cells: tuple[object, ...]) -> Iterator[tuple[str, str]]:
    """Yields each secret in a column that is named as one, with its kind."""
    kind = kind_of_name(name)
    if not kind:
        return
    for cell in cells:
        value = _as_text(cell)
        if cell is None or len(value) < 4:
            continue
        if kind == "key":
            is_secret = not isinstance(cell, bytes) and is_generated(value)
        elif name.lower() in _AMBIGUOUS_NAMES:
            is_secret = is_made_up(value)
        else:
            is_secret = True
        if is_secret:
            yield value, kind


def _in_named_rows(columns: list[str], rows: list[tuple[object, ...]]) -> Iterator[tuple[str, str]]:
    """Yields each secret in a row such as `('smtp_password', '…')`, with its kind."""
    value_columns = [at for at, column in enumerate(columns) if _VALUE_COLUMN.search(column)]
    for name_column in range(len(columns)):
        candidates = value_columns or [name_column + 1]
        places = [at for at in candidates if at != name_column and at < len(columns)]
        if places:
            yield from _named_by_column(rows, name_column, places)


def _named_by_column(
    rows: list[tuple[object, ...]], name_column: int, value_columns: list[int]
) -> Iterator[tuple[str, str]]:
    """Yields the secrets in the rows that have a secret's name in one column, with their kinds."""
    for row in rows:
        name = row[name_column]
        if not (isinstance(name, str) and _NAME.fullmatch(name) and _CUE.search(name.lower())):
            continue
        kind = kind_of_name(name)
        if not kind:
            continue
        for at in value_columns:
            value = _as_text(row[at])
            if _is_secret_in_row(name, kind, value):
                yield value, kind


def _is_secret_in_row(name: str, kind: str, value: str) -> bool:
    """Whether the value in a named row is a secret, and not a label or a translation."""
    if kind == "key":
        return is_generated(value)
    if is_made_up(value) or is_passphrase(value):
        return True
    is_setting = len(words_of(name)) > 1 and " " not in name + value
    return is_setting and kind != "token" and grade(value) >= Grade.WORDS


def _as_text(cell: object) -> str:
    return cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else str(cell)


def _quoted_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
