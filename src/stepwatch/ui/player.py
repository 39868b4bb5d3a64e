"""Plays a recording by moving the cursor down the step list."""

from collections.abc import Callable

from textual.geometry import clamp
from textual.timer import Timer

from stepwatch.ui.panes.step_list import StepList

_ROW_SECONDS = 0.6


class Player:
    def __init__(self, steps: StepList, changed: Callable[[], None]) -> None:
        self._steps, self._changed = steps, changed
        self._timer: Timer | None = None
        self.speed = 1.0

    @property
    def playing(self) -> bool:
        return self._timer is not None

    def toggle(self) -> None:
        if self.playing:
            self.stop()
            return
        if self._steps.index >= len(self._steps) - 1:
            self._steps.select(0)
        self._start()

    def hop(self, direction: int) -> None:
        self.stop()
        self._steps.hop(direction)

    def change_speed(self, factor: float) -> None:
        self.speed = clamp(self.speed * factor, 0.25, 32.0)
        if self.playing:
            self.stop()
            self._start()
        self._changed()

    def _start(self) -> None:
        self._timer = self._steps.set_interval(_ROW_SECONDS / self.speed, self._advance)
        self._changed()

    def _advance(self) -> None:
        self._steps.select(self._steps.index + 1)
        if self._steps.index >= len(self._steps) - 1:
            self.stop()

    def stop(self) -> None:
        if self._timer:
            self._timer.stop()
            self._timer = None
            self._changed()
