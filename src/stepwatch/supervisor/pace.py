"""Spaces out the looks that only stand in for a signal, the longer a run has been quiet."""

import time

from stepwatch.model.run import Run

_SHARE, _LONGEST = 0.25, 8.0
"""A look waits for this share of the quiet time so far, and for so many seconds at most."""


class Pace:
    def __init__(self, run: Run) -> None:
        self._run, self._looked_at = run, 0.0

    def is_due(self, stirred_at: float = 0.0) -> bool:
        """`stirred_at` is the last sign of life that is no event. The caller looks if so."""
        now = time.time()
        quiet = now - max(self._run.touched_at, stirred_at)
        if 0 <= now - self._looked_at < min(quiet * _SHARE, _LONGEST):
            return False
        self._looked_at = now
        return True
