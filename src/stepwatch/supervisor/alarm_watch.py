"""Breakpoints for an agent with no hooks, whose steps are known only once they have run."""

from collections.abc import Callable

from stepwatch.model import events as ev
from stepwatch.model.findings import BREAKPOINT, Finding, Level
from stepwatch.model.policy import Breakpoint
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.rules.gates.patterns import covered, matches
from stepwatch.rules.gates.usual_places import places_of
from stepwatch.supervisor.hold.state import Barrier


class LateBreakpoints:
    def __init__(self, run: Run, barrier: Barrier, caught: Callable[[Finding], None]) -> None:
        self._run, self._barrier, self._caught = run, barrier, caught

    def hear(self, event: ev.Event, _line: bytes) -> None:
        if isinstance(event, ev.StepSaved) and self._barrier.brakes:
            step, points = self._run.by_call[event.id], self._run.ledger.contract.breakpoints
            if point := next((point for point in points if self._is_met(point, step)), None):
                message = f"the breakpoint {point.words}, after {step.call.summary}"
                self._caught(Finding(BREAKPOINT, Level.HOLD, step.n, message))

    def _is_met(self, point: Breakpoint, step: Step) -> bool:
        if point.step:
            return point.step == step.n
        if point.pattern.path:
            return bool(covered([point.pattern.path], step.files, places_of(self._run)))
        return matches(point.pattern, step.call, places_of(self._run))
