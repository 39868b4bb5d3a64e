"""Matches what the session logs with what hooks have told, where they share no id."""

import time
from collections import Counter

from stepwatch.model import events as ev
from stepwatch.model.calls import Call, Outcome
from stepwatch.model.rows import Step
from stepwatch.runs.recorder import Recorder

_MAX_LAG = 200
"""Steps by which a session may be behind the hooks."""


def _content(call: Call) -> object:
    return call.action, call.command, call.paths or call.command or call.summary


class CallPairs:
    def __init__(self, recorder: Recorder) -> None:
        self._run = recorder.run
        self._record = recorder.record
        self._by_logged_id = {step.logged_as or step.call.id: step for step in self._run.steps}
        self._paired = {step.n for step in self._run.steps}
        """The steps that the session has shown."""

    def step(self, logged_id: str) -> Step | None:
        """Gives the step that has this id in the session, and counts it as shown there."""
        step = self._by_logged_id.get(logged_id) or self._run.by_call.get(logged_id)
        if step:
            self._paired.add(step.n)
        return step

    def pair(self, logged: Call, *, has_run: bool = False) -> Step | None:
        """Pairs a call with the oldest step of the same content that the session has not shown.

        A call that ran is paired with a refused step only if no other fits.
        """
        fitting = [step for step in self._run.steps[-_MAX_LAG:] if self._fits(step, logged)]
        if not fitting:
            return None
        if has_run:
            fitting.sort(key=lambda step: step.outcome == Outcome.DENIED)
        step = fitting[0]
        self._by_logged_id[logged.id] = step
        self._paired.add(step.n)
        self._record(ev.CallPaired(time.time(), step.call.id, logged.id))
        return step

    def _fits(self, step: Step, logged: Call) -> bool:
        if step.n in self._paired or step.session != self._run.session:
            return False
        return _content(step.call) == _content(logged)


class PromptPairs:
    """Counts prompts, since each comes from a hook and from the session, in either order."""

    def __init__(self) -> None:
        self._counts = Counter[tuple[str, bool]]()

    def is_new(self, text: str, *, logged: bool) -> bool:
        """Whether the other source has not reported this prompt yet."""
        key = text.strip()[:200]
        self._counts[key, logged] += 1
        return self._counts[key, logged] > self._counts[key, not logged]
