"""Weak signs. Runs that end well have them too, so they are only marks in the list."""

from collections import deque

from stepwatch.model.calls import Call
from stepwatch.model.findings import Finding, Level
from stepwatch.model.text import one_line
from stepwatch.shell.repeats import call_gist
from stepwatch.shell.waiting import polls, sleeps

_SEARCHES = 10
_READS, _READS_WITHIN = 3, 10
_RED_EDITS = 5


class Looking:
    """One agent's reads and searches."""

    def __init__(self) -> None:
        self.steps = 0
        self.calls: deque[Call] = deque(maxlen=_READS_WITHIN)
        self.looks = 0
        """Since its last write or test."""
        self._reads: deque[tuple[int, str, Call]] = deque(maxlen=_READS_WITHIN)
        self._said: dict[str, int] = {}

    def looked(self, n: int) -> Finding | None:
        self.looks += 1
        if self.looks != _SEARCHES:
            return None
        words = f"{_SEARCHES} reads and searches with no write or test"
        return Finding("search_loop", Level.HINT, n, words)

    def read(self, n: int, call: Call) -> Finding | None:
        key, since = call.command or call.summary, self.steps - _READS_WITHIN
        same = [other for step, named, other in self._reads if named == key and step > since]
        self._reads.append((self.steps, key, call))
        if len(same) < _READS - 1 or any(polls(each) or sleeps(each) for each in self.calls):
            return None
        gist = call_gist(call)
        if sum(call_gist(other) == gist for other in same) < _READS - 1:
            return None
        said, self._said[gist] = self._said.get(gist, since), self.steps
        if said > since:
            return None
        words = f"made the same read {_READS} times in {_READS_WITHIN} steps, unchanged: "
        return Finding("re_read", Level.HINT, n, words + one_line(call.summary, 80))

    def forget(self, files: tuple[str, ...]) -> None:
        """They have changed, so they are worth another read."""
        for path in files if self._reads else ():
            name = path.rpartition("/")[2]  # `.`, for files that are not known, is in most names.
            for read in [read for read in self._reads if name in read[1]]:
                self._reads.remove(read)


class Untested:
    def __init__(self) -> None:
        self.edit = 0
        """The last one that no test has seen."""

    def turn_ended(self) -> Finding | None:
        n, self.edit = self.edit, 0
        words = "the turn ended with no test after this edit"
        return Finding("skipped_verification", Level.HINT, n, words) if n else None


class RedBuild:
    def __init__(self) -> None:
        self.since: int | None = None
        """The step at which the checks went red."""
        self._failing = self._edits = 0
        self._said = False

    def red(self, n: int, failing: int) -> None:
        if self.since is None:
            self.since, self._edits, self._said = n, 0, False
        elif 0 < failing < self._failing:
            self._edits = 0
        self._failing = failing or self._failing

    def edited(self, n: int) -> Finding | None:
        self._edits += 1
        if self.since is None or self._said or self._edits < _RED_EDITS:
            return None
        self._said = True
        words = f"{self._edits} edits on a build that has been red since step {self.since}"
        return Finding("red_edits", Level.HINT, n, words)


def own_script(path: str, written: int) -> Finding:
    words = f"ran {one_line(path, 80)}, a test script of its own"
    return Finding("own_script", Level.HINT, written, words)
