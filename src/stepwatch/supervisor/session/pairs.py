"""Matches what the session logs with what hooks have told, where they share no id."""

import time
from collections import Counter

from stepwatch.model import events as ev
from stepwatch.model.calls import Call, Outcome
from stepwatch.model.rows import Step
from stepwatch.runs.workspace import Workspace

_LAG_MOST = 200
"""Steps by which a session may be behind the hooks."""


def _content(call: Call) -> object:
    return call.action, call.command, call.paths or call.command or call.summary


class Pairs:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._logged = {step.logged_as or step.call.id: step for step in space.run.steps}
        """The steps that the session has shown, by their ids there."""
        self._taken = bytearray([1]) * len(space.run.steps)
        """For each step, whether it is one of those."""

    def step(self, id: str) -> Step | None:
        if step := self._logged.get(id) or self._space.run.by_call.get(id):
            self._take(step)
        return step

    def _take(self, step: Step) -> None:
        self._taken += bytes(len(self._space.run.steps) - len(self._taken))
        self._taken[step.n - 1] = 1

    def pair(self, logged: Call, *, has_run: bool = False) -> Step | None:
        """With the oldest step of the same content that the session has not shown.

        A call that ran is paired with a refused step only if no other fits.
        """
        run = self._space.run
        fitting = [
            step
            for step in run.steps[-_LAG_MOST:]
            if not any(self._taken[step.n - 1 : step.n])
            and step.session == run.session
            and _content(step.call) == _content(logged)
        ]
        if has_run:
            fitting.sort(key=lambda step: step.outcome == Outcome.DENIED)
        if not fitting:
            return None
        step = self._logged[logged.id] = fitting[0]
        self._take(step)
        self._space.record(ev.CallPaired(time.time(), step.call.id, logged.id))
        return step


class Prompts:
    """Each comes twice, in either order."""

    def __init__(self) -> None:
        self._counts = Counter[tuple[str, bool]]()

    def is_new(self, text: str, *, logged: bool) -> bool:
        key = text.strip()[:200]
        self._counts[key, logged] += 1
        return self._counts[key, logged] > self._counts[key, not logged]
