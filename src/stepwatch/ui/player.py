"""Plays a recording by moving the selection down the step list."""

from collections.abc import Callable

from textual.dom import DOMNode
from textual.geometry import clamp
from textual.timer import Timer

from stepwatch.ui.selection import Selection

_ROW_SECONDS = 0.6
_MIN_SPEED = 0.25
_MAX_SPEED = 32.0


class Player:
    def __init__(self, selection: Selection, timers: DOMNode, changed: Callable[[], None]) -> None:
        self._selection = selection
        self._timers = timers
        self._changed = changed
        self._timer: Timer | None = None
        self.speed = 1.0

    @property
    def is_playing(self) -> bool:
        return self._timer is not None

    @property
    def _is_at_end(self) -> bool:
        return self._selection.index >= self._selection.count - 1

    def toggle(self) -> None:
        """Plays or stops. At the end, it plays from the start again."""
        if self.is_playing:
            self.stop()
            return
        if self._is_at_end:
            self._selection.select(0)
        self._start()

    def hop(self, direction: int) -> None:
        """Stops, and goes one step on or back."""
        self.stop()
        self._selection.hop(direction)

    def multiply_speed(self, factor: float) -> None:
        self.speed = clamp(self.speed * factor, _MIN_SPEED, _MAX_SPEED)
        if self.is_playing:
            self.stop()
            self._start()
        self._changed()

    def _start(self) -> None:
        self._timer = self._timers.set_interval(_ROW_SECONDS / self.speed, self._advance)
        self._changed()

    def _advance(self) -> None:
        self._selection.select(self._selection.index + 1)
        if self._is_at_end:
            self.stop()

    def stop(self) -> None:
        if self._timer:
            self._timer.stop()
            self._timer = None
            self._changed()
