"""A session's file: lines that are appended, or in older versions one document, written anew."""

import time
from collections.abc import Iterator
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.formats.document import FileHead, read_json
from stepwatch.formats.json_keys import outer_keys
from stepwatch.formats.json_lines import JsonLines
from stepwatch.formats.tail import version_of
from stepwatch.formats.untyped import Fields, fields

_QUIET_SECONDS = 1.0


def is_session(head: FileHead) -> bool:
    if b'"projectHash"' not in head.data and b'"gemini"' not in head.data:
        return False
    keys = outer_keys(head.data)
    if keys >= {b"sessionId", b"projectHash"} or keys >= {b"lastUpdated", b"messages"}:
        return True
    return any(
        record.get("type") == "gemini" and record.keys() >= {"id", "timestamp", "content"}
        for record in head.records
    )


class SessionFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: JsonLines | None = None
        self._whole = False
        self._read: object = None

    def records(self, final: bool) -> Iterator[Fields]:
        """Yields each new line's record, or the whole document again whenever it has changed."""
        try:
            if not (self._lines or self._whole):
                self._detect_layout(final)
            if self._whole:
                yield from self._document()
        except (OSError, StepwatchError):
            if final and self._whole:
                raise
        if self._lines:
            yield from self._lines.records(final)

    def is_quiet(self) -> bool:
        """Whether the file has rested so long that no call of the last reply is still to come."""
        try:
            return bool(self._lines) and time.time() - self._path.stat().st_mtime > _QUIET_SECONDS
        except OSError:
            return False

    def _detect_layout(self, final: bool) -> None:
        start = FileHead(self._path).data.lstrip().replace(b"\r", b"\n")
        first, newline, rest = start.partition(b"\n")
        starts_with_record = newline and first.strip() != b"{"
        cannot_wait = final or len(start) > 2**17
        if b"messages" in outer_keys(start) and not rest.lstrip().startswith(b'{"'):
            self._whole = True
        elif starts_with_record or cannot_wait:
            self._lines = JsonLines(self._path)

    def _document(self) -> Iterator[Fields]:
        version = version_of(self._path.stat())
        if version != self._read:
            document = fields(read_json(self._path))
            self._read = version
            yield document
