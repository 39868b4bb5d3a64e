"""What the alarms read: how each step ended and what came between, in the order of the events.

A step changes after it has ended: it gets a late outcome, more files, or is undone. A beat does
not, so the alarms are the same whenever they are asked for.
"""

from typing import TYPE_CHECKING

from msgspec import Struct

from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Outcome
from stepwatch.model.diffs import FileDiff
from stepwatch.model.policy import Profile
from stepwatch.model.rows import Step
from stepwatch.model.states import State
from stepwatch.model.verdicts import Verdict

if TYPE_CHECKING:
    from stepwatch.model.run import Run

MIN_SILENCE = 300.0
"""Seconds of work with no sign of life that are worth a word."""


class StepEnded(Struct, gc=False):
    """A step has ended and, where there are checkpoints, is saved."""

    step: Step
    outcome: Outcome
    output: str
    logged: tuple[FileDiff, ...] = ()
    files: tuple[str, ...] = ()
    before: str | None = None
    tree: str | None = None
    """Like `before`, None in a raw session."""
    late: bool = False
    """It has had a beat already, whose outcome was unknown."""


class Silence(Struct, frozen=True):
    seconds: float
    step: int
    in_call: bool
    """Else the model was silent, before or after that step."""
    refused: bool = False


class FreshStart(Struct, frozen=True):
    """The user has given the agent control, or has rolled its files back."""

    rolled_back: bool = False


AlarmEntry = StepEnded | Silence | FreshStart | ev.TurnEnded | Profile | Verdict


class AlarmInput:
    def __init__(self) -> None:
        self.beats: list[AlarmEntry] = []
        self.running: dict[int, Step] = {}
        self.alive_at = 0.0
        """The agent's last sign of life, or when it was let go on. 0 between turns."""
        self.stands = False
        """It is held, idle or waiting for the user."""

    def start(self, step: Step) -> None:
        beside = self.running.get(step.n - 1)
        if beside and not step.batch and beside.call.agent == step.call.agent:
            step.batch = beside.batch = beside.batch or beside.call.id  # No reply lay between.
        self.live(step.at, step.n)
        self.running[step.n] = step

    def live(self, at: float, n: int) -> None:
        """The model has answered."""
        if at > self.alive_at:
            if at - self.alive_at >= MIN_SILENCE and self.at_work and not self.running:
                self.beats.append(Silence(at - self.alive_at, n, False))
            self.alive_at = at

    @property
    def at_work(self) -> bool:
        return bool(self.alive_at) and not self.stands

    def end(self, step: Step, event: ev.CallEnded, *, gets_saved: bool) -> None:
        """Before the step has taken the event in."""
        if step.outcome is None:
            self.running.pop(step.n, None)
            if self.alive_at and event.at > self.alive_at:
                quiet, self.alive_at = event.at - self.alive_at, event.at
                if quiet >= MIN_SILENCE and not self.stands and step.call.action != Action.SPAWN:
                    self.beats.append(Silence(quiet, step.n, True, event.outcome == Outcome.DENIED))
            if not gets_saved:
                self.beats.append(StepEnded(step, event.outcome, event.output, event.logged))
        elif step.outcome == Outcome.UNKNOWN != event.outcome:
            self.beats.append(StepEnded(step, event.outcome, event.output, event.logged, late=True))

    def hear(self, run: "Run", event: ev.Event) -> None:
        """After the run has taken the event in."""
        match event:
            case ev.Prompted() | ev.HandedBack() | ev.RunResumed() | ev.SentBack(attempt=0):
                self.beats.append(FreshStart())
                self.alive_at = event.at
            case ev.TurnEnded():
                self.beats.append(event)
                self.running.clear()
                self.alive_at = 0.0
            case ev.StepSaved() | ev.StepUnsaved():
                if (step := run.by_call.get(event.id)) and run.checkpoint:
                    self._save(step, run.checkpoint.tree)
            case ev.StatusChanged():
                stood = self.stands
                self.stands = event.status.state not in (State.RUNNING, State.PAUSING)
                self.alive_at = event.at if stood else self.alive_at
            case ev.Compacted() if self.alive_at:
                self.alive_at = max(self.alive_at, event.at)
            case ev.RollbackEnded():
                self.beats.append(FreshStart(rolled_back=True))
            case ev.ContractSet():
                self.beats.append(event.contract.manner)
            case ev.VerifyEnded():
                latest = run.ledger.latest
                if latest and latest is run.ledger.verifications.get(event.id) and latest.verdict:
                    self.beats.append(latest.verdict)

    def _save(self, step: Step, tree: str) -> None:
        outcome, before = step.outcome or Outcome.UNKNOWN, step.before.tree if step.before else tree
        if step.unsaved:
            before = tree = f"unsaved {step.n}"
        self.beats.append(StepEnded(step, outcome, step.output, (), step.files, before, tree))
