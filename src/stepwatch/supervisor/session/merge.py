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
from stepwatch.runs.recorder import Recorder
from stepwatch.supervisor.checkpointer import Checkpointer
from stepwatch.supervisor.hold.events import (
    AgentAnswered,
    AgentAsks,
    CallSeen,
    CompactionLogged,
    HooksWentSilent,
    TurnBegan,
    TurnInterrupted,
    TurnOver,
)
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.refusals import shows_run
from stepwatch.supervisor.session.pairs import CallPairs, PromptPairs

_MAX_CALL_AGE = 600
"""Seconds for which a call with no result may be running, if its agent is not known to live."""
_HOOK_DELAY = 2
"""Seconds by which a question's hook may come later than the user's answer."""


class SessionMerger:
    """Its callers have the coordinator's lock."""

    def __init__(
        self,
        agent: Agent,
        recorder: Recorder,
        hold: Hold,
        checkpointer: Checkpointer,
        prompts: PromptPairs,
    ) -> None:
        self._hooked_agent = agent if isinstance(agent, HookedAgent) else None
        self._run = recorder.run
        self._record = recorder.record
        self._hold = hold
        self._checkpointer = checkpointer
        self._prompts = prompts
        self._pairs = CallPairs(recorder)
        self._unhooked: dict[str, ev.CallStarted] = {}
        """Calls in the session that no hook has reported yet. Hooks number the steps."""
        self._late: set[str] = set()
        """Calls that had begun before stepwatch knew."""
        self.began = time.time()
        """When the agent's present process came under supervision."""
        self._ignores_before = self.began
        """What is older belongs to an earlier life of a resumed session."""

    def start_afresh(self) -> None:
        """Forgets the last process's calls. The next starts on a copy of what has been read."""
        self.began = self._ignores_before = time.time()
        self._unhooked.clear()

    def start_new_session(self) -> None:
        """Skips what another session holds from before the supervision."""
        self._ignores_before = self.began

    def lose_control(self, evidence: str) -> None:
        """Notes that the hooks are silent, so that from now on the session makes the steps."""
        if not self._hold.state.hooks_work:
            return
        self._hold.send(HooksWentSilent(evidence))
        for started in self._unhooked.values():
            self._start_step(started)
        self._unhooked.clear()

    def oldest_unhooked(self) -> float | None:
        """Tells when the session logged the first call whose hook is still missing."""
        for started in self._unhooked.values():
            if self._fires_hook(started.call):
                return started.at or self.began
        return None

    def take_history(self, events: Iterable[ev.Event]) -> None:
        """Records what a watched agent did before stepwatch came. It has no checkpoints."""
        in_turn = False
        for event in events:
            self._record(event)
            if isinstance(event, ev.Prompted | ev.CallStarted | ev.TurnEnded):
                in_turn = not isinstance(event, ev.TurnEnded)
        if in_turn:
            self._hold.send(TurnBegan())
        self._ignores_before = 0

    def adopt_unfinished_calls(self, *, agent_lives: bool) -> None:
        """Makes running steps of the history's calls whose results are still to come."""
        run = self._run
        is_recent = bool(run.steps) and time.time() - run.steps[-1].at < _MAX_CALL_AGE
        if not (agent_lives or is_recent):
            self._hold.send(TurnOver())
        turn_start = run.turns[-1].step if run.turns else 0
        for step in run.steps:
            if step.outcome is not None:
                continue
            if self._hold.state.in_turn and step.n > turn_start:
                self._hold.send(CallSeen(step.call))
            else:
                self._record(ev.CallEnded(step.at, step.call.id, Outcome.UNKNOWN))

    async def take(self, events: Iterable[ev.Event]) -> None:
        """Takes in what the session has gained."""
        ended: list[CallResult] = []
        for event in events:
            if 0 < event.at < self._ignores_before:
                continue
            match event:
                case ev.CallStarted():
                    self._take_start(event)
                case ev.CallEnded():
                    await self._catch_ignored_refusal(event)
                    ended += self._take_end(event)
                case ev.TurnEnded():
                    await self._end_steps(ended)
                    ended = []
                    await self._take_turn_end(event)
                case ev.Compacted():
                    self._record(event)
                    self._hold.send(CompactionLogged())
                case ev.Prompted():
                    self._take_prompt(event)
                case _:
                    self._record(event)
        await self._end_steps(ended)

    def take_activity(self, activity: Activity) -> None:
        """Takes in what no hook says: that a question was answered, or a reply cut short."""
        state = self._hold.state
        if activity.state == State.WAITING:
            if state.in_turn or state.running:
                self._hold.send(AgentAsks(activity.reason))
        elif activity.at > state.last_hook_at:
            self._hold.send(AgentAnswered())
            if activity.state == State.IDLE and state.in_turn:
                self._hold.send(TurnOver())
        elif time.time() > state.last_hook_at + _HOOK_DELAY:
            self._hold.send(AgentAnswered())

    def _fires_hook(self, logged: Call) -> bool:
        return self._hooked_agent is not None and self._hooked_agent.fires_hook(logged)

    def _start_step(self, started: ev.CallStarted) -> None:
        self._hold.send(CallSeen(started.call, at=started.at or time.time()))

    def _take_prompt(self, event: ev.Prompted) -> None:
        if event.text.startswith(PREFIX) or not self._prompts.is_new(event.text, logged=True):
            return
        if not self._hold.state.hooks_work and not is_slash_command(event.text):
            self._hold.send(TurnBegan())
        self._record(event)

    def _take_start(self, event: ev.CallStarted) -> None:
        step = self._pairs.step(event.call.id)
        if step:
            if event.call.parent and not step.call.parent:
                self._record(ev.CallLinked(time.time(), step.call.id, event.call.parent))
        elif self._hold.state.hooks_work:
            self._unhooked[event.call.id] = event
        else:
            if event.call.agent == MAIN:
                self._hold.send(TurnBegan())
            self._start_step(event)

    def _step_of(self, event: ev.CallEnded) -> Step | None:
        """Gives the step that the hooks have made of a call in the session, if there is one."""
        step = self._pairs.step(event.id)
        started = self._unhooked.get(event.id)
        if step or started is None or self._hooked_agent is None:
            return step
        if self._hooked_agent.has_hook_id(started.call):
            return None
        has_run = shows_run(CallResult(started.call, event.outcome, event.output), logged=True)
        return self._pairs.pair(started.call, has_run=has_run)

    async def _catch_ignored_refusal(self, event: ev.CallEnded) -> None:
        step = self._step_of(event)
        if step is None or self._hooked_agent is None:
            return
        if started := self._unhooked.get(event.id):
            call = started.call
            if not (self._hooked_agent.has_hook_id(call) or self._fires_hook(call)):
                return  # It is only read from a script's text, and may never have been reached.
        result = CallResult(step.call, event.outcome, event.output)
        await self._checkpointer.catch_ignored_refusals([result], logged=True)

    def _take_end(self, event: ev.CallEnded) -> list[CallResult]:
        """Gives the result with which a running step ends, if this event ends one."""
        step = self._step_of(event)
        if started := self._unhooked.get(event.id):
            if step:
                self._take_start(started)
            elif self._hold.state.is_ended_by_rule:
                return []  # It is the call at which a rule ended the run.
            else:
                self._start_late_step(started, event.outcome)
            self._unhooked.pop(event.id, None)
        if step:
            event = replace(event, id=step.call.id)
        state = self._hold.state
        call = state.running_call(event.id)
        if call is None:
            step = self._run.by_call.get(event.id)
            if step and step.outcome == Outcome.UNKNOWN:
                self._record(event)
            return []
        if event.logged and not state.hooks_work:
            self._record(event)
        if state.is_ending and event.outcome == Outcome.DENIED:  # The run's end cut it short.
            return [CallResult(call, Outcome.UNKNOWN, event.output)]
        return [CallResult(call, event.outcome, event.output)]

    def _start_late_step(self, started: ev.CallStarted, outcome: Outcome) -> None:
        """Starts the step of a call that has ended with no hook, which may show them silent."""
        state = self._hold.state
        is_silent = max(state.last_hook_at, state.hooks_ready_at) < (started.at or time.time())
        has_run = outcome == Outcome.OK or (outcome != Outcome.DENIED and not state.last_hook_at)
        if is_silent and has_run and self._fires_hook(started.call):
            self.lose_control("made a call")
        self._late.add(started.call.id)
        self._start_step(started)

    async def _end_steps(self, results: list[CallResult]) -> None:
        if not results:
            return
        self._hold.send(AgentAnswered())
        succeeded = {result.call.id for result in results if result.outcome == Outcome.OK}
        if self._hooked_agent and not self._hooked_agent.reports_every_end:
            succeeded &= self._late  # For the others, the session is the usual source.
        self._late.clear()
        has_missed_hook = bool(succeeded) or not self._hold.state.hooks_work
        await self._checkpointer.end_steps(results, approximate=has_missed_hook)

    async def _take_turn_end(self, event: ev.TurnEnded) -> None:
        """Ends a turn that no hook ends: with no hooks, at Escape, or from before a watch."""
        state = self._hold.state
        was_missed = not state.last_hook_at and 0 < event.at < self.began
        if state.hooks_work and not (event.interrupted or was_missed):
            return
        if event.at >= state.last_hook_at or not state.hooks_work:
            self._hold.send(TurnInterrupted())
            await self._checkpointer.end_all_steps(MAIN)
            self._hold.send(TurnOver())
            await self._checkpointer.try_save()
        self._record(ev.TurnEnded(event.at or time.time(), event.message, event.interrupted))
