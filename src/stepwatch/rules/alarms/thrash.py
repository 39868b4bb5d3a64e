"""Notices work that goes back and forth: files return to where they were, or edits mend no test.

Debugging does some of both, so a hold needs more: no new state of the files, or no new failure.
"""

from collections import deque

from msgspec import Struct, field

from stepwatch.model.alarm_input import StepEnded
from stepwatch.model.findings import Finding, Level
from stepwatch.model.text import listed, one_line
from stepwatch.rules.activity import CheckRun
from stepwatch.rules.alarms.logged_tree import RECENT_STEPS
from stepwatch.rules.alarms.step_effects import StepEffect
from stepwatch.shell.checks.output import read_summary
from stepwatch.shell.repeats import same_result

THRASH = "thrash"

_WARN_RETURNS, _HOLD_RETURNS = 2, 6
_WARN_ROUNDS, _HOLD_STALE_ROUNDS, _HOLD_REWORKS = 3, 6, 10


class _LastingFailure(Struct):
    """A failure, and the rounds of editing and testing that it has outlasted."""

    names: frozenset[str]
    """Empty if the output names none. Then only the same output is the same failure."""
    passing: int
    step: int
    """That of its last run."""
    rounds: int = 0
    reworks: int = 0
    """Rounds that edited a file once more."""
    stale_rounds: int = 0
    """Those of them, in a row, whose output had been seen before."""
    files: set[str] = field(default_factory=set)
    outputs: deque[str] = field(default_factory=lambda: deque(maxlen=_HOLD_REWORKS))
    is_old: bool = False
    """The agent has seen it without its changes too."""

    def has_printed(self, output: str) -> bool:
        return any(same_result(output, other, wherever=True) for other in self.outputs)

    def add_round(self, files: set[str], *, has_new_output: bool) -> None:
        is_rework = not files.isdisjoint(self.files)
        self.files |= files
        self.rounds += 1
        if is_rework:
            self.reworks += 1
            self.stale_rounds += 1
        if has_new_output:
            self.stale_rounds = 0

    @property
    def is_stuck(self) -> bool:
        return self.stale_rounds >= _HOLD_STALE_ROUNDS or self.reworks + 1 >= _HOLD_REWORKS


class ThrashDetector:
    """Follows the changes and the test runs of all agents.

    While an agent is `looping`, the hold is left to that alarm.
    """

    def __init__(self) -> None:
        self._last_change: tuple[object, object] | None = None
        self._left_at: dict[object, int] = {}
        """By tree: the last step that changed it."""
        self._returns: deque[int] = deque(maxlen=_WARN_RETURNS)
        """The last steps that brought an earlier tree back."""
        self._returns_in_a_row = 0
        self._edits: deque[tuple[int, tuple[str, ...]]] = deque(maxlen=RECENT_STEPS)
        self._failures: dict[tuple[str, ...], _LastingFailure] = {}
        """By the command that showed it."""
        self._last_test = 0
        self._last_sign: dict[Level, int] = {}

    def changed(self, ended: StepEnded, effect: StepEffect, *, looping: bool) -> Finding | None:
        """Takes in a change, and notices files that keep returning to earlier states."""
        n = ended.step.n
        if effect.edits:
            self._edits.append((n, effect.edits))
        if not effect.is_exact and ended.tree is None:
            self._left_at.clear()
            return None
        change = effect.before, effect.tree
        if effect.tree == effect.before or change == self._last_change:
            return None  # Calls that ran together are saved together.
        self._last_change = change
        left_at = self._left_at.get(effect.tree)
        self._left_at[effect.before] = n
        if left_at is None or n - left_at > RECENT_STEPS:
            self._returns_in_a_row = 0
            return None
        if effect.may_restore or not effect.edits:
            return None
        return self._returned(n, one_line(listed(effect.edits), 80), looping)

    def _returned(self, n: int, files: str, looping: bool) -> Finding | None:
        self._returns.append(n)
        self._returns_in_a_row += 1
        if self._returns_in_a_row >= _HOLD_RETURNS and not looping:
            words = f"took {files} back and forth {self._returns_in_a_row} times, with nothing new"
            return self._unless_reported(Level.HOLD, n, words)
        if len(self._returns) == _WARN_RETURNS and n - self._returns[0] <= RECENT_STEPS:
            words = f"took {files} back to an earlier state again"
            return self._unless_reported(Level.WARN, n, words)
        return None

    def passed(self, n: int, tests: CheckRun) -> None:
        """Takes in tests that passed. The whole suite ends every failure."""
        self._last_test = n
        check = tests.check
        if check and not (check.paths or check.filters or tests.script):
            self._failures.clear()
        else:
            self._failures.pop(tests.call.words, None)

    def failed(
        self, ended: StepEnded, tests: CheckRun, *, stashed: bool, looping: bool
    ) -> Finding | None:
        """Takes in tests that failed, and notices a failure that edits do not change."""
        n, output = ended.step.n, ended.output
        failure = self._failure_shown(n, output, tests.call.words)
        failure.is_old |= stashed
        edited = {path for step, paths in self._edits if step > failure.step for path in paths}
        failure.step = self._last_test = n
        has_new_output = not failure.has_printed(output)
        if has_new_output:
            failure.outputs.append(output)
        if not edited or failure.is_old:
            return None
        failure.add_round(edited, has_new_output=has_new_output)
        if failure.rounds < _WARN_ROUNDS:
            return None
        level = Level.HOLD if failure.is_stuck and not looping else Level.WARN
        return self._unless_reported(level, n, _describe(failure, tests))

    def _failure_shown(self, n: int, output: str, command: tuple[str, ...]) -> _LastingFailure:
        """Gives the recent failure that an output shows again, or else a new one.

        Another set of failing tests is progress, and so are more tests that pass.
        """
        recent = {key: f for key, f in self._failures.items() if n - f.step <= RECENT_STEPS}
        summary = read_summary(output)
        names, passing = summary.failing, sum(summary.counts)
        alike = (each for each in recent.values() if each.names == names)
        failure = next((each for each in alike if names or each.has_printed(output)), None)
        if failure is None:
            failure = _LastingFailure(names, passing, self._last_test)
        elif command in recent and passing > failure.passing:
            recent = {key: each for key, each in recent.items() if each is not failure}
            failure = _LastingFailure(names, passing, self._last_test, is_old=failure.is_old)
        failure.passing = max(failure.passing, passing)
        self._failures = recent | {command: failure}
        return failure

    def _unless_reported(self, level: Level, n: int, words: str) -> Finding | None:
        """Gives a finding, unless a recent sign of this level or a higher one has come before."""
        last = self._last_sign.get(level)
        self._last_sign[level] = self._last_sign[Level.WARN] = n
        if last is not None and n - last <= RECENT_STEPS:
            return None
        return Finding(THRASH, level, n, words)


def _describe(failure: _LastingFailure, tests: CheckRun) -> str:
    names = sorted(failure.names) or [" ".join(tests.call.words)]
    fails = "tests fail" if len(names) > 1 else "test fails"
    named = one_line(listed(names, 2), 100)
    return f"after {failure.rounds} rounds of editing and testing, the same {fails}: {named}"
