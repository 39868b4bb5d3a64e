"""Fills a live run in from the agent's session: messages, tokens, and calls that fired no hook."""

import time
from collections.abc import Iterable

from msgspec.structs import replace

from stepwatch.agents.agent import Activity, Agent, HookedAgent
from stepwatch.agents.hooks import CallResult
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN, Call, Outcome
from stepwatch.model.rows import Step, is_slash_command
from stepwatch.model.states import State
from stepwatch.model.words import PREFIX
from stepwatch.runs.workspace import Workspace
from stepwatch.supervisor.checkpointer import Steps
from stepwatch.supervisor.hold.answers import Control
from stepwatch.supervisor.hold.state import Barrier
from stepwatch.supervisor.refusals import shows_run
from stepwatch.supervisor.session.pairs import Pairs

_FRESH = 600
"""Seconds for which a call with no result may be running, if its agent is not known to live."""


class Feed:
    def __init__(
        self, agent: Agent, space: Workspace, barrier: Barrier, steps: Steps, control: Control
    ) -> None:
        self._hooks = agent if isinstance(agent, HookedAgent) else None
        self._pairs = Pairs(space)
        self._late: set[str] = set()
        """Calls that had begun before stepwatch knew."""
        self._space, self._barrier, self._steps, self._control = space, barrier, steps, control
        self._planned: dict[str, ev.CallStarted] = {}
        """Calls in the session that no hook has reported yet. Hooks number the steps."""
        self.since = self.began = time.time()
        """What is older belongs to an earlier life of a resumed session."""
        self.hooked_at = 0.0
        """When the last hook came."""
        self.hooks_expected_from = 0.0

    def expect_hooks(self) -> None:
        """A running agent takes about two seconds to load hooks that were added to its settings."""
        reloads = self._hooks is not None and self._hooks.reloads_hooks
        self.hooks_expected_from = time.time() + 3 * reloads

    def start_afresh(self) -> None:
        """The agent is started again, on a copy of what has been read already."""
        self.since = self.began = time.time()
        self.hooked_at = 0.0
        self._planned.clear()

    def lose_control(self, evidence: str) -> None:
        barrier = self._barrier
        if barrier.hooked:
            barrier.hooked, barrier.in_turn, barrier.asking = False, True, None
            barrier.open()
            text = f"not in control: the agent {evidence}, and its hooks were silent"
            self._space.record(ev.ControlLost(time.time(), text))
            for planned in self._planned.values():
                self._steps.start(planned.call, planned.at)
            self._planned.clear()

    def oldest_unhooked(self) -> float | None:
        """When the session logged the first call that should have fired a hook, and has not."""
        calls = (one for one in self._planned.values() if self._fires_hook(one.call))
        return next((one.at or self.began for one in calls), None)

    def _fires_hook(self, logged: Call) -> bool:
        return self._hooks is not None and self._hooks.fires_hook(logged)

    def take_history(self, events: Iterable[ev.Event]) -> None:
        """What a watched agent did before stepwatch came. There are no checkpoints of it."""
        for event in events:
            self._space.record(event)
            if isinstance(event, ev.Prompted | ev.CallStarted | ev.TurnEnded):
                self._barrier.in_turn = not isinstance(event, ev.TurnEnded)

    def adopt_unfinished(self, *, agent_lives: bool) -> None:
        """The calls of the turn in progress whose results are still to come."""
        run = self._space.run
        recent = time.time() - max((row.at for row in run.steps[-1:]), default=0) < _FRESH
        self._barrier.in_turn = self._barrier.in_turn and (agent_lives or recent)
        turn_start = run.turns[-1].step if run.turns else 0
        for step in run.steps:
            if step.outcome is None and self._barrier.in_turn and step.n > turn_start:
                self._steps.track(step.call)
            elif step.outcome is None:
                self._space.record(ev.CallEnded(step.at, step.call.id, Outcome.UNKNOWN))

    async def take(self, events: Iterable[ev.Event]) -> None:
        ended: list[CallResult] = []
        for event in events:
            if 0 < event.at < self.since:
                continue
            match event:
                case ev.CallStarted():
                    self._started(event)
                case ev.CallEnded():
                    await self._catch_refused(event)
                    ended += self._ended(event)
                case ev.TurnEnded():
                    await self._end(ended)
                    await self._turn_ended(event)
                case ev.Compacted():
                    self._space.record(event)
                    self._control.compacted(logged=True)
                case ev.Prompted() if event.text.startswith(PREFIX):
                    pass
                case ev.Prompted() if not self._control.prompts.is_new(event.text, logged=True):
                    pass
                case _:
                    if isinstance(event, ev.Prompted) and not self._barrier.hooked:
                        self._barrier.in_turn = (
                            not is_slash_command(event.text) or self._barrier.in_turn
                        )
                    self._space.record(event)
        await self._end(ended)

    def _started(self, event: ev.CallStarted) -> None:
        if step := self._pairs.step(event.call.id):
            if event.call.parent and not step.call.parent:
                self._space.record(ev.CallLinked(time.time(), step.call.id, event.call.parent))
            return
        if self._barrier.hooked:
            self._planned[event.call.id] = event
        else:
            self._barrier.in_turn = self._barrier.in_turn or event.call.agent == MAIN
            self._steps.start(event.call, event.at)

    def _step_of(self, event: ev.CallEnded) -> Step | None:
        """Gives the step that the hooks have made of a call in the session, if there is one."""
        planned, step = self._planned.get(event.id), self._pairs.step(event.id)
        if planned and not step and self._hooks and not self._hooks.has_hook_id(planned.call):
            has_run = shows_run(CallResult(planned.call, event.outcome, event.output), logged=True)
            return self._pairs.pair(planned.call, has_run=has_run)
        return step

    async def _catch_refused(self, event: ev.CallEnded) -> None:
        planned, step = self._planned.get(event.id), self._step_of(event)
        if not (step and self._hooks):
            return
        # A call that is only read from a script's text may never have been reached.
        if not planned or self._hooks.has_hook_id(planned.call) or self._fires_hook(planned.call):
            result = CallResult(step.call, event.outcome, event.output)
            await self._steps.catch_refused([result], logged=True)

    def _ended(self, event: ev.CallEnded) -> list[CallResult]:
        planned, step = self._planned.get(event.id), self._step_of(event)
        if planned and not step and self._barrier.is_ended_by_rule:
            return []  # It is the call at which a rule ended the run.
        if planned and not step:
            is_silent = max(self.hooked_at, self.hooks_expected_from) < (planned.at or time.time())
            ran = event.outcome == Outcome.OK or not self.hooked_at
            if (
                is_silent
                and ran
                and event.outcome != Outcome.DENIED
                and self._fires_hook(planned.call)
            ):
                self.lose_control("made a call")
            self._late.add(planned.call.id)
            self._steps.start(planned.call, planned.at)
        elif planned:
            self._started(planned)
        self._planned.pop(event.id, None)
        event = replace(event, id=step.call.id) if step else event
        if call := self._barrier.running.get(event.id):
            if event.logged and not self._barrier.hooked:
                self._space.record(event)
            is_cut_short = self._barrier.closed and event.outcome == Outcome.DENIED
            return [
                CallResult(call, Outcome.UNKNOWN if is_cut_short else event.outcome, event.output)
            ]
        step = self._space.run.by_call.get(event.id)
        if step and step.outcome == Outcome.UNKNOWN:
            self._space.record(event)
        return []

    async def _end(self, ended: list[CallResult]) -> None:
        if ended:
            self._barrier.asking = None
            is_due = self._hooks is None or self._hooks.reports_every_end  # Its hook comes first.
            ran = any(
                r.outcome == Outcome.OK and (is_due or r.call.id in self._late) for r in ended
            )
            self._late.clear()
            await self._steps.end(ended, approximate=ran or not self._barrier.hooked)
            ended.clear()

    async def _turn_ended(self, event: ev.TurnEnded) -> None:
        """With hooks, the session is needed for Escape, which fires none.

        A reader may also tell late of an end whose hook came before the watch began.
        """
        was_missed = not self.hooked_at and 0 < event.at < self.began
        if self._barrier.hooked and not (event.interrupted or was_missed):
            return
        if event.at >= self.hooked_at or not self._barrier.hooked:
            self._control.withdraw()
            await self._steps.end_all(MAIN)
            self._control.turn_over()
            await self._steps.try_save()
        self._space.record(ev.TurnEnded(event.at or time.time(), event.message, event.interrupted))

    async def take_activity(self, activity: Activity) -> None:
        """No hook says that a question was answered, or that Escape cut a reply short."""
        barrier = self._barrier
        if activity.state == State.WAITING:
            if barrier.in_turn or barrier.running:
                barrier.asking = barrier.asking or activity.reason
        elif activity.at > self.hooked_at:
            barrier.asking = None
            if activity.state == State.IDLE and barrier.in_turn:
                self._control.turn_over()
        elif time.time() > self.hooked_at + 2:
            barrier.asking = None  # It was answered before its hook had reached us.
