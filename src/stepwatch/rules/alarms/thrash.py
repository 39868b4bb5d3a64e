"""Work that goes back and forth: files return to where they were, or edits change no test.

Debugging does some of both, so a hold needs more: no new state of the files, or no new failure.
"""

from collections import deque

from msgspec import Struct, field

from stepwatch.model.findings import Finding, Level
from stepwatch.model.pulse import Ended
from stepwatch.model.text import listed, one_line
from stepwatch.rules.activity import CheckRun
from stepwatch.rules.alarms.logged_tree import REACH
from stepwatch.rules.alarms.step_effects import Deed
from stepwatch.shell.checks.output import read_summary
from stepwatch.shell.repeats import same_result

THRASH = "thrash"

_WARN_RETURNS, _HOLD_RETURNS = 2, 6
_WARN_ROUNDS, _HOLD_STALE_ROUNDS, _HOLD_REWORKS = 3, 6, 10


class _Failure(Struct):
    names: frozenset[str]
    """Empty if the output names none. Then only the same output is the same failure."""
    passing: int
    step: int
    """That of its last run."""
    rounds: int = 0
    reworks: int = 0
    """Rounds that edited a file once more."""
    stale: int = 0
    """Those of them, in a row, whose output had been seen before."""
    files: set[str] = field(default_factory=set)
    outputs: deque[str] = field(default_factory=lambda: deque(maxlen=_HOLD_REWORKS))
    is_old: bool = False
    """The agent has seen it without its changes too."""

    def has_printed(self, output: str) -> bool:
        return any(same_result(output, other, wherever=True) for other in self.outputs)


class Thrash:
    def __init__(self) -> None:
        self._move: object = None
        self._left: dict[object, int] = {}
        """By tree: the last step that changed it."""
        self._returns: deque[int] = deque(maxlen=_WARN_RETURNS)
        self._in_a_row = 0
        self._edits: deque[tuple[int, tuple[str, ...]]] = deque(maxlen=REACH)
        self._failures: dict[tuple[str, ...], _Failure] = {}
        """By the command that showed it."""
        self._tested = 0
        self._signs: dict[Level, int] = {}

    def changed(self, ended: Ended, deed: Deed, *, looping: bool) -> Finding | None:
        """While the agent is `looping`, the hold is left to that alarm."""
        n, edited = ended.step.n, deed.edits
        if edited:
            self._edits.append((n, edited))
        if not deed.exact and ended.tree is None:
            self._left.clear()
            return None
        if deed.tree == deed.before or (deed.before, deed.tree) == self._move:
            return None  # Calls that ran together are saved together.
        self._move, left = (deed.before, deed.tree), self._left.get(deed.tree)
        self._left[deed.before] = n
        if left is None or n - left > REACH:
            self._in_a_row = 0
            return None
        if deed.may_return or not edited:
            return None
        self._returns.append(n)
        self._in_a_row += 1
        files = one_line(listed(edited), 80)
        if self._in_a_row >= _HOLD_RETURNS and not looping:
            words = f"took {files} back and forth {self._in_a_row} times, with nothing new"
            return self._once(Level.HOLD, n, words)
        if len(self._returns) == _WARN_RETURNS and n - self._returns[0] <= REACH:
            return self._once(Level.WARN, n, f"took {files} back to an earlier state again")
        return None

    def passed(self, n: int, ran: CheckRun) -> None:
        self._tested = n
        if ran.check and not (ran.check.paths or ran.check.filters or ran.script):
            self._failures.clear()
        else:
            self._failures.pop(ran.call.words, None)

    def failed(
        self, ended: Ended, ran: CheckRun, *, stashed: bool, looping: bool
    ) -> Finding | None:
        n, output = ended.step.n, ended.output
        failure = self._same_as(n, output, ran.call.words)
        failure.is_old |= stashed
        files = {path for step, paths in self._edits if step > failure.step for path in paths}
        is_known, failure.step, self._tested = failure.has_printed(output), n, n
        if not is_known:
            failure.outputs.append(output)
        if not files or failure.is_old:
            return None
        again = not files.isdisjoint(failure.files)
        failure.files |= files
        failure.rounds += 1
        failure.reworks += again
        failure.stale = failure.stale + again if is_known else 0
        if failure.rounds < _WARN_ROUNDS:
            return None
        is_stuck = failure.stale >= _HOLD_STALE_ROUNDS or failure.reworks + 1 >= _HOLD_REWORKS
        names = sorted(failure.names) or [" ".join(ran.call.words)]
        words = (
            f"after {failure.rounds} rounds of editing and testing, the same "
            f"{'tests fail' if len(names) > 1 else 'test fails'}: {one_line(listed(names, 2), 100)}"
        )
        return self._once(Level.HOLD if is_stuck and not looping else Level.WARN, n, words)

    def _same_as(self, n: int, output: str, command: tuple[str, ...]) -> _Failure:
        """Another set of failures is progress, and so are more tests that pass."""
        recent = {key: one for key, one in self._failures.items() if n - one.step <= REACH}
        names, passing = read_summary(output).failing, sum(read_summary(output).counts)
        alike = (one for one in recent.values() if one.names == names)
        failure = next((one for one in alike if names or one.has_printed(output)), None)
        if failure is None or (command in recent and passing > failure.passing):
            recent = {key: one for key, one in recent.items() if one is not failure}
            failure = _Failure(
                names, passing, self._tested, is_old=bool(failure and failure.is_old)
            )
        failure.passing = max(failure.passing, passing)
        self._failures = recent | {command: failure}
        return failure

    def _once(self, level: Level, n: int, words: str) -> Finding | None:
        last = self._signs.get(level)
        self._signs[level] = self._signs[Level.WARN] = n
        return Finding(THRASH, level, n, words) if last is None or n - last > REACH else None
