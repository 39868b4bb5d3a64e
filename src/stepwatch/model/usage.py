"""The part of the fold that the limits read: what has been used, and what the rules have said."""

from bisect import bisect_right, insort
from typing import TYPE_CHECKING

from msgspec import Struct

from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Point
from stepwatch.model.findings import BUDGET, SIGN_OFF, Finding
from stepwatch.model.states import StageState

if TYPE_CHECKING:
    from stepwatch.model.run import Run


class UsageMark(Struct, frozen=True):
    step: int = 0
    at: float = 0.0
    tokens: int = 0


class StageRecord(Struct):
    state: StageState = StageState.WAITING
    attempts: int = 0
    start: Point | None = None
    """The files as the stage found them."""
    step: int = 0
    """Where the run stood when it came to its state."""


class Usage:
    def __init__(self) -> None:
        self.handed = UsageMark()
        """When the user last gave the agent control, by a prompt or a hand-back."""
        self.fresh_starts: list[int] = []
        """The steps after which they did so."""
        self.refilled = 0
        """The step after which the budget was last filled by the user."""
        self.verified = 0
        """The last standing step whose tree has a good verdict."""
        self.changing: list[int] = []
        """The standing steps that changed the tree."""
        self.step_at: dict[str, int] = {}
        """By tree: the last step that stood when the work tree last became it."""
        self.alarms: list[Finding] = []
        self.alarms_at: dict[int | None, list[Finding]] = {}
        self.doubt: Finding | None = None
        """The first warning that is no step's, until the user prompts on past a turn's end."""
        self.hold: Finding | None = None
        """What a rule holds the agent for."""
        self.muted: set[str] = set()
        self.stages: dict[int, StageRecord] = {}

    def changes_since(self, step: int) -> int:
        return len(self.changing) - bisect_right(self.changing, step)

    @property
    def unverified(self) -> int:
        return self.changes_since(max(self.verified, self.refilled))

    @property
    def awaits_sign_off(self) -> bool:
        return self.hold is not None and self.hold.kind == SIGN_OFF

    def stage(self, place: int) -> StageRecord:
        return self.stages.get(place) or StageRecord()

    def hear(self, run: "Run", event: ev.Event) -> None:
        """After the run has taken the event in."""
        match event:
            case ev.StepSaved() | ev.StepExtended():
                self._count(run, event.id)
            case ev.Checkpointed():
                self.step_at[event.checkpoint.state] = run.tip
                if (verdict := run.ledger.verdict(event.checkpoint)) and verdict.good:
                    self.verified = run.tip
            case ev.VerifyEnded():
                self._judged(run, event.id)
            case ev.RollbackEnded():
                self._retrace(run)
            case ev.Prompted() | ev.RunResumed():
                if run.turns or isinstance(event, ev.RunResumed):
                    self.doubt = None
                self._hand(run, event.at, refills=True)
            case ev.HandedBack():
                is_spent = self.hold is not None and self.hold.kind == BUDGET
                self._hand(run, event.at, refills=is_spent or bool(event.note))
            case ev.SentBack() if not event.attempt:
                self._hand(run, event.at, refills=True)
            case ev.RunStarted():
                self.handed = UsageMark(0, event.at)
            case ev.Alarmed():
                self.alarms.append(event.finding)
                self.alarms_at.setdefault(event.finding.step, []).append(event.finding)
                self.hold = event.finding if event.holds else self.hold
                if event.finding.step is None:
                    self.doubt = self.doubt or event.finding
            case ev.Muted():
                self.muted.add(event.kind)
            case ev.StageChanged():
                self._stage_changed(run, event)

    def _count(self, run: "Run", id: str) -> None:
        step = run.by_call.get(id)
        if step and step.files and step.n not in self.changing[-50:]:
            insort(self.changing, step.n)

    def _judged(self, run: "Run", id: str) -> None:
        verification = run.ledger.verifications.get(id)
        verdict = verification and verification is run.ledger.latest and verification.verdict
        if verification and verdict and verdict.good:
            step = self.step_at.get(verification.tree, 0)
            if step and not run.steps[step - 1].undone:
                self.verified = max(self.verified, step)

    def _retrace(self, run: "Run") -> None:
        standing = [step for step in run.steps if not step.undone]
        self.changing = [step.n for step in standing if step.files]
        good = (s.n for s in reversed(standing) if (v := run.ledger.verdict(s.after)) and v.good)
        self.verified = next(good, 0)
        if run.checkpoint:
            self.step_at[run.checkpoint.state] = run.tip

    def _hand(self, run: "Run", at: float, *, refills: bool) -> None:
        step = len(run.steps)
        self.handed, self.hold = UsageMark(step, at, run.tokens.total), None
        self.refilled = step if refills else self.refilled
        if self.fresh_starts[-1:] != [step]:
            self.fresh_starts.append(step)

    def _stage_changed(self, run: "Run", event: ev.StageChanged) -> None:
        record = self.stages.setdefault(event.place, StageRecord())
        record.state, record.step = event.state, run.tip
        record.attempts += event.state == StageState.RETRYING
        if event.state == StageState.ACTIVE and run.checkpoint and not event.again:
            label = f"the start of stage {event.place + 1}"
            record.start, record.attempts = Point(label, run.checkpoint, run.tip), 1
            self.refilled = len(run.steps)
