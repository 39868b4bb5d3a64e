"""What the alarms read: how each step ended and what came between, in the order of the events.

A step changes after it has ended: it gets a late outcome, more files, or is undone. An entry here
does not, so the alarms are the same whenever they are asked for.
"""

from msgspec import Struct

from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Outcome
from stepwatch.model.diffs import FileDiff
from stepwatch.model.output import CallOutput
from stepwatch.model.policy import Profile
from stepwatch.model.rows import Step
from stepwatch.model.states import State
from stepwatch.model.verdicts import Verdict

MIN_SILENCE = 300.0
"""Seconds of work with no sign of life that are worth a word."""


class StepEnded(Struct, gc=False):
    """A step has ended and, where there are checkpoints, is saved."""

    step: Step
    outcome: Outcome
    printed: CallOutput
    logged: tuple[FileDiff, ...] = ()
    files: tuple[str, ...] = ()
    before: str | None = None
    tree: str | None = None
    """Like `before`, None in a raw session."""
    late: bool = False
    """The step has an entry already, whose outcome was unknown."""

    @property
    def output(self) -> str:
        return self.printed.text


class Silence(Struct, frozen=True):
    """The agent was at work for a long time with no sign of life."""

    seconds: float
    step: int
    in_call: bool
    """If not, the model was silent, before or after that step."""
    refused: bool = False


class FreshStart(Struct, frozen=True):
    """The user has given the agent control, or has rolled its files back."""

    rolled_back: bool = False


AlarmEntry = StepEnded | Silence | FreshStart | ev.TurnEnded | Profile | Verdict


class AlarmInput:
    def __init__(self) -> None:
        self.entries: list[AlarmEntry] = []
        self.running: dict[int, Step] = {}
        self.alive_at = 0.0
        """The agent's last sign of life, or when it was let go on. 0 between turns."""
        self._is_waiting = False
        """The agent is held, idle or waiting for the user."""

    @property
    def at_work(self) -> bool:
        return bool(self.alive_at) and not self._is_waiting

    def step_started(self, step: Step) -> None:
        previous = self.running.get(step.n - 1)
        if previous and not step.batch and previous.call.agent == step.call.agent:
            # The one before is still running, so no reply of the model lay between them.
            step.batch = previous.batch = previous.batch or previous.call.id
        self.model_answered(step.at, step.n)
        self.running[step.n] = step

    def model_answered(self, at: float, step: int) -> None:
        if at <= self.alive_at:
            return
        if at - self.alive_at >= MIN_SILENCE and self.at_work and not self.running:
            self.entries.append(Silence(at - self.alive_at, step, in_call=False))
        self.alive_at = at

    def step_ended(
        self, step: Step, event: ev.CallEnded, printed: CallOutput, *, gets_saved: bool
    ) -> None:
        """Notes the end of a call, which printed this. The step must not have its outcome yet."""
        if step.outcome is None:
            self.running.pop(step.n, None)
            if 0 < self.alive_at < event.at:
                self._end_silence_of_call(step, event)
            if not gets_saved:
                self.entries.append(StepEnded(step, event.outcome, printed, event.logged))
        elif step.outcome == Outcome.UNKNOWN and event.outcome != Outcome.UNKNOWN:
            ended = StepEnded(step, event.outcome, printed, event.logged, late=True)
            self.entries.append(ended)

    def _end_silence_of_call(self, step: Step, event: ev.CallEnded) -> None:
        seconds = event.at - self.alive_at
        self.alive_at = event.at
        if seconds >= MIN_SILENCE and not self._is_waiting and step.call.action != Action.SPAWN:
            refused = event.outcome == Outcome.DENIED
            self.entries.append(Silence(seconds, step.n, in_call=True, refused=refused))

    def step_saved(self, step: Step, tree: str) -> None:
        """Notes that a step's checkpoint was made, or has failed."""
        before = step.before.tree if step.before else tree
        if step.unsaved:
            before = tree = f"unsaved {step.n}"
        outcome = step.outcome or Outcome.UNKNOWN
        self.entries.append(StepEnded(step, outcome, step.printed, (), step.files, before, tree))

    def handed_over(self, at: float) -> None:
        self.entries.append(FreshStart())
        self.alive_at = at

    def rolled_back(self) -> None:
        self.entries.append(FreshStart(rolled_back=True))

    def turn_ended(self, event: ev.TurnEnded) -> None:
        self.entries.append(event)
        self.running.clear()
        self.alive_at = 0.0

    def status_changed(self, event: ev.StatusChanged) -> None:
        if self._is_waiting:
            self.alive_at = event.at
        self._is_waiting = event.status.state not in (State.RUNNING, State.PAUSING)

    def compacted(self, at: float) -> None:
        if self.alive_at:
            self.alive_at = max(self.alive_at, at)
