"""The fold: a run is what its events add up to, live, replayed or read from a session."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from msgspec.structs import replace

from stepwatch.model import events as ev
from stepwatch.model.bisection import Bisection
from stepwatch.model.calls import MAIN, Outcome
from stepwatch.model.checkpoints import Author, Checkpoint, Point
from stepwatch.model.ledger import Ledger
from stepwatch.model.rows import Kind, Remark, Row, Step
from stepwatch.model.text import listed, path_text
from stepwatch.model.trail import Move, Trail
from stepwatch.model.verdicts import Verdict

_LATE_ROWS = 200
"""How far back a message that the session reported late is moved to its place."""


@dataclass(frozen=True)
class TurnEnd:
    at: float
    step: int
    message: str
    checkpoint: Checkpoint | None
    changed: bool = True
    """A step of this turn changed files, as far as is known."""


@dataclass(frozen=True)
class Rollback:
    """One that `undo` can still reverse."""

    started: ev.RollbackStarted
    origin: Point
    result: Checkpoint


class Run:
    def __init__(self) -> None:
        self.info = ev.RunStarted(0, ev.Mode.SESSION, "")
        self.ended: ev.RunEnded | None = None
        self.status = ev.Status(ev.State.NONE)
        self.session: str | None = None
        self.rows: list[Row] = []
        self.steps: list[Step] = []
        self.by_call: dict[str, Step] = {}
        self.tip = 0
        """The last step that the work tree includes."""
        self.start: Checkpoint | None = None
        self.checkpoint: Checkpoint | None = None
        self.left: Checkpoint | None = None
        """The tree when the run ended."""
        self.names: dict[str, Point] = {}
        self.rollbacks: list[Rollback] = []
        self.unfinished: ev.RollbackStarted | None = None
        self.turns: list[TurnEnd] = []
        self.ledger = Ledger()
        self.trail = Trail()
        self.refs: tuple[str, ...] = ()
        self.prompted_at = 0.0
        self.retried = 0
        """How often a turn was sent back since the user last spoke."""
        self.input_tokens = self.output_tokens = self.skipped = 0
        self.last_at = self.touched_at = 0.0
        """The time of the last event before the run's end, and of the last of all."""
        self.is_behind = False
        """A checkpoint has failed, so the latest one is not the work tree."""
        self.pruned = False
        self._reverted: dict[str, frozenset[int]] = {}
        """By tree, the steps that were taken out of it one by one."""
        self._replies: dict[str, tuple[int, int]] = {}
        self._prompts: set[tuple[str, str]] = set()

    @classmethod
    def of(cls, events: Iterable[ev.Event]) -> Self:
        run = cls()
        for event in events:
            run.apply(event)
        return run

    @property
    def verdict(self) -> Verdict | None:
        """The verdict on the latest tree. One on an older tree is no answer."""
        return None if self.is_behind else self.ledger.verdict(self.checkpoint)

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
        if self.ended or self.info.mode == ev.Mode.MANUAL:
            return None
        return ev.RunEnded(self.last_at, "the supervisor died", failed=True)

    def lineage(self, n: int) -> Iterator[Step]:
        """Step `n` and those that it built on, newest first."""
        while n:
            yield self.steps[n - 1]
            n = self.steps[n - 1].previous

    def apply(self, event: ev.Event) -> None:
        self.touched_at = max(self.touched_at, event.at)
        if not self.ended:
            self.last_at = max(self.last_at, event.at)
        match event:
            case ev.CallStarted():
                self._start_step(event)
            case ev.CallEnded():
                self._end_step(event)
            case ev.CallLinked():
                if step := self.by_call.get(event.id):
                    step.call = replace(step.call, parent=event.parent)
            case ev.TokensUsed():
                input_was, output_was = self._replies.get(event.id, (0, 0))
                self._replies[event.id] = event.input, event.output
                self.input_tokens += event.input - input_was
                self.output_tokens += event.output - output_was
            case ev.Said():
                self._say(event.at, event.text, event.agent)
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
            case ev.Noticed():
                self._remark(Kind.NOTICE, event.at, event.text)
            case ev.Prompted():
                self._prompt(event)
            case ev.TurnEnded():
                self._end_turn(event)
            case ev.StatusChanged():
                self.status = event.status
            case ev.Compacted():
                self._remark(Kind.NOTICE, event.at, "conversation compacted")
            case ev.Skipped():
                self.skipped += 1
            case ev.Named():
                if self.checkpoint:
                    self.names[event.name] = Point(event.name, self.checkpoint, self.tip)
                    self._remark(Kind.NAME, event.at, event.name)
            case ev.RollbackStarted():
                self.unfinished = event
                self.names[event.saved_as] = Point(event.saved_as, event.saved, self.tip)
            case ev.RollbackEnded():
                self._end_rollback(event)
            case ev.RollbackDropped():
                self.unfinished = None
            case ev.HandedBack():
                self.retried = 0
                self._remark(Kind.NOTE, event.at, event.note)
            case ev.ContractSet():
                self.ledger.set_contract(event.contract)
            case ev.RefsNoted():
                self.refs = event.commits
            case ev.Accepted():
                self._accept(event)
            case ev.DependenciesChanged():
                if self.checkpoint:
                    self.ledger.forget(self.checkpoint)
            case ev.SentBack():
                self.retried = event.attempt
                self._remark(Kind.EVIDENCE, event.at, event.text)
            case ev.SessionFound():
                self.session = event.path
            case ev.RunStarted():
                self.info = event
            case ev.RunEnded():
                self._end(event)
            case _:
                self.ledger.apply(event)

    def _start_step(self, event: ev.CallStarted) -> None:
        if event.call.id in self.by_call:
            return
        tokens = self.input_tokens + self.output_tokens
        step = Step(len(self.steps) + 1, event.at, event.call, self.tip, tokens)
        self.by_call[event.call.id] = step
        self.steps.append(step)
        self.rows.append(step)
        self.tip = step.n

    def _end_step(self, event: ev.CallEnded) -> None:
        step = self.by_call.get(event.id)
        if step is None:
            return
        if step.outcome in (None, Outcome.UNKNOWN):
            step.outcome, step.output = event.outcome, event.output or step.output
        if event.logged and not step.after:
            step.logged = event.logged
            step.files = tuple(diff.path for diff in event.logged)

    def _save_step(self, event: ev.StepSaved) -> None:
        if step := self.by_call.get(event.id):
            step.before, step.after = event.before or self.checkpoint, self.checkpoint
            step.files, step.shared, step.approximate = event.files, event.shared, event.approximate
            if event.before:
                self.trail.claim(step.n, event.before, shared=event.shared or event.approximate)

    def _accept(self, event: ev.Accepted) -> None:
        for checkpoint in self.trail.accept(event.checkpoint, event.at):
            self.ledger.forget(checkpoint)
        self._remark(Kind.NOTICE, event.at, "you accepted the changed tests and set-up")

    def _move_to(self, event: ev.Checkpointed) -> None:
        before, self.checkpoint, self.is_behind = self.checkpoint, event.checkpoint, False
        move = Move(before or event.checkpoint, event.checkpoint, event.author, self.tip, event.at)
        self.trail.add(move, event.files)
        judged = self.ledger.judged(move.after)
        if judged and judged.findings and move.before.tree != move.after.tree:
            self.ledger.forget(move.after)  # It has come back, and this time someone else did it.
        merged = move.before.head != move.after.head and move.before.tree == move.after.tree
        if merged and self.ledger.verdict(before) == Verdict.REVIEW:
            self.ledger.forget(
                move.after
            )  # The commit that ends a merge says whose tests they are.
        if before and before.tree in self._reverted:
            self._reverted.setdefault(event.checkpoint.tree, self._reverted[before.tree])
        if before is None:
            self.start = event.checkpoint
            self.rows.append(
                Remark(Kind.START, event.at, "start", self.tip, self.start, self.start)
            )
        elif event.files and event.author != Author.STEP:
            kind = Kind.USER_EDIT if event.author == Author.USER else Kind.OUTSIDE_EDIT
            files, last = event.files, self.rows[-1]
            if isinstance(last, Remark) and last.kind == kind:  # One row, however often saved.
                self.rows.pop()
                before, files = last.before, tuple(sorted({*last.files, *files}))
            self._remark(kind, event.at, listed(files), before, files)

    def _prompt(self, event: ev.Prompted) -> None:
        if event.id:
            key = event.id, event.text.strip()[:200]
            if key in self._prompts:
                return
            self._prompts.add(key)
        self.retried, self.prompted_at = 0, event.at
        self._insert(Remark(Kind.PROMPT, event.at, event.text, self.tip))

    def _say(self, at: float, text: str, agent: str) -> None:
        """A turn's closing message comes from both a hook and the session, in either order."""
        remark = Remark(Kind.MESSAGE, at, text.strip(), self.tip, agent=agent)
        place = self._place(at)
        for row in self.rows[max(place - 1, 0) : place + 1]:
            if isinstance(row, Remark) and (row.kind, row.text) == (Kind.MESSAGE, remark.text):
                return
        self._insert(remark)

    def _place(self, at: float) -> int:
        """The session lags the hooks, so its messages are placed by their time."""
        place = len(self.rows)
        if at and self.info.mode != ev.Mode.SESSION:
            floor = max(place - _LATE_ROWS, 0)
            while place > floor and self.rows[place - 1].at > at:
                place -= 1
        return place

    def _insert(self, remark: Remark) -> None:
        place = self._place(remark.at)
        if place:
            above = self.rows[place - 1]
            remark.step = above.n if isinstance(above, Step) else above.step
        else:
            remark.step = 0
        self.rows.insert(place, remark)

    def _end_turn(self, event: ev.TurnEnded) -> None:
        if event.interrupted:
            self._remark(Kind.NOTICE, event.at, "interrupted")
            return
        if event.message.strip():
            self._say(event.at, event.message, MAIN)
        steps = self.steps[self.turns[-1].step if self.turns else 0 :]
        changed = any(step.files if step.after else step.call.may_write for step in steps)
        turn = TurnEnd(event.at, len(self.steps), event.message, self.checkpoint, changed)
        self.turns.append(turn)

    def _end_rollback(self, event: ev.RollbackEnded) -> None:
        started, self.unfinished = self.unfinished, None
        self.checkpoint = event.checkpoint
        if started is None:
            return
        if not started.undo:
            self.rollbacks.append(Rollback(started, self.names[started.saved_as], event.checkpoint))
        elif self.rollbacks:
            self.rollbacks.pop()
        self._mark_undone(started, event.checkpoint)
        self._retrace(started, event)
        what = f"{listed([*map(path_text, started.paths)])} " if started.paths else ""
        text = f"rolled {what}back to {started.target.label}"
        if started.undo or started.target.reverts:
            text = (
                "undid the rollback" if started.undo else f"reverted step {started.target.reverts}"
            )
        text += ", but only partly" if event.partly else ""
        self._remark(Kind.ROLLBACK, event.at, text, started.saved, event.files)

    def _retrace(self, started: ev.RollbackStarted, ended: ev.RollbackEnded) -> None:
        before, author, files = started.saved, Author.ROLLBACK, ended.files
        if started.undo or not (started.paths or started.target.reverts):
            if self.trail.return_to(target := started.target.checkpoint):
                before, files = replace(target, head=ended.checkpoint.head), ()
            else:
                author = Author.USER  # They chose files from outside this run.
        self.trail.add(Move(before, ended.checkpoint, author, self.tip, ended.at), files)

    def _mark_undone(self, started: ev.RollbackStarted, result: Checkpoint) -> None:
        target = started.target
        source = started.saved if target.reverts or started.paths else target.checkpoint
        reverted = self._reverted.get(source.tree, frozenset[int]())
        if target.reverts:
            reverted |= {target.reverts}
        elif target.step is not None and not started.paths:
            self.tip = target.step
        if reverted:
            self._reverted[result.tree] = reverted
        standing = {step.n for step in self.lineage(self.tip)} - reverted
        for step in self.steps:
            step.undone = step.n not in standing

    def _prune(self) -> None:
        self.pruned, self.start, self.left = True, None, None
        self.trail = Trail()
        for row in self.rows:
            if isinstance(row, Step):
                row.unsaved = row.unsaved or ("gc has removed it" if row.after else "")
                row.before = row.after = row.until = None
            elif row.kind != Kind.NAME:
                row.before = row.after = None

    def _end(self, event: ev.RunEnded) -> None:
        self.ended, self.status = event, ev.Status(ev.State.NONE, event.reason)
        self.left = self.checkpoint
        self.ledger.abandon_running()
        for step in self.steps:
            step.outcome = step.outcome or Outcome.UNKNOWN

    def _remark(
        self,
        kind: Kind,
        at: float,
        text: str,
        before: Checkpoint | None = None,
        files: tuple[str, ...] = (),
    ) -> None:
        after = self.checkpoint
        self.rows.append(Remark(kind, at, text, self.tip, before or after, after, files))
