"""Which rows the step list shows: all, the steps of some actions, or those behind a failure."""

from bisect import bisect_right
from collections.abc import Sequence

from stepwatch.model.calls import Action
from stepwatch.model.rows import Row, Step
from stepwatch.model.run import Run
from stepwatch.shell.actions import action_of


class StepFilter:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.actions: frozenset[Action] = frozenset()
        self.folded_to = ""
        """The failure, in words. A fold lies over the filter, which is back when it ends."""
        self._folded_steps: list[Step] = []
        self._matching_steps: list[Step] = []
        self._steps_seen = 0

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
        if self.actions:
            names = ", ".join(action for action in Action if action in self.actions)
            return f"Steps · only {names}"
        return "Steps"

    def show_only(self, actions: frozenset[Action]) -> None:
        self.unfold()
        self.actions = actions
        self._matching_steps = []
        self._steps_seen = 0

    def fold(self, failure: str, steps: Sequence[int]) -> None:
        self.folded_to = failure
        self._folded_steps = [self._run.steps[n - 1] for n in steps]

    def unfold(self) -> None:
        self.fold("", ())

    def index_of(self, n: int) -> int:
        """The index of step `n` in `rows`; if it is hidden, of the last one shown before it."""
        if self.is_on:
            return max(bisect_right(self._steps(), n, key=lambda step: step.n) - 1, 0)
        if n == 0:
            return 0
        return self._run.rows.index(self._run.steps[n - 1], n - 1)

    def hides(self, n: int) -> bool:
        if not self.is_on:
            return False
        steps = self._steps()
        return not steps or steps[self.index_of(n)].n != n

    def _steps(self) -> list[Step]:
        if self.folded_to:
            return self._folded_steps
        for step in self._run.steps[self._steps_seen :]:
            if action_of(step.call) in self.actions:
                self._matching_steps.append(step)
        self._steps_seen = len(self._run.steps)
        return self._matching_steps
