"""Spaces out the looks that only stand in for a signal, the longer a run has been quiet."""

import time

from stepwatch.model.run import Run

_SHARE_OF_QUIET_TIME = 0.25
_MAX_SECONDS_BETWEEN_LOOKS = 8.0


class Pace:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._looked_at = 0.0

    def is_due(self, active_at: float = 0.0) -> bool:
        """Whether to look now. If so, that counts as the last look.

        `active_at` is the time of the last sign of life that is no event.
        """
        now = time.time()
        quiet = now - max(self._run.last_event_at, active_at)
        interval = min(quiet * _SHARE_OF_QUIET_TIME, _MAX_SECONDS_BETWEEN_LOOKS)
        if 0 <= now - self._looked_at < interval:
            return False
        self._looked_at = now
        return True
