"""Turns output into pictures, in time slices short enough that keys never wait."""

import asyncio
from collections.abc import Callable, Sequence
from time import monotonic

from stepwatch.ui.terminal.emulator import Emulator, Rgb
from stepwatch.ui.terminal.output_queue import Backlog, Resize
from stepwatch.ui.terminal.picture import Picture

FRAME_TIMEOUT = 0.5
"""Seconds that synchronized output may hold the picture; the agent may have died mid-frame."""

_PIECE = 512
_SLICE = 0.004
# A key crosses several message queues, one turn of the event loop each. A real pause lets it
# cross them all, where merely yielding would put a slice between every two.
_PAUSE = 0.001
_FLOOD_FRAME = 0.05
_KEY_TIME = 0.05


class Playback:
    def __init__(
        self, reply: Callable[[bytes], None], rang: Callable[[], None], changed: Callable[[], None]
    ) -> None:
        self._reply, self._rang, self._changed = reply, rang, changed
        self.emulator = Emulator(80, 24, self._frame_begins)
        self.picture = Picture()
        self._backlog = Backlog()
        self._size: tuple[int, int] | None = None
        self._colours: tuple[Rgb, Rgb] | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._next_slice: asyncio.TimerHandle | None = None
        self._frame_timeout: asyncio.TimerHandle | None = None
        self._deadline = self._parsed_at = self._shown_at = 0.0

    @property
    def replaying(self) -> bool:
        return self._backlog.replaying

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._wake()

    def stop(self) -> None:
        for timer in (self._next_slice, self._frame_timeout):
            if timer:
                timer.cancel()
        self._loop = self._next_slice = self._frame_timeout = None

    def feed(self, data: bytes) -> None:
        self._backlog.add(data)
        self._wake()

    def give_way(self) -> None:
        """Output that is already waiting waits on, until a key has had time to be painted."""
        if self._next_slice and self._loop:
            self._next_slice.cancel()
            self._next_slice = self._loop.call_later(_KEY_TIME, self._resume)

    def resize(self, columns: int, rows: int) -> bool:
        """Queues the change, as what waits was written for the old size. False if it is none."""
        if self._size == (columns, rows):
            return False
        self._size = (columns, rows)
        self._backlog.resize(columns, rows)
        self._wake()
        return True

    def restore(self, pieces: Sequence[tuple[int, int, bytes]]) -> None:
        self.emulator = Emulator(*(self._size or (80, 24)), self._frame_begins)
        self._backlog = Backlog()
        for columns, rows, output in pieces:
            if columns > 0 and rows > 0:
                self._backlog.resize(columns, rows)
            self._backlog.replay(output)
        if self._size:
            self._backlog.resize(*self._size)
        self._wake()

    def set_default_colours(self, foreground: Rgb, background: Rgb) -> None:
        self._colours = (foreground, background)

    def show(self) -> None:
        """Brings the picture up to date, unless the emulator is on its way to another one."""
        if self.replaying or not self._loop:
            return
        if not self.emulator.mid_frame:
            self._cancel_frame_timeout()
            self.picture.capture(self.emulator)
        elif not self._frame_timeout:
            self._frame_timeout = self._loop.call_later(FRAME_TIMEOUT, self._abandon_frame)
        self._shown_at = monotonic()
        self._changed()

    def _wake(self) -> None:
        if self._next_slice:
            return
        # Small pieces that arrive back to back share a slice, or they could hold the loop forever.
        if monotonic() - self._parsed_at > _PAUSE:
            self._deadline = monotonic() + _SLICE
        self._parse()

    def _resume(self) -> None:
        self._next_slice = None
        self._deadline = monotonic() + _SLICE
        self._parse()

    def _parse(self) -> None:
        if not self._loop:
            return
        emulator, replies, rang = self.emulator, b"", False
        if self._colours:
            emulator.set_default_colours(*self._colours)
        while self._backlog and monotonic() < self._deadline:
            item = self._backlog.take(_PIECE)
            if isinstance(item, Resize):
                emulator.resize(item.columns, item.rows)
                continue
            bells = emulator.bells
            reply = emulator.feed(item.data)
            if item.live:
                replies += reply
                rang = rang or emulator.bells > bells
        if self._backlog:
            self._next_slice = self._loop.call_later(_PAUSE, self._resume)
        if not self._backlog or monotonic() - self._shown_at > _FLOOD_FRAME:
            self.show()
        self._parsed_at = monotonic()
        if rang:
            self._rang()
        if replies:
            self._reply(replies)

    def _frame_begins(self) -> None:
        # Reads of a busy agent's output may all end mid-frame, so this is the only sure moment.
        self._cancel_frame_timeout()
        if not self.replaying:
            self.picture.capture(self.emulator)

    def _abandon_frame(self) -> None:
        self._frame_timeout = None
        self.emulator.end_frame()
        self.show()

    def _cancel_frame_timeout(self) -> None:
        if self._frame_timeout:
            self._frame_timeout.cancel()
            self._frame_timeout = None
