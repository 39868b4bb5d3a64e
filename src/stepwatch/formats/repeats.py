"""Tells what is new in a file that is read again from its start."""

from collections import Counter


class RepeatFilter:
    """A thing with no id may rightly repeat, so it counts as often as one reading has it."""

    def __init__(self) -> None:
        self._ever = Counter[object]()
        self._now = Counter[object]()
        self._reading = 0

    def is_new(self, key: object, reading: int, *, may_repeat: bool = True) -> bool:
        """`reading` is a number that changes whenever the file is read from its start."""
        if reading != self._reading:
            self._reading = reading
            self._now.clear()
        self._now[key] = self._now[key] + 1 if may_repeat else 1
        new = self._now[key] > self._ever[key]
        self._ever[key] += new
        return new
