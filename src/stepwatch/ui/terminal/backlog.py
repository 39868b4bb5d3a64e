"""Output that waits to be parsed, in order with the changes of size."""

import re
from collections import deque
from dataclasses import dataclass

LIMIT = 4 << 20
"""Live bytes that may wait. The agent cannot be slowed, so past this the oldest are dropped."""

# Resets, private modes and keyboard protocols: they outlive the text around them.
_SETTING = re.compile(rb"\x1b(?:c|\[\?[\d;]{1,40}[hl]|\[[<=>][\d;]{0,12}[um])")
_KEPT_SETTINGS = 256
_BOUNDARY = re.compile(rb"[\r\n\x1b]")
_CANCEL = b"\x18"


@dataclass(frozen=True, slots=True)
class Resize:
    columns: int
    rows: int


@dataclass(frozen=True, slots=True)
class Output:
    data: bytearray
    live: bool


class Backlog:
    def __init__(self) -> None:
        self._items: deque[Resize | Output] = deque()
        self._live = 0
        self._replayed = 0

    def __bool__(self) -> bool:
        return bool(self._items)

    @property
    def replaying(self) -> bool:
        return self._replayed > 0

    def resize(self, columns: int, rows: int) -> None:
        if self._items and isinstance(self._items[-1], Resize):
            self._items.pop()
        self._items.append(Resize(columns, rows))

    def replay(self, data: bytes) -> None:
        if data:
            self._items.append(Output(bytearray(data), live=False))
            self._replayed += len(data)

    def add(self, data: bytes) -> None:
        last = self._items[-1] if self._items else None
        if isinstance(last, Output) and last.live:
            last.data.extend(data)
        else:
            self._items.append(Output(bytearray(data), live=True))
        self._live += len(data)
        if self._live > LIMIT:
            self._shed()

    def take(self, limit: int) -> Resize | Output:
        """The next change of size, or up to `limit` bytes."""
        item = self._items[0]
        if isinstance(item, Resize):
            return self._items.popleft()
        piece = Output(item.data[:limit], item.live)
        del item.data[:limit]
        if not item.data:
            self._items.popleft()
        if item.live:
            self._live -= len(piece.data)
        else:
            self._replayed -= len(piece.data)
        return piece

    def _shed(self) -> None:
        """Drops the oldest text but keeps its settings, so that keys are still encoded right."""
        for item in self._items:
            excess = self._live - LIMIT // 2
            if excess > 0 and isinstance(item, Output) and item.live:
                data, before = item.data, len(item.data)
                boundary = _BOUNDARY.search(data, excess, excess + 4096)
                cut = boundary.start() if boundary else excess
                newest_first = dict.fromkeys(reversed(_SETTING.findall(bytes(data[:cut]))))
                data[:cut] = _CANCEL + b"".join(reversed(list(newest_first)[:_KEPT_SETTINGS]))
                self._live += len(data) - before
