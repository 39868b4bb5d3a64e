"""The next state and the effects, while one call of `reduce` works them out."""

from dataclasses import replace
from typing import Any

from stepwatch.agents.hooks import Answer
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN, Call
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.run import Run
from stepwatch.supervisor.hold.effects import (
    AnswerHook,
    Effect,
    RecordEvent,
    RecordRefusal,
    StartStep,
)
from stepwatch.supervisor.hold.state import CheckWait, HoldState, Pause, PendingHook


class Transition:
    """It lives only inside that call, and it only reads the run.

    So the run does not show what an effect is going to record. A decision that needs that is left
    to the next tick.
    """

    def __init__(self, state: HoldState, run: Run, now: float) -> None:
        self.state = state
        self.effects: list[Effect] = []
        self.run = run
        self.contract = run.contract
        self.now = now
        self.finished_wait: CheckWait | None = None

    def update(self, **fields: Any) -> None:
        self.state = replace(self.state, **fields)

    def update_pause(self, **fields: Any) -> None:
        """Changes the pause, if there is one."""
        if self.state.pause:
            self.update(pause=replace(self.state.pause, **fields))

    def update_hook(self, id: int, **fields: Any) -> None:
        """Changes a pending hook."""
        hooks = [replace(one, **fields) if one.id == id else one for one in self.state.pending]
        self.update(pending=tuple(hooks))

    def record(self, event: ev.Event) -> None:
        self.effects.append(RecordEvent(event))

    def record_refusal(self, call: Call, reason: str) -> None:
        self.effects.append(RecordRefusal(call, reason))

    def answer(self, pending: PendingHook, answer: Answer) -> None:
        """Answers a hook, which is then no longer pending."""
        self.update(pending=tuple(one for one in self.state.pending if one.id != pending.id))
        self.effects.append(AnswerHook(pending.id, answer))

    def withdraw(self, pending: PendingHook, refusal: Answer) -> None:
        """Answers a hook so that nothing comes of it: its call is refused, and is no step."""
        self.answer(pending, refusal if pending.hook.call else Answer())

    def start_call(self, call: Call) -> None:
        """Makes a running step of a call, unless it is one already or has ended."""
        step = self.run.by_call.get(call.id)
        has_ended = step is not None and step.outcome is not None
        if not has_ended and not self.state.running_call(call.id):
            self.update(running=(*self.state.running, call))
            self.effects.append(StartStep(call, self.now))

    def pause(self, reason: str) -> None:
        """Lets no further call start. A rule that holds already keeps its own reason."""
        if self.state.rule:
            self.update_pause(later_reason=reason, permits=0)
        else:
            self.update(pause=Pause(reason))

    def use_permit(self) -> None:
        if pause := self.state.pause:
            self.update_pause(permits=max(pause.permits - 1, 0), has_let_request_through=False)

    def forget_outdated_plans(self, agent: str) -> None:
        """Notes that an agent's next calls are planned with all that has happened in mind."""
        outdated = dict(self.state.outdated)
        outdated.pop(agent, None)
        self.update(outdated=outdated)

    def end_turn(self) -> None:
        self.update(in_turn=False, asking=None)
        self.forget_outdated_plans(MAIN)

    def has_verdict(
        self, reason: str, checkpoint: Checkpoint | None = None, since: float = 0.0
    ) -> bool:
        """Whether the checks are done with these files. If not, the agent now waits for them."""
        wait = CheckWait(reason, checkpoint, self.contract.checks, since)
        if wait == self.finished_wait or self.run.checkpoint is None:
            return True
        self.update(check_wait=wait)
        return False
