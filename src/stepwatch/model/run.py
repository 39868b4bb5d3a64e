"""The fold: a run is what its events add up to, live, replayed or read from a session."""

from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.model import events as ev
from stepwatch.model.alarm_input import AlarmInput
from stepwatch.model.bisection import Bisection
from stepwatch.model.calls import MAIN, Outcome
from stepwatch.model.checkpoints import Author, Checkpoint, Point
from stepwatch.model.findings import SIGN_OFF
from stepwatch.model.other_worktree import OtherWorktree
from stepwatch.model.prompts import StandingPrompts
from stepwatch.model.rollbacks import Reverts, Rollback, retrace, rollback_words
from stepwatch.model.row_order import insert, insert_message
from stepwatch.model.rows import Remark, RemarkKind, Row, Step
from stepwatch.model.states import Mode, StageState, State, Status
from stepwatch.model.text import listed
from stepwatch.model.tokens import Tokens
from stepwatch.model.tree_history import Move, TreeHistory
from stepwatch.model.usage import Usage
from stepwatch.model.verdict_log import VerdictLog
from stepwatch.model.verdicts import Verdict
from stepwatch.model.words import (
    ACCEPTED,
    COMPACTED,
    DENIED_A_CALL,
    INTERRUPTED,
    RAN_A_CALL,
    stage_words,
)

_DIED = "the supervisor died"
_Index = TypeVar("_Index")


class TurnEnd(Struct, frozen=True):
    at: float
    step: int
    message: str
    checkpoint: Checkpoint | None
    changed: bool = True
    """A step of this turn changed files, as far as is known."""
    away: str = ""
    """The other worktree in which its work lies."""
    stage: int = 0


class Run:
    def __init__(self) -> None:
        self.info = ev.RunStarted(0, Mode.SESSION, "")
        self.ended: ev.RunEnded | None = None
        self.status = Status(State.NONE)
        self.session: str | None = None
        self.sessions: set[str] = set()
        """All that it has had: a rewind leads to another."""
        self.lost_control = False
        """The agent's hooks went silent, and stayed so."""
        self.was_uncontrolled = False
        """At some time since it was started, its hooks were silent or a refused call ran."""
        self.rows: list[Row] = []
        self.steps: list[Step] = []
        self.by_call: dict[str, Step] = {}
        self.tip = 0
        """The last step that the work tree includes."""
        self.heard = 0
        """The last step that the agent's conversation includes."""
        self.start: Checkpoint | None = None
        self.checkpoint: Checkpoint | None = None
        self.left: Checkpoint | None = None
        """The tree when the run ended."""
        self.died_at_work: float | None = None
        """When its supervisor died, if the agent may have been changing files then."""
        self.names: dict[str, Point] = {}
        self.rollbacks: list[Rollback] = []
        self.unfinished: ev.RollbackStarted | None = None
        self.edits: dict[int, list[Remark]] = {}
        """The rows that changed files and are no steps, by the step that they came after."""
        self.turns: list[TurnEnd] = []
        self.compactions: list[int] = []
        """The steps after which the conversation was compacted."""
        self.ledger = VerdictLog()
        self.trail = TreeHistory()
        self.meter = Usage()
        self.pulse = AlarmInput()
        self.asked = StandingPrompts()
        self.whereabouts = OtherWorktree()
        self.refs: tuple[str, ...] = ()
        self.carried: ev.ChangesCarried | None = None
        self._baseline_moved_at = 0.0
        self.prompted_at = 0.0
        self.retried = 0
        """How often a turn was sent back since the user last spoke."""
        self.tokens = Tokens()
        self.skipped = 0
        self.last_at = self.touched_at = 0.0
        """The time of the last event before the run's end, and of the last of all."""
        self.is_behind = False
        """A checkpoint has failed, so the latest one is not the work tree."""
        self.pruned = False
        self._indexes: dict[object, Any] = {}
        self._reverts = Reverts()
        self._prompts: set[tuple[str, str]] = set()

    @classmethod
    def of(cls, events: Iterable[ev.Event]) -> Self:
        run = cls()
        for event in events:
            run.apply(event)
        return run

    def index(self, kind: type[_Index]) -> _Index:
        """Gives this run's index of that kind, which starts empty when it is first asked for.

        An index is what a rule has worked out from the run so far, so that its next answer costs
        only the new events. It changes no answer, and lives as long as the run.
        """
        if kind not in self._indexes:
            self._indexes[kind] = kind()
        index: _Index = self._indexes[kind]
        return index

    @property
    def has_agent(self) -> bool:
        """One may still change the files."""
        return self.ended is None and self.info.mode != Mode.MANUAL

    @property
    def verdict(self) -> Verdict | None:
        """The verdict on the latest tree. One on an older tree is no answer.

        Nor is a good one, while the agent's work lies elsewhere.
        """
        verdict = None if self.is_behind else self.ledger.verdict(self.checkpoint)
        return None if verdict and verdict.good and self.whereabouts.away else verdict

    def search(self, checkpoint: Checkpoint | None) -> Bisection | None:
        """The last one for a tree's culprit."""
        if checkpoint is None or not self.ledger.symptom(checkpoint):
            return None
        return self.ledger.bisection(checkpoint, self.trail.arrival(checkpoint))

    def last_judged(self) -> Checkpoint | None:
        """The newest tree that still stands and has a verdict. An agent at work is soon past it."""
        trees = self.trail.back() if self.ledger.latest or self.verdict else ()
        return next(filter(self.ledger.judged, trees), None)

    def end_by_death(self) -> ev.RunEnded | None:
        """How it ends if its supervisor is gone; None if it has ended, or never had one."""
        if not self.has_agent:
            return None
        return ev.RunEnded(self.last_at, _DIED, failed=True)

    def lineage(self, n: int) -> Iterator[Step]:
        """Step `n` and those that it built on, newest first."""
        while n:
            yield self.steps[n - 1]
            n = self.steps[n - 1].previous

    def apply(self, event: ev.Event) -> None:
        if event.at > self.touched_at:
            self.touched_at = event.at
        if not self.ended:
            self.last_at = self.touched_at
        if type(event) is ev.TokensUsed:  # A `match` would take several times as long.
            self.tokens.count(event)
        elif type(event) is ev.CallStarted:
            self._start_step(event)
        elif type(event) is ev.CallEnded:
            self._end_step(event)
        elif type(event) is ev.Said:
            self._say(event.at, event.text, event.agent)
            self.pulse.live(event.at, len(self.steps))
        elif type(event) is ev.Prompted:
            self._prompt(event)
        else:
            self._apply_rarer(event)
            self.meter.hear(self, event)
            self.pulse.hear(self, event)

    def _apply_rarer(self, event: ev.Event) -> None:
        match event:
            case ev.CallLinked():
                if step := self.by_call.get(event.id):
                    step.call = replace(step.call, parent=event.parent)
            case ev.Checkpointed():
                self._move_to(event)
            case ev.StepSaved():
                self._save_step(event)
            case ev.StepUnsaved():
                if step := self.by_call.get(event.id):
                    step.unsaved, self.is_behind = event.cause, True
            case ev.StepExtended():
                if step := self.by_call.get(event.id):
                    step.until, step.shared = self.checkpoint, True
                    self.trail.extend(step.n)
                    step.files = tuple(sorted({*step.files, *event.files}))
            case ev.Pruned():
                self._prune()
            case ev.DeniedCallRan():
                self._take_back_denial(event)
            case ev.Noticed():
                self._remark(RemarkKind.NOTICE, event.at, event.text)
            case ev.ControlLost():
                self.lost_control = self.was_uncontrolled = True
                self._remark(RemarkKind.NOTICE, event.at, event.text)
            case ev.TurnEnded():
                self._end_turn(event)
            case ev.StatusChanged():
                self.status = event.status
                self.lost_control = self.lost_control and not event.status.in_control
            case ev.Compacted():
                self.compactions.append(len(self.steps))
                self.asked.compacted()
                self._remark(RemarkKind.NOTICE, event.at, COMPACTED)
            case ev.Skipped():
                self.skipped += 1
            case ev.Named():
                if self.checkpoint:
                    self.names[event.name] = Point(event.name, self.checkpoint, self.tip)
                    self._remark(RemarkKind.NAME, event.at, event.name)
            case ev.RollbackStarted():
                self.unfinished = event
                self.names[event.saved_as] = Point(event.saved_as, event.saved, self.tip)
            case ev.RollbackEnded():
                self._end_rollback(event)
            case ev.RollbackDropped():
                self.unfinished = None
            case ev.HandedBack():
                self.retried = 0
                self._remark(RemarkKind.NOTE, event.at, event.note)
            case ev.ContractSet():
                self.ledger.set_contract(event.contract)
            case ev.RefsNoted():
                self.refs = event.commits
            case ev.ChangesCarried():
                self.carried = event
            case ev.Accepted():
                self._accept(event)
            case ev.DependenciesChanged():
                if self.checkpoint:
                    self.ledger.forget(self.checkpoint)
            case ev.SentBack():
                self.retried = event.attempt
                self._remark(RemarkKind.EVIDENCE, event.at, event.text)
            case ev.SessionFound():
                if self.session not in (None, event.path):
                    self.asked.session_changed(len(self.steps))
                self.session = event.path
                self.sessions.add(event.path)
            case ev.CallPaired():
                if step := self.by_call.get(event.id):
                    step.logged_as = event.logged_as
            case ev.Rewound():
                self._rewind(event)
            case ev.RunResumed():
                self.ended, self.left, self.info = None, None, replace(self.info, mode=event.mode)
                self.was_uncontrolled = False
                self._remark(RemarkKind.NOTICE, event.at, "taken up again")
            case ev.RunStarted():
                self.info = event
            case ev.RunEnded():
                self._end(event)
            case ev.Alarmed(holds=True) if event.finding.kind != SIGN_OFF:  # Its stage has a row.
                self._remark(RemarkKind.ALARM, event.at, f"held: {event.finding.message}")
            case ev.Overruled() if event.kind == SIGN_OFF or self.status.question:
                words = "you signed off" if event.kind == SIGN_OFF else "you allowed that call"
                self._remark(RemarkKind.NOTICE, event.at, words)
            case ev.Muted():
                self._remark(RemarkKind.NOTICE, event.at, f"you muted the rule {event.kind}")
            case ev.Tagged() if 0 < event.step <= len(self.steps):
                self.steps[event.step - 1].tag = event.tag
            case ev.StageChanged() if (
                event.place < len(self.ledger.contract.stages) and event.state != StageState.WAITING
            ):
                self._remark(RemarkKind.STAGE, event.at, stage_words(self.ledger.contract, event))
            case _ if isinstance(event, ev.VerifyEvent):
                self.ledger.apply(event)

    def _start_step(self, event: ev.CallStarted) -> None:
        if event.call.id in self.by_call:
            return
        tokens = self.tokens.total
        step = Step(len(self.steps) + 1, event.at, event.call, self.tip, tokens, self.session)
        self.by_call[event.call.id], step.batch = step, event.batch
        self.steps.append(step)
        self.rows.append(step)
        self.tip = self.heard = step.n
        self.pulse.start(step)
        if event.call.worktree or self.whereabouts.away:
            self.whereabouts.hear(event.call)

    def _end_step(self, event: ev.CallEnded) -> None:
        step = self.by_call.get(event.id)
        if step is None:
            return
        self.pulse.end(step, event, gets_saved=self.checkpoint is not None)
        if step.outcome in (None, Outcome.UNKNOWN):
            step.outcome, step.output = event.outcome, event.output or step.output
        if event.logged and not step.after:
            step.logged = event.logged
            step.files = tuple(diff.path for diff in event.logged)

    def _save_step(self, event: ev.StepSaved) -> None:
        if step := self.by_call.get(event.id):
            step.before = step.after = event.after or self.checkpoint
            step.saved_at = event.at
            step.files, step.shared, step.approximate = event.files, event.shared, event.approximate
            if event.before and event.after:  # Its moves were given to it with `DeniedCallRan`.
                step.before = event.before
            elif event.before:
                shared = event.shared or event.approximate
                step.before = self.trail.claim(step.n, event.before, shared=shared)

    def _take_back_denial(self, event: ev.DeniedCallRan) -> None:
        if (step := self.by_call.get(event.id)) is None:
            return
        step.outcome, step.output, self.was_uncontrolled = None, "", True
        if event.before and event.until:
            self.trail.reassign(step.n, event.before, event.until)
        for found in self.meter.alarms, self.meter.alarms_at.get(step.n, []):
            for place, finding in enumerate(found):
                if finding.step == step.n and finding.message.startswith(DENIED_A_CALL):
                    message = RAN_A_CALL + finding.message.removeprefix(DENIED_A_CALL)
                    found[place] = replace(finding, message=message)

    def _accept(self, event: ev.Accepted) -> None:
        for checkpoint in self.trail.accept(event.checkpoint, event.at):
            self.ledger.forget(checkpoint)
        self._remark(RemarkKind.NOTICE, event.at, ACCEPTED)

    def _move_to(self, event: ev.Checkpointed) -> None:
        before, after = self.checkpoint, event.checkpoint
        if before and replace(before, tree=after.tree) == after:  # They can share the rest.
            after = replace(before, tree=after.tree)
        self.checkpoint, self.is_behind = after, False
        if event.files:
            self.whereabouts.come_back()
        move = Move(before or after, after, event.author, self.tip, event.at)
        self.trail.add(move, event.files)
        if event.may_bring_commits:
            self._baseline_moved_at = event.at
        if self.ledger.was_judged_before(after, self._baseline_moved_at):
            self.ledger.forget(after)
        judged = self.ledger.judged(move.after)
        if judged and judged.findings and move.before.state != move.after.state:
            self.ledger.forget(move.after)  # It has come back, and this time someone else did it.
        merged = move.before.head != move.after.head and move.before.tree == move.after.tree
        if merged and self.ledger.verdict(before) == Verdict.REVIEW:
            self.ledger.forget(after)  # The commit that ends a merge says whose tests they are.
        if before:
            self._reverts.pass_on(before, after)
        if before is None:
            self.start = event.checkpoint
            self.rows.append(
                Remark(RemarkKind.START, event.at, "start", self.tip, self.start, self.start)
            )
        elif event.files and event.author != Author.STEP:
            kind = RemarkKind.USER_EDIT if event.author == Author.USER else RemarkKind.OUTSIDE_EDIT
            files, last = event.files, self.rows[-1]
            if isinstance(last, Remark) and last.kind == kind:  # One row, however often saved.
                self.rows.pop()
                before = last.before
                files = tuple(sorted({*last.files, *files} - {*event.put_back}))
            if files:
                self._remark(kind, event.at, listed(files), before, files)

    def _prompt(self, event: ev.Prompted) -> None:
        if event.id:
            key = event.id, event.text.strip()[:200]
            if key in self._prompts:
                return
            self._prompts.add(key)
        self.retried, self.prompted_at = 0, event.at
        self.asked.prompted(event.text, len(self.steps))
        self.meter.hear(self, event)
        self.pulse.hear(self, event)
        remark = Remark(RemarkKind.PROMPT, event.at, event.text, self.tip)
        insert(self.rows, remark, by_time=self.info.mode != Mode.SESSION)

    def _say(self, at: float, text: str, agent: str) -> None:
        remark = Remark(RemarkKind.MESSAGE, at, text.strip(), self.tip, agent=agent)
        insert_message(self.rows, remark, by_time=self.info.mode != Mode.SESSION)

    def _end_turn(self, event: ev.TurnEnded) -> None:
        if event.interrupted:
            self._remark(RemarkKind.NOTICE, event.at, INTERRUPTED)
            return
        if event.message.strip() and not event.has_rows:
            self._say(event.at, event.message, MAIN)
        steps = self.steps[self.turns[-1].step if self.turns else 0 :]
        changed = any(step.files if step.after else step.call.may_write for step in steps)
        left = self.checkpoint, changed, self.whereabouts.away, self.ledger.contract.stage
        self.turns.append(TurnEnd(event.at, len(self.steps), event.message, *left))

    def _end_rollback(self, event: ev.RollbackEnded) -> None:
        started, self.unfinished = self.unfinished, None
        self.checkpoint = event.checkpoint
        self.whereabouts.come_back()
        if started is None:
            return
        if not started.undo:
            self.rollbacks.append(Rollback(started, self.names[started.saved_as], event.checkpoint))
        elif self.rollbacks:
            self.rollbacks.pop()
        if started.target.step is not None and not (started.target.reverts or started.paths):
            self.tip = started.target.step
        standing = {step.n for step in self.lineage(self.tip)}
        standing -= self._reverts.after(started, event.checkpoint)
        for step in self.steps:
            step.undone = step.n not in standing
        retrace(self.trail, started, event, self.tip)
        text = rollback_words(started, event)
        self._remark(RemarkKind.ROLLBACK, event.at, text, started.saved, event.files)

    def _rewind(self, event: ev.Rewound) -> None:
        if event.with_rollback and self.rollbacks:
            self.rollbacks[-1].left_session = self.session
        self.asked.rewound(event.step, len(self.steps))
        self.session, self.heard, last = event.session, event.step, self.rows[-1]
        if isinstance(last, Remark) and last.kind == RemarkKind.ROLLBACK:
            last.text += ", with the conversation"

    def _prune(self) -> None:
        self.pruned, self.start, self.left = True, None, None
        self.trail, self.carried = TreeHistory(), None
        for row in self.rows:
            if isinstance(row, Step):
                row.unsaved = row.unsaved or ("gc has removed it" if row.after else "")
                row.before = row.after = row.until = None
            elif row.kind != RemarkKind.NAME:
                row.before = row.after = None

    def _end(self, event: ev.RunEnded) -> None:
        is_cut_off = event.reason == _DIED and self.status.state not in (State.HELD, State.IDLE)
        self.died_at_work = event.at if is_cut_off else None
        self.ended, self.status = event, Status(State.NONE, event.reason)
        self.left = self.checkpoint
        self.ledger.abandon_running()
        for step in self.steps:
            step.outcome = step.outcome or Outcome.UNKNOWN

    def _remark(
        self,
        kind: RemarkKind,
        at: float,
        text: str,
        before: Checkpoint | None = None,
        files: tuple[str, ...] = (),
    ) -> None:
        after = self.checkpoint
        self.rows.append(remark := Remark(kind, at, text, self.tip, before or after, after, files))
        if files:
            self.edits.setdefault(self.tip, []).append(remark)
