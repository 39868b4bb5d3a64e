"""Weak signs. Runs that end well have them too, so they are only marks in the list."""

from collections import deque
from typing import NamedTuple

from stepwatch.model.calls import Call
from stepwatch.model.findings import Finding, Level
from stepwatch.model.text import one_line
from stepwatch.shell.repeats import call_gist
from stepwatch.shell.waiting import polls, sleeps

_MAX_LOOKS = 10
_MAX_SAME_READS = 3
_RECENT_STEPS = 10
_MAX_RED_EDITS = 5


class _Read(NamedTuple):
    step: int
    """Counted among the steps of its own agent."""
    target: str
    call: Call


class ReadHistory:
    """One agent's recent reads and searches."""

    def __init__(self) -> None:
        self._steps = 0
        self._calls: deque[Call] = deque(maxlen=_RECENT_STEPS)
        self._looks = 0
        """Reads and searches since its last write or test."""
        self._reads: deque[_Read] = deque(maxlen=_RECENT_STEPS)
        self._reported_at: dict[str, int] = {}
        """By a read's arguments: the agent's step at which it was last found repeated."""

    def note_step(self, call: Call) -> None:
        self._steps += 1
        self._calls.append(call)

    def note_progress(self) -> None:
        """Notes a write or a test, after which the looks are counted anew."""
        self._looks = 0

    def forget(self, files: tuple[str, ...]) -> None:
        """Forgets the reads of files that have changed, since they are worth another."""
        for path in files:
            name = path.rpartition("/")[2]  # `.`, for files that are not known, is in most names.
            for read in [read for read in self._reads if name in read.target]:
                self._reads.remove(read)

    def search_loop(self, n: int) -> Finding | None:
        """Counts a read or a search, and notices a long series of them."""
        self._looks += 1
        if self._looks != _MAX_LOOKS:
            return None
        words = f"{_MAX_LOOKS} reads and searches with no write or test"
        return Finding("search_loop", Level.HINT, n, words)

    def re_read(self, n: int, call: Call) -> Finding | None:
        """Notes a read, and notices if the agent keeps making it while it waits for nothing."""
        target, since = call.command or call.summary, self._steps - _RECENT_STEPS
        earlier = [read.call for read in self._reads if read.target == target and read.step > since]
        self._reads.append(_Read(self._steps, target, call))
        if len(earlier) + 1 < _MAX_SAME_READS:
            return None
        if any(polls(each) or sleeps(each) for each in self._calls):
            return None
        gist = call_gist(call)
        if sum(call_gist(other) == gist for other in earlier) + 1 < _MAX_SAME_READS:
            return None
        is_reported = self._reported_at.get(gist, since) > since
        self._reported_at[gist] = self._steps
        if is_reported:
            return None
        words = f"made the same read {_MAX_SAME_READS} times in {_RECENT_STEPS} steps, unchanged: "
        return Finding("re_read", Level.HINT, n, words + one_line(call.summary, 80))


class RedBuild:
    """For how many edits the checks have been failing with no improvement."""

    def __init__(self) -> None:
        self._red_since: int | None = None
        self._failing = 0
        self._edits = 0
        self._is_reported = False

    def note_green(self) -> None:
        self._red_since = None

    def note_red(self, n: int, failing: int) -> None:
        """Notes a failing check. `failing` counts its tests, and is 0 if that is not known."""
        if self._red_since is None:
            self._red_since, self._edits, self._is_reported = n, 0, False
        elif 0 < failing < self._failing:
            self._edits = 0
        if failing:
            self._failing = failing

    def red_edits(self, n: int) -> Finding | None:
        """Counts an edit, and notices many of them on a red build."""
        self._edits += 1
        if self._red_since is None or self._is_reported or self._edits < _MAX_RED_EDITS:
            return None
        self._is_reported = True
        words = f"{self._edits} edits on a build that has been red since step {self._red_since}"
        return Finding("red_edits", Level.HINT, n, words)


def skipped_verification(edit: int) -> Finding:
    """Words the finding for the last edit of a turn, which no test has seen."""
    words = "the turn ended with no test after this edit"
    return Finding("skipped_verification", Level.HINT, edit, words)


def own_script(path: str, written: int) -> Finding:
    """Words the finding for a test script that the agent wrote at that step, and has run."""
    words = f"ran {one_line(path, 80)}, a test script of its own"
    return Finding("own_script", Level.HINT, written, words)
