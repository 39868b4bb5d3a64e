"""Keeps the hold's state, and carries out the effects of each event."""

import asyncio

from stepwatch.agents.hooks import Answer
from stepwatch.runs.recorder import Recorder
from stepwatch.supervisor.hold.effects import (
    AnswerHook,
    BeginBatch,
    Effect,
    RecordEvent,
    RecordRefusal,
    RollBackStage,
    StartStep,
)
from stepwatch.supervisor.hold.events import HoldEvent, HookArrived
from stepwatch.supervisor.hold.reduce import reduce
from stepwatch.supervisor.hold.state import HoldState, PendingHook, RunTraits
from stepwatch.supervisor.open_steps import OpenSteps


class Hold:
    """The one owner of the state. All others read it, and send events."""

    def __init__(self, traits: RunTraits, recorder: Recorder, open_steps: OpenSteps) -> None:
        self._state = HoldState(traits, hooks_work=traits.has_hooks)
        self._recorder = recorder
        self._open_steps = open_steps
        self._answers: dict[int, asyncio.Future[Answer]] = {}
        self.stage_rollbacks: asyncio.Queue[RollBackStage] = asyncio.Queue()
        """They take long, so a task of their own carries them out."""

    @property
    def state(self) -> HoldState:
        return self._state

    def send(self, event: HoldEvent) -> list[Effect]:
        """Applies an event, and gives its effects. Any `UserEffect` is left to the caller."""
        self._state, effects = reduce(self._state, event, self._recorder.run)
        for effect in effects:
            self._carry_out(effect)
        return effects

    def ask(self, pending: PendingHook) -> asyncio.Future[Answer]:
        """Takes a hook in, and gives the answer that it is going to get."""
        answer = self._answers[pending.id] = asyncio.Future()
        self.send(HookArrived(pending))
        return answer

    def _carry_out(self, effect: Effect) -> None:
        match effect:
            case RecordEvent():
                self._recorder.record(effect.event)
            case AnswerHook():
                self._answers.pop(effect.id).set_result(effect.answer)
            case StartStep():
                self._open_steps.start(effect.call, effect.at)
            case RecordRefusal():
                self._open_steps.refuse(effect.call, effect.reason)
            case BeginBatch():
                self._open_steps.begin_batch(effect.agent)
            case RollBackStage():
                self.stage_rollbacks.put_nowait(effect)
