"""The agent's recent terminal output, from which a UI that attaches rebuilds the screen."""

import re
from collections import deque

import msgspec

Pieces = list[tuple[int, int, bytes]]
"""Columns, rows, and the output that was printed at that size."""

_MAX_SIZE = 1_000_000
_MAX_PIECE = 64_000
MODE = re.compile(rb"\x1b\[(?:\?([\d;]{1,40})([hl])|[<>=][\d;]{0,12}u|>4[\d;]{0,12}m)")
"""A private mode or a keyboard protocol, which outlives the text around it."""


class Backlog:
    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size
        self.is_whole = True
        self._pieces: deque[tuple[tuple[int, int], bytearray]] = deque([(size, bytearray())])
        self._kept_size = 0
        self._modes: dict[bytes, bytes] = {}
        """The last word on each mode in the output that was dropped: mouse, paste, keys."""

    def resize(self, size: tuple[int, int]) -> None:
        self.size = size
        if not self._pieces[-1][1]:
            self._pieces.pop()
        self._pieces.append((size, bytearray()))

    def add(self, data: bytes) -> None:
        last = self._pieces[-1][1]
        last += data
        self._kept_size += len(data)
        if len(last) > _MAX_PIECE:  # Cut before an escape sequence, never inside one.
            cut = last.rfind(b"\x1b", -200)
            cut = cut if cut > 0 else len(last)
            self._pieces.append((self.size, last[cut:]))
            del last[cut:]
        while self._kept_size > _MAX_SIZE:
            self._drop(self._pieces.popleft()[1])

    def tail(self) -> bytes:
        """Gives the most recent output, enough to hold the last screen."""
        return b"".join(output for _, output in list(self._pieces)[-2:])

    def _drop(self, output: bytearray) -> None:
        self._kept_size -= len(output)
        self.is_whole = False
        for match in MODE.finditer(bytes(output)):
            if match[1]:
                self._modes |= {n: b"\x1b[?%s%s" % (n, match[2]) for n in match[1].split(b";")}
            else:
                self._modes[match[0][-1:]] = match[0]

    def encode(self) -> bytes:
        """Gives all that is kept, for `decode_backlog`. The dropped modes come first."""
        first = (*self._pieces[0][0], b"".join(self._modes.values()))
        pieces = [first, *((*size, bytes(output)) for size, output in self._pieces)]
        return msgspec.msgpack.encode(pieces)


def decode_backlog(payload: bytes) -> Pieces:
    return msgspec.msgpack.decode(payload, type=Pieces)
