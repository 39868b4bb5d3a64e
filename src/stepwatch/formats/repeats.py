"""Tells what is new in a file that is read again from its start."""

from collections import Counter


class RepeatFilter:
    """Filters out repeats. What has no id may rightly come as often as one reading has it."""

    def __init__(self) -> None:
        self._ever = Counter[object]()
        self._now = Counter[object]()
        self._reading = 0

    def is_new(self, key: object, reading: int, *, may_repeat: bool = True) -> bool:
        """Counts a key, and tells whether it is new.

        `reading` is a number that changes whenever the file is read from its start.
        """
        if reading != self._reading:
            self._reading = reading
            self._now.clear()
        if may_repeat:
            self._now[key] += 1
        else:
            self._now[key] = 1
        if self._now[key] <= self._ever[key]:
            return False
        self._ever[key] += 1
        return True
