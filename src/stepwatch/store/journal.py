"""A run's events, one JSON object a line, after a line that gives the format."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import msgspec

from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.model.events import Event, Skipped
from stepwatch.store.locks import Lock
from stepwatch.store.project import FORMAT, Project, newer_format

CLOCK_LAG = 0.02
"""Files are dated by a coarser clock than steps are."""
MAX_LINE_BYTES = 200_000_000
"""Far more than the longest event, a checkpoint that names every file of the largest project."""
encode_event = msgspec.json.Encoder().encode
_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
decode_event = _decoder.decode


class _Header(msgspec.Struct):
    stepwatch_journal: int


def _format(line: bytes) -> int | None:
    """Gives the format that a journal's first line states. None if it is no such line."""
    try:
        return msgspec.json.decode(line, type=_Header).stepwatch_journal
    except (msgspec.MsgspecError, UnicodeError):
        return None


def is_journal(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return _format(file.readline(200)) is not None
    except OSError:
        return False


def read_journal(path: Path, size: int | None = None) -> Iterator[Event]:
    """Yields the events in the first `size` bytes, less a last line that is still being written."""
    try:
        with path.open("rb") as file:
            header = file.readline(MAX_LINE_BYTES)
            found, offset = _format(header), len(header)
            if found is None:
                yield Skipped(0)
            elif found > FORMAT:
                raise newer_format(f"the journal {path}", found)
            while line := file.readline(MAX_LINE_BYTES):
                offset += len(line)
                if len(line) == MAX_LINE_BYTES:
                    cause = f"the journal {path} has a line of over {MAX_LINE_BYTES:,} bytes"
                    raise StepwatchError(cause, "it is damaged: use another copy of it")
                is_past_size = size is not None and offset > size
                if is_past_size or not line.endswith(b"\n"):
                    return
                try:
                    yield decode_event(line)
                except (msgspec.MsgspecError, UnicodeError):
                    yield Skipped(0)
    except OSError as error:
        raise StepwatchError(
            f"cannot read the journal {path}: {error.strerror}", "check its owner and permissions"
        ) from None


def new_journal(project: Project, opening: Callable[[str], Iterable[Event]]) -> Path:
    """Writes a new run's journal, with the events that `opening` makes from the run's id.

    Its name is that id. Ids sort by age, whatever the clock does.
    """
    earlier = project.journals()
    number = earlier[0].stem.partition("-")[0] if earlier else ""
    count = int(number) + 1 if number.isdigit() else 1
    path = project.runs / f"{count:06}-{time.strftime('%Y%m%d')}-{os.urandom(2).hex()}.jsonl"
    write_journal(path, opening(path.stem))
    return path


def write_journal(path: Path, events: Iterable[Event]) -> None:
    """Writes a whole journal, in place of any that is there."""
    lines = map(encode_event, chain([_Header(FORMAT)], events))
    replace_file(path, b"".join(line + b"\n" for line in lines))


class Journal:
    """Appends to a journal. What a full disk refuses is kept, and goes out with the next write."""

    def __init__(self, path: Path, timeout: float = 0.0) -> None:
        self.path = path
        next(read_journal(path, 0), None)  # Refuses a newer format before anything is changed.
        self._lock = Lock(path)
        if not self._lock.acquire(timeout):
            raise StepwatchError(f"run {path.stem} is being written to", "try again in a moment")
        self._handle = os.open(path, os.O_RDWR | os.O_APPEND)
        self.size = self._size_of_whole_lines()
        os.ftruncate(self._handle, self.size)  # A line that a crash cut was never acknowledged.
        self.unwritten = bytearray()

    def _size_of_whole_lines(self) -> int:
        end = os.fstat(self._handle).st_size
        while end:
            start = max(end - 65536, 0)
            found = os.pread(self._handle, end - start, start).rfind(b"\n")
            if found >= 0:
                return start + found + 1
            end = start
        return 0

    def append(self, line: bytes) -> None:
        self.unwritten += line + b"\n"
        self.flush()

    def flush(self) -> None:
        """Writes all that is unwritten, or else raises and leaves none of it in the file."""
        written = 0
        try:
            while written < len(self.unwritten):
                written += os.write(self._handle, self.unwritten[written:])
        except OSError:
            with suppress(OSError):
                os.ftruncate(self._handle, self.size)
            raise
        self.size += written
        self.unwritten.clear()

    def sync(self) -> None:
        os.fsync(self._handle)

    def close(self) -> None:
        with suppress(OSError):
            self.flush()
        os.close(self._handle)
        self._lock.release()


def agents_times(journals: Iterable[Path]) -> Iterator[tuple[float, float]]:
    """Yields when the first step of each run began and its last one ended. It folds no run."""
    for journal in journals:
        with suppress(OSError, ValueError, msgspec.MsgspecError):
            data = journal.read_bytes()
            places = data.index(b'\n{"event":"CallStarted"'), data.rindex(b'\n{"event":"CallEnded"')
            first, last = (data[at + 1 : data.index(b"\n", at + 1)] for at in places)
            yield msgspec.json.decode(first)["at"] - CLOCK_LAG, msgspec.json.decode(last)["at"]
