"""Which rows the step list shows: all, the steps of some actions, or those behind a failure."""

from bisect import bisect_left
from collections.abc import Sequence

from stepwatch.model.calls import Action
from stepwatch.model.rows import Row, Step
from stepwatch.model.run import Run
from stepwatch.shell.actions import action_of


class Sieve:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.actions: frozenset[Action] = frozenset()
        self.folded_to = ""
        """The failure, in words. A fold lies over the filter, which is back when it ends."""
        self._fold: list[Step] = []
        self._kept: list[Step] = []
        self._seen = 0

    @property
    def is_on(self) -> bool:
        return bool(self.folded_to or self.actions)

    @property
    def rows(self) -> Sequence[Row]:
        return self._steps() if self.is_on else self._run.rows

    @property
    def title(self) -> str:
        if self.folded_to:
            return f"Steps · related to {self.folded_to}"
        names = ", ".join(action for action in Action if action in self.actions)
        return f"Steps · only {names}" if names else "Steps"

    def filter(self, actions: frozenset[Action]) -> None:
        self.actions, self.folded_to, self._kept, self._seen = actions, "", [], 0

    def fold(self, failure: str, steps: Sequence[int] = ()) -> None:
        self.folded_to, self._fold = failure, [self._run.steps[n - 1] for n in steps]

    def place(self, n: int) -> int:
        """Of step `n`; if it is not shown, of the last one before it that is."""
        if self.is_on:
            return max(bisect_left(self._steps(), n + 1, key=lambda step: step.n) - 1, 0)
        return self._run.rows.index(self._run.steps[n - 1], n - 1) if n else 0

    def hides(self, n: int) -> bool:
        if not self.is_on:
            return False
        return not (steps := self._steps()) or steps[self.place(n)].n != n

    def _steps(self) -> list[Step]:
        if self.folded_to:
            return self._fold
        if self._seen < len(self._run.steps):
            new, self._seen = self._run.steps[self._seen :], len(self._run.steps)
            self._kept += [step for step in new if action_of(step.call) in self.actions]
        return self._kept
