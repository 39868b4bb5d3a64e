"""The records of a file of JSON lines, each once however often the file is rewritten."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from stepwatch.readers.document import parse
from stepwatch.readers.tail import Tail
from stepwatch.readers.untyped import Fields

DAMAGED: Fields = {}
"""Stands for a line that could not be read."""


class JsonLines:
    def __init__(self, path: Path) -> None:
        self._tail = Tail(path)
        self._restarts = 0
        self._ever = Counter[int]()
        self._this_pass = Counter[int]()

    def records(self, final: bool) -> Iterator[Fields]:
        """Those that are new. It is safe to stop early."""
        for line in self._tail:
            if self._is_new(line, record := _decode(line)):
                yield record
        if final and (record := _decode(line := self._tail.unfinished())) is not DAMAGED:
            self._tail.drop_unfinished()
            if self._is_new(line, record):
                yield record

    def _is_new(self, line: bytes, record: Fields) -> bool:
        """A line with no time may rightly repeat, so it counts as often as the file has it."""
        if self._restarts != self._tail.restarts:
            self._restarts = self._tail.restarts
            self._this_pass.clear()
        key = hash(line)
        self._this_pass[key] = 1 if "timestamp" in record else self._this_pass[key] + 1
        new = self._this_pass[key] > self._ever[key]
        self._ever[key] += new
        return new


def _decode(line: bytes) -> Fields:
    try:
        record = parse(line)
    except ValueError:
        return DAMAGED
    return record if isinstance(record, dict) else DAMAGED
