"""Turns output into pictures, in time slices short enough that keys never wait."""

import asyncio
from collections.abc import Callable, Sequence
from time import monotonic

from stepwatch.ui.terminal.emulator import Emulator, Rgb
from stepwatch.ui.terminal.output_queue import OutputQueue, QueuedResize
from stepwatch.ui.terminal.picture import TerminalPicture

FRAME_TIMEOUT = 0.5
"""Seconds that synchronized output may hold the picture; the agent may have died mid-frame."""

_PIECE_BYTES = 512
_SLICE_SECONDS = 0.004
# A key crosses several message queues, one turn of the event loop each. A real pause lets it
# cross them all, where merely yielding would put a slice between every two.
_PAUSE_SECONDS = 0.001
_FLOOD_FRAME_SECONDS = 0.05
_KEY_SECONDS = 0.05


class Playback:
    """`reply` gets the answers to the agent's queries; `rang` and `changed` hear what happened."""

    def __init__(
        self, reply: Callable[[bytes], None], rang: Callable[[], None], changed: Callable[[], None]
    ) -> None:
        self._reply = reply
        self._rang = rang
        self._changed = changed
        self.emulator = Emulator(80, 24, self._frame_begins)
        self.picture = TerminalPicture()
        self._queue = OutputQueue()
        self._size: tuple[int, int] | None = None
        self._colours: tuple[Rgb, Rgb] | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._next_slice: asyncio.TimerHandle | None = None
        self._frame_timeout: asyncio.TimerHandle | None = None
        self._deadline = 0.0
        self._parsed_at = 0.0
        self._shown_at = 0.0

    @property
    def is_replaying(self) -> bool:
        return self._queue.is_replaying

    @property
    def is_busy(self) -> bool:
        """Whether output is waiting to be parsed."""
        return bool(self._queue)

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._wake()

    def stop(self) -> None:
        for timer in (self._next_slice, self._frame_timeout):
            if timer:
                timer.cancel()
        self._loop = self._next_slice = self._frame_timeout = None

    def feed(self, data: bytes) -> None:
        self._queue.add(data)
        self._wake()

    def yield_to_key(self) -> None:
        """Puts off the output that is waiting, until a key has had time to be painted."""
        if self._next_slice and self._loop:
            self._next_slice.cancel()
            self._next_slice = self._loop.call_later(_KEY_SECONDS, self._resume)

    def resize(self, columns: int, rows: int) -> bool:
        """Queues the change, as what waits was written for the old size. False if it is none."""
        if self._size == (columns, rows):
            return False
        self._size = (columns, rows)
        self._queue.resize(columns, rows)
        self._wake()
        return True

    def restore(self, pieces: Sequence[tuple[int, int, bytes]]) -> None:
        self.emulator = Emulator(*(self._size or (80, 24)), self._frame_begins)
        self._queue = OutputQueue()
        for columns, rows, output in pieces:
            if columns > 0 and rows > 0:
                self._queue.resize(columns, rows)
            self._queue.replay(output)
        if self._size:
            self._queue.resize(*self._size)
        self._wake()

    def set_default_colours(self, foreground: Rgb, background: Rgb) -> None:
        self._colours = (foreground, background)

    def show(self) -> None:
        """Brings the picture up to date, unless the emulator is on its way to another one."""
        if self.is_replaying or not self._loop:
            return
        if not self.emulator.is_mid_frame:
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
        if monotonic() - self._parsed_at > _PAUSE_SECONDS:
            self._deadline = monotonic() + _SLICE_SECONDS
        self._parse()

    def _resume(self) -> None:
        self._next_slice = None
        self._deadline = monotonic() + _SLICE_SECONDS
        self._parse()

    def _parse(self) -> None:
        if not self._loop:
            return
        if self._colours:
            self.emulator.set_default_colours(*self._colours)
        replies, rang = self._feed_until_deadline()
        if self._queue:
            self._next_slice = self._loop.call_later(_PAUSE_SECONDS, self._resume)
        if not self._queue or monotonic() - self._shown_at > _FLOOD_FRAME_SECONDS:
            self.show()
        self._parsed_at = monotonic()
        if rang:
            self._rang()
        if replies:
            self._reply(replies)

    def _feed_until_deadline(self) -> tuple[bytes, bool]:
        """Returns the answers to live output, and whether that rang the bell."""
        emulator = self.emulator
        replies = b""
        rang = False
        while self._queue and monotonic() < self._deadline:
            item = self._queue.take(_PIECE_BYTES)
            if isinstance(item, QueuedResize):
                emulator.resize(item.columns, item.rows)
                continue
            bells_before = emulator.bells
            reply = emulator.feed(item.data)
            if item.live:
                replies += reply
                rang |= emulator.bells > bells_before
        return replies, rang

    def _frame_begins(self) -> None:
        # Reads of a busy agent's output may all end mid-frame, so this is the only sure moment.
        self._cancel_frame_timeout()
        if not self.is_replaying:
            self.picture.capture(self.emulator)

    def _abandon_frame(self) -> None:
        self._frame_timeout = None
        self.emulator.end_frame()
        self.show()

    def _cancel_frame_timeout(self) -> None:
        if self._frame_timeout:
            self._frame_timeout.cancel()
            self._frame_timeout = None
