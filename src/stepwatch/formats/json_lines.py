"""The records of a file of JSON lines, each once however often the file is rewritten."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stepwatch.formats.document import parse
from stepwatch.formats.repeats import RepeatFilter
from stepwatch.formats.tail import Tail
from stepwatch.formats.untyped import Fields

DAMAGED_RECORD: Fields = {}
"""Stands for a line that could not be read."""


class JsonLines:
    def __init__(self, path: Path) -> None:
        self._tail = Tail(path)
        self._repeats = RepeatFilter()

    def records(self, final: bool) -> Iterator[Fields]:
        """Yields the records that are new. It is safe to stop early."""
        for line in self._tail:
            record = _decode(line)
            if self._is_new(line, record):
                yield record
        if not final:
            return
        line = self._tail.unfinished()
        record = _decode(line)
        if record is not DAMAGED_RECORD:
            self._tail.drop_unfinished()
            if self._is_new(line, record):
                yield record

    def _is_new(self, line: bytes, record: Fields) -> bool:
        key = hash(line.translate(None, b" "))  # What rewrites the file may space it otherwise.
        return self._repeats.is_new(key, self._tail.restarts, may_repeat="timestamp" not in record)


def last_records(path: Path, size: int) -> Iterator[Fields]:
    """Gives the whole records in a file's last `size` bytes, newest first, if it can be read."""
    lines = []
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
        lines = file.read(size).splitlines()
    return filter(None, map(_decode, reversed(lines)))


def _decode(line: bytes) -> Fields:
    try:
        record = parse(line)
    except ValueError:
        return DAMAGED_RECORD
    return record if isinstance(record, dict) else DAMAGED_RECORD
