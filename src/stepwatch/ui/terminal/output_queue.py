"""Output that waits to be parsed, in order with the changes of size."""

import re
from collections import deque
from dataclasses import dataclass

from stepwatch.supervisor.process.backlog import MODE

# The agent cannot be slowed, so past either limit the oldest live output is dropped. Lines have
# their own because each costs a scroll: 4 MB of short ones would take a minute to parse.
MAX_BYTES = 4 << 20
MAX_LINES = 10_000

# Like modes, resets outlive the text, and queries are waited for.
_LASTING = re.compile(MODE.pattern + rb"|\x1b(?:c|\[\?u|\[[>?]?\d?[cn])")
_MAX_LASTING = 256
_FEW_LINES = re.compile(rb"(?:.*\n){16}")
_BOUNDARY = re.compile(rb"[\r\n\x1b]")
_CANCEL = b"\x18"


@dataclass(frozen=True, slots=True)
class QueuedResize:
    columns: int
    rows: int


@dataclass(frozen=True, slots=True)
class QueuedOutput:
    data: bytearray
    live: bool
    """It is not from before this screen attached, so its queries are answered."""


class OutputQueue:
    def __init__(self) -> None:
        self._items: deque[QueuedResize | QueuedOutput] = deque()
        self._live_bytes = 0
        self._live_lines = 0
        self._replayed_bytes = 0

    def __bool__(self) -> bool:
        return bool(self._items)

    @property
    def is_replaying(self) -> bool:
        return self._replayed_bytes > 0

    def resize(self, columns: int, rows: int) -> None:
        if self._items and isinstance(self._items[-1], QueuedResize):
            self._items.pop()
        self._items.append(QueuedResize(columns, rows))

    def replay(self, data: bytes) -> None:
        if data:
            data = _without_floods(data)
            self._items.append(QueuedOutput(bytearray(data), live=False))
            self._replayed_bytes += len(data)

    def add(self, data: bytes) -> None:
        last = self._items[-1] if self._items else None
        if isinstance(last, QueuedOutput) and last.live:
            last.data.extend(data)
        else:
            self._items.append(QueuedOutput(bytearray(data), live=True))
        self._live_bytes += len(data)
        self._live_lines += data.count(b"\n")
        if self._live_bytes > MAX_BYTES or self._live_lines > MAX_LINES:
            self._drop_oldest()

    def take(self, limit: int) -> QueuedResize | QueuedOutput:
        """Takes the next change of size, or up to `limit` bytes and a few lines."""
        item = self._items[0]
        if isinstance(item, QueuedResize):
            return self._items.popleft()
        lines = _FEW_LINES.match(item.data, 0, limit)
        size = lines.end() if lines else limit
        piece = QueuedOutput(item.data[:size], item.live)
        del item.data[:size]
        if not item.data:
            self._items.popleft()
        if item.live:
            self._live_bytes -= len(piece.data)
            self._live_lines -= piece.data.count(b"\n")
        else:
            self._replayed_bytes -= len(piece.data)
        return piece

    def _drop_oldest(self) -> None:
        """Drops output down to half the limits. Its modes stay, so that keys are encoded right."""
        for item in self._items:
            if isinstance(item, QueuedResize) or not item.live:
                continue
            data = item.data
            size = len(data)
            lines = data.count(b"\n")
            cut = _start_of_last(data, lines - (self._live_lines - MAX_LINES // 2))
            excess = self._live_bytes - MAX_BYTES // 2
            if excess > cut:
                boundary = _BOUNDARY.search(data, excess, excess + 4096)
                cut = boundary.start() if boundary else excess
            if not cut:
                return
            lasting = [match[0] for match in _LASTING.finditer(bytes(data[:cut]))]
            newest_first = dict.fromkeys(reversed(lasting))
            data[:cut] = _CANCEL + b"".join(reversed(list(newest_first)[:_MAX_LASTING]))
            self._live_bytes += len(data) - size
            self._live_lines += data.count(b"\n") - lines


def _without_floods(data: bytes) -> bytes:
    """Cuts the middle out of very long runs of plain lines, which leave no mark on the screen."""
    if data.count(b"\n") <= MAX_LINES:
        return data
    runs = data.split(b"\x1b")
    for index, run in enumerate(runs):
        if len(run) > MAX_LINES and run.count(b"\n") > MAX_LINES:
            runs[index] = run[: run.index(b"\n") + 1] + run[_start_of_last(run, MAX_LINES // 2) :]
    return b"\x1b".join(runs)


def _start_of_last(data: bytes | bytearray, lines: int) -> int:
    """Where the last `lines` whole lines begin."""
    if lines < 0:
        return len(data)
    earlier, *last = data.rsplit(b"\n", lines + 1)
    return len(earlier) + 1 if len(last) > lines else 0
