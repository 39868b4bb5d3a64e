"""Collects the findings that hold the agent at its next step."""

from stepwatch.model import events as ev
from stepwatch.model.findings import BREAKPOINT, Finding, Level
from stepwatch.model.policy import Breakpoint
from stepwatch.model.rows import Step
from stepwatch.rules.alarms import alarms
from stepwatch.rules.gates.patterns import covered, matches
from stepwatch.rules.gates.usual_places import places_of
from stepwatch.runs.recorder import Recorder
from stepwatch.supervisor.protection import Protection


class AlarmWatch:
    """Watches for alarms, changes to protected files, and breakpoints that no hook can catch."""

    def __init__(self, recorder: Recorder, protection: Protection, *, has_late_steps: bool) -> None:
        """`has_late_steps`: the agent has no hooks, so a step is known only once it has run."""
        self._run = recorder.run
        self._protection = protection
        self._has_late_steps = has_late_steps
        self._alarms_taken = 0
        self._caught: list[Finding] = []
        recorder.subscribe(self._hear)

    def skip_earlier_alarms(self) -> None:
        self._alarms_taken = len(alarms(self._run))

    def take(self) -> list[Finding]:
        """Gives the findings that have come since the last call."""
        found = alarms(self._run)
        new_alarms = [one for one in found[self._alarms_taken :] if one.level == Level.HOLD]
        caught = self._caught
        self._alarms_taken = len(found)
        self._caught = []
        return [*caught, *new_alarms]

    def _hear(self, event: ev.Event, _line: bytes) -> None:
        if not isinstance(event, ev.StepSaved | ev.StepExtended):
            return
        step = self._run.by_call[event.id]
        before = event.before if isinstance(event, ev.StepSaved) else step.after
        if before and (finding := self._protection.finding_for(step, before)):
            self._caught.append(finding)
        if self._has_late_steps and isinstance(event, ev.StepSaved):
            self._catch_breakpoint(step)

    def _catch_breakpoint(self, step: Step) -> None:
        for breakpoint in self._run.contract.breakpoints:
            if self._meets(step, breakpoint):
                message = f"the breakpoint {breakpoint.words}, after {step.call.summary}"
                self._caught.append(Finding(BREAKPOINT, Level.HOLD, step.n, message))
                return

    def _meets(self, step: Step, breakpoint: Breakpoint) -> bool:
        if breakpoint.step:
            return breakpoint.step == step.n
        if breakpoint.pattern.path:
            return bool(covered([breakpoint.pattern.path], step.files, places_of(self._run)))
        return matches(breakpoint.pattern, step.call, places_of(self._run))
