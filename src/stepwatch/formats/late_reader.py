"""Follows a session of any format, which may not be there yet."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.formats.reader import Reader
from stepwatch.formats.registry import open_session
from stepwatch.model import events as ev


class LateReader:
    def __init__(self, path: Path) -> None:
        self.path, self.format = path, ""
        self.cwd: str | None = None
        self._reader: Reader | None = None

    def poll(self, *, final: bool = False) -> Iterator[ev.Event]:
        if self._reader is None:
            with suppress(StepwatchError):
                self._reader = open_session(self.path)
        reader = self._reader
        if reader:
            yield from reader.poll(final=final)
            self.format, self.cwd = reader.format, reader.cwd
