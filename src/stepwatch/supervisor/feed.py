"""Fills a live run in from the agent's session: messages, tokens, and calls that fired no hook."""

import time
from collections.abc import Iterable

from stepwatch.agents.agent import Activity, Result
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN, Outcome
from stepwatch.supervisor.briefing import PREFIX
from stepwatch.supervisor.control import Control
from stepwatch.supervisor.gate import Gate
from stepwatch.supervisor.steps import Steps
from stepwatch.supervisor.workspace import Workspace

_FRESH = 600
"""Seconds for which a call with no result may be running, if its agent is not known to live."""


class Feed:
    def __init__(self, space: Workspace, gate: Gate, steps: Steps, control: Control) -> None:
        self._space, self._gate, self._steps, self._control = space, gate, steps, control
        self._planned: dict[str, ev.CallStarted] = {}
        """Calls in the session that no hook has reported yet. Hooks number the steps."""
        self.since = space.run.info.at
        """What is older belongs to an earlier life of a resumed session."""
        self.hooked_at = 0.0
        """When the last hook came."""
        self.hooks_expected_from = 0.0

    def expect_hooks(self) -> None:
        """A running agent takes about two seconds to load hooks that were added to its settings."""
        self.hooks_expected_from = time.time() + 3

    def take_history(self, events: Iterable[ev.Event]) -> None:
        """What a watched agent did before stepwatch came. There are no checkpoints of it."""
        for event in events:
            self._space.record(event)
            if isinstance(event, ev.Prompted | ev.CallStarted | ev.TurnEnded):
                self._gate.in_turn = not isinstance(event, ev.TurnEnded)

    def adopt_unfinished(self, *, agent_lives: bool) -> None:
        """The calls of the turn in progress whose results are still to come."""
        run = self._space.run
        recent = time.time() - max((row.at for row in run.steps[-1:]), default=0) < _FRESH
        self._gate.in_turn = self._gate.in_turn and (agent_lives or recent)
        turn_start = run.turns[-1].step if run.turns else 0
        for step in run.steps:
            if step.outcome is None and self._gate.in_turn and step.n > turn_start:
                self._steps.track(step.call)
            elif step.outcome is None:
                self._space.record(ev.CallEnded(step.at, step.call.id, Outcome.UNKNOWN))

    async def take(self, events: Iterable[ev.Event]) -> None:
        ended: list[Result] = []
        for event in events:
            if 0 < event.at < self.since:
                continue
            match event:
                case ev.CallStarted():
                    self._started(event)
                case ev.CallEnded():
                    ended += self._ended(event)
                case ev.TurnEnded():
                    await self._end(ended)
                    await self._turn_ended(event)
                case ev.Prompted() if event.text.startswith(PREFIX):
                    pass
                case _:
                    if isinstance(event, ev.Prompted) and not self._gate.in_control:
                        self._gate.in_turn = not event.text.startswith("/") or self._gate.in_turn
                    self._space.record(event)
        await self._end(ended)

    def _started(self, event: ev.CallStarted) -> None:
        if step := self._space.run.by_call.get(event.call.id):
            if event.call.parent and not step.call.parent:
                self._space.record(ev.CallLinked(time.time(), step.call.id, event.call.parent))
            return
        if self._gate.in_control:
            self._planned[event.call.id] = event
        else:
            self._gate.in_turn = self._gate.in_turn or event.call.agent == MAIN
            self._steps.start(event.call, event.at)

    def _ended(self, event: ev.CallEnded) -> list[Result]:
        planned = self._planned.pop(event.id, None)
        if planned and event.id not in self._space.run.by_call:
            expected = max(self.hooked_at, self.hooks_expected_from) < planned.at
            if event.outcome == Outcome.OK and expected:
                self._gate.in_control = False  # It ran, and no hook told us.
                self._gate.in_turn = True
                self._gate.open()
            self._steps.start(planned.call, planned.at)
        if call := self._gate.running.get(event.id):
            if event.logged and not self._gate.in_control:
                self._space.record(event)
            return [Result(call, event.outcome, event.output)]
        step = self._space.run.by_call.get(event.id)
        if step and step.outcome == Outcome.UNKNOWN:
            self._space.record(event)
        return []

    async def _end(self, ended: list[Result]) -> None:
        if ended:
            self._gate.asking = None
            ran = any(result.outcome == Outcome.OK for result in ended)
            await self._steps.end(ended, approximate=ran or not self._gate.in_control)
            ended.clear()

    async def _turn_ended(self, event: ev.TurnEnded) -> None:
        """With hooks, the session is needed only for Escape, which fires none."""
        if self._gate.in_control and not event.interrupted:
            return
        if event.at >= self.hooked_at or not self._gate.in_control:
            await self._steps.end_all(MAIN)
            self._control.turn_over()
            await self._steps.try_save()
        self._space.record(ev.TurnEnded(event.at or time.time(), event.message, event.interrupted))

    async def take_activity(self, activity: Activity) -> None:
        """No hook says that a question was answered, or that Escape cut a reply short."""
        gate = self._gate
        if activity.state == ev.State.WAITING:
            if gate.in_turn or gate.running:
                gate.asking = gate.asking or activity.reason
        elif activity.state and activity.at > self.hooked_at:
            gate.asking = None
            if activity.state == ev.State.IDLE and gate.in_turn:
                self._control.turn_over()
        elif activity.state and time.time() > self.hooked_at + 2:
            gate.asking = None  # It was answered before its hook had reached us.
