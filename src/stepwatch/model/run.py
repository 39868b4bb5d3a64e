"""The fold: a run is what its events add up to, live, replayed or read from a session."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, TypeVar, get_args

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.model import events as ev
from stepwatch.model.alarm_input import AlarmInput
from stepwatch.model.alarm_log import AlarmLog
from stepwatch.model.bisection import Bisection
from stepwatch.model.calls import MAIN, Outcome
from stepwatch.model.checkpoints import Author, Checkpoint, Point
from stepwatch.model.contract import Contract
from stepwatch.model.findings import BUDGET, SIGN_OFF
from stepwatch.model.other_worktree import OtherWorktree
from stepwatch.model.output import CallOutput
from stepwatch.model.prompts import StandingPrompts
from stepwatch.model.rollbacks import RevertedSteps, Rollback, add_to_history, rollback_words
from stepwatch.model.row_order import insert, insert_message
from stepwatch.model.rows import Remark, RemarkKind, Row, Step
from stepwatch.model.states import Mode, StageState, State, Status
from stepwatch.model.text import listed
from stepwatch.model.tokens import Tokens
from stepwatch.model.tree_history import Move, TreeHistory
from stepwatch.model.usage import Usage, UsageMark
from stepwatch.model.verdict_log import VerdictLog
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.model.words import ACCEPTED, COMPACTED, INTERRUPTED, stage_words

_DIED = "the supervisor died"
_Index = TypeVar("_Index")
_UNCOMPRESSED_STEPS = 100
"""The latest steps, whose outputs the rules read again and again."""


class TurnEnd(Struct, frozen=True):
    """How the run stood when a turn ended."""

    at: float
    step: int
    message: str
    checkpoint: Checkpoint | None
    changed: bool = True
    """A step of this turn changed files, as far as is known."""
    other_worktree: str = ""
    """The worktree in which the turn's work lies, if that is not the project's own."""
    stage: int = 0


class StageRecord(Struct):
    """How far one stage of the contract has come."""

    state: StageState = StageState.WAITING
    attempts: int = 0
    start: Point | None = None
    """The files as the stage found them."""
    step: int = 0
    """The run's last standing step when the stage came to its state."""


class Run:
    """All that is known of a run. Only `apply` changes it."""

    def __init__(self) -> None:
        self.info = ev.RunStarted(0, Mode.SESSION, "")
        self.ended: ev.RunEnded | None = None
        self.status = Status(State.NONE)
        self.last_event_at = 0.0
        self.last_active_at = 0.0
        """The time of the last event up to the run's end."""
        self.died_working_at: float | None = None
        """When its supervisor died, if the agent may have been changing files then."""
        self.lost_control = False
        """The agent's hooks went silent, and stayed so."""
        self.was_uncontrolled = False
        """At some time since it was started, its hooks were silent or a refused call ran."""

        # The conversation
        self.session: str | None = None
        self.sessions: set[str] = set()
        """Every session that the run has had: a rewind leads to another."""
        self.rows: list[Row] = []
        self.steps: list[Step] = []
        self.by_call: dict[str, Step] = {}
        self.conversation_tip = 0
        """The last step that the agent's conversation includes."""
        self.turns: list[TurnEnd] = []
        self.compactions: list[int] = []
        """The steps after which the conversation was compacted."""
        self.prompts = StandingPrompts()
        self.prompted_at = 0.0
        self.retries_used = 0
        """How often a turn was sent back since the user last spoke."""
        self.tokens = Tokens()
        self.skipped = 0
        """How many records of the session could not be read."""

        # The files
        self.tip = 0
        """The last step that the work tree includes."""
        self.start: Checkpoint | None = None
        self.checkpoint: Checkpoint | None = None
        self.checkpoint_is_stale = False
        """A checkpoint has failed, so the latest one is not the work tree."""
        self.end_checkpoint: Checkpoint | None = None
        """The tree when the run ended."""
        self.names: dict[str, Point] = {}
        self.edits: dict[int, list[Remark]] = {}
        """The rows that changed files and are no steps, by the step that they came after."""
        self.rollbacks: list[Rollback] = []
        self.unfinished_rollback: ev.RollbackStarted | None = None
        self.tree_history = TreeHistory()
        self.other_worktree = OtherWorktree()
        self.refs: tuple[str, ...] = ()
        """The tips of git's branches when the run began."""
        self.carried: ev.ChangesCarried | None = None
        self.pruned = False

        # What the checks and the rules have said, and what the rules read
        self.verdicts = VerdictLog()
        self.alarms = AlarmLog()
        self.alarm_input = AlarmInput()
        self.usage = Usage()

        self._stages: dict[int, StageRecord] = {}
        self._baseline_moved_at = 0.0
        self._reverted = RevertedSteps()
        self._seen_prompts: set[tuple[str, str]] = set()
        self._indexes: dict[object, Any] = {}
        self._compressed_steps = 0

    @classmethod
    def of(cls, events: Iterable[ev.Event]) -> Self:
        run = cls()
        for event in events:
            run.apply(event)
        return run

    def compress_one_output(self) -> None:
        """Compresses the oldest output that is not compressed yet. It reads as before.

        Those who keep a run for long call this at each event, so no event waits for many.
        """
        if self._compressed_steps < len(self.steps) - _UNCOMPRESSED_STEPS:
            self.steps[self._compressed_steps].printed.compress()
            self._compressed_steps += 1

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
    def contract(self) -> Contract:
        return self.verdicts.contract

    @property
    def has_agent(self) -> bool:
        """Whether an agent may still change the files."""
        return self.ended is None and self.info.mode != Mode.MANUAL

    @property
    def verdict(self) -> Verdict | None:
        """The verdict on the work tree as it is now; None if it has none.

        A good verdict does not count while the agent's work lies in another worktree.
        """
        if self.checkpoint_is_stale:
            return None
        verdict = self.verdicts.verdict(self.checkpoint)
        if verdict and verdict.good and self.other_worktree.path:
            return None
        return verdict

    def stage(self, place: int) -> StageRecord:
        return self._stages.get(place) or StageRecord()

    def bisection(self, checkpoint: Checkpoint | None) -> Bisection | None:
        """Gives the last search for the change that broke this tree."""
        if checkpoint is None or not self.verdicts.symptom(checkpoint):
            return None
        return self.verdicts.bisection(checkpoint, self.tree_history.arrival(checkpoint))

    def last_judged(self) -> Checkpoint | None:
        """Gives the newest tree that still stands and has a verdict."""
        if not (self.verdicts.latest or self.verdict):
            return None
        return next(filter(self.verdicts.judged, self.tree_history.back()), None)

    def end_by_death(self) -> ev.RunEnded | None:
        """Gives the event that ends the run if its supervisor is gone; None if none is needed."""
        if not self.has_agent:
            return None
        return ev.RunEnded(self.last_active_at, _DIED, failed=True)

    def lineage(self, n: int) -> Iterator[Step]:
        """Gives step `n` and those that it built on, newest first."""
        while n:
            yield self.steps[n - 1]
            n = self.steps[n - 1].previous

    def apply(self, event: ev.Event) -> None:
        """Takes one more event into the run."""
        if event.at > self.last_event_at:
            self.last_event_at = event.at
        if not self.ended:
            self.last_active_at = self.last_event_at
        _HANDLERS[type(event)](self, event)

    def _add_remark(
        self,
        kind: RemarkKind,
        at: float,
        text: str,
        before: Checkpoint | None = None,
        files: tuple[str, ...] = (),
    ) -> None:
        after = self.checkpoint
        remark = Remark(kind, at, text, self.tip, before or after, after, files)
        self.rows.append(remark)
        if files:
            self.edits.setdefault(self.tip, []).append(remark)

    # The run's beginning and end

    def _run_started(self, event: ev.RunStarted) -> None:
        self.info = event
        self.usage.last_hand_over = UsageMark(0, event.at)

    def _run_ended(self, event: ev.RunEnded) -> None:
        self.died_working_at = None
        if event.reason == _DIED and not self.status.is_at_rest:
            self.died_working_at = event.at
        self.ended = event
        self.status = Status(State.NONE, event.reason)
        self.end_checkpoint = self.checkpoint
        self.verdicts.abandon_running()
        for step in self.steps:
            step.outcome = step.outcome or Outcome.UNKNOWN

    def _run_resumed(self, event: ev.RunResumed) -> None:
        self.ended = self.end_checkpoint = None
        self.info = replace(self.info, mode=event.mode)
        self.was_uncontrolled = False
        self.alarms.run_warning = None
        self._add_remark(RemarkKind.NOTICE, event.at, "taken up again")
        self._hand_over(event.at, refills=True)

    def _status_changed(self, event: ev.StatusChanged) -> None:
        self.status = event.status
        if event.status.in_control:
            self.lost_control = False
        self.alarm_input.status_changed(event)

    def _control_lost(self, event: ev.ControlLost) -> None:
        self.lost_control = self.was_uncontrolled = True
        self._add_remark(RemarkKind.NOTICE, event.at, event.text)

    def _noticed(self, event: ev.Noticed) -> None:
        self._add_remark(RemarkKind.NOTICE, event.at, event.text)

    # The conversation

    def _session_found(self, event: ev.SessionFound) -> None:
        if self.session not in (None, event.path):
            self.prompts.session_changed(len(self.steps))
        self.session = event.path
        self.sessions.add(event.path)

    def _prompted(self, event: ev.Prompted) -> None:
        if event.id:
            key = event.id, event.text.strip()[:200]
            if key in self._seen_prompts:
                return
            self._seen_prompts.add(key)
        self.retries_used = 0
        self.prompted_at = event.at
        self.prompts.prompted(event.text, len(self.steps))
        if self.turns:
            self.alarms.run_warning = None
        self._hand_over(event.at, refills=True)
        remark = Remark(RemarkKind.PROMPT, event.at, event.text, self.tip)
        insert(self.rows, remark, by_time=self.info.mode != Mode.SESSION)

    def _handed_back(self, event: ev.HandedBack) -> None:
        self.retries_used = 0
        self._add_remark(RemarkKind.NOTE, event.at, event.note)
        budget_was_spent = self.alarms.hold is not None and self.alarms.hold.kind == BUDGET
        self._hand_over(event.at, refills=budget_was_spent or bool(event.note))

    def _sent_back(self, event: ev.SentBack) -> None:
        self.retries_used = event.attempt
        self._add_remark(RemarkKind.EVIDENCE, event.at, event.text)
        if not event.attempt:
            self._hand_over(event.at, refills=True)

    def _hand_over(self, at: float, *, refills: bool) -> None:
        """Notes that the user gave the agent control, which ends a rule's hold."""
        self.usage.hand_over(UsageMark(len(self.steps), at, self.tokens.total), refills=refills)
        self.alarms.hold = None
        self.alarm_input.handed_over(at)

    def _said(self, event: ev.Said) -> None:
        self._add_message(event.at, event.text, event.agent)
        self.alarm_input.model_answered(event.at, len(self.steps))

    def _add_message(self, at: float, text: str, agent: str) -> None:
        remark = Remark(RemarkKind.MESSAGE, at, text.strip(), self.tip, agent=agent)
        insert_message(self.rows, remark, by_time=self.info.mode != Mode.SESSION)

    def _turn_ended(self, event: ev.TurnEnded) -> None:
        self.alarm_input.turn_ended(event)
        if event.interrupted:
            self._add_remark(RemarkKind.NOTICE, event.at, INTERRUPTED)
            return
        if event.message.strip() and not event.has_rows:
            self._add_message(event.at, event.message, MAIN)
        first = self.turns[-1].step if self.turns else 0
        turn_end = TurnEnd(
            event.at,
            len(self.steps),
            event.message,
            self.checkpoint,
            changed=any(step.may_have_changed_files for step in self.steps[first:]),
            other_worktree=self.other_worktree.path,
            stage=self.contract.stage,
        )
        self.turns.append(turn_end)

    def _compacted(self, event: ev.Compacted) -> None:
        self.compactions.append(len(self.steps))
        self.prompts.compacted()
        self.alarm_input.compacted(event.at)
        self._add_remark(RemarkKind.NOTICE, event.at, COMPACTED)

    def _rewound(self, event: ev.Rewound) -> None:
        if event.with_rollback and self.rollbacks:
            self.rollbacks[-1].left_session = self.session
        self.prompts.rewound(event.step, len(self.steps))
        self.session = event.session
        self.conversation_tip = event.step
        last = self.rows[-1]
        if isinstance(last, Remark) and last.kind == RemarkKind.ROLLBACK:
            last.text += ", with the conversation"

    def _tokens_used(self, event: ev.TokensUsed) -> None:
        self.tokens.count(event)

    def _skipped(self, event: ev.Skipped) -> None:
        self.skipped += 1

    # Steps

    def _call_started(self, event: ev.CallStarted) -> None:
        call = event.call
        if call.id in self.by_call:
            return
        step = Step(len(self.steps) + 1, event.at, call, self.tip, self.tokens.total, self.session)
        step.batch = event.batch
        self.by_call[call.id] = step
        self.steps.append(step)
        self.rows.append(step)
        self.tip = self.conversation_tip = step.n
        self.alarm_input.step_started(step)
        if call.worktree or self.other_worktree.path:
            self.other_worktree.call_started(call)

    def _call_ended(self, event: ev.CallEnded) -> None:
        step = self.by_call.get(event.id)
        if step is None:
            return
        printed = CallOutput(event.output)
        self.alarm_input.step_ended(step, event, printed, gets_saved=self.checkpoint is not None)
        if step.outcome in (None, Outcome.UNKNOWN):
            step.outcome = event.outcome
            if event.output:
                step.printed = printed
        if event.logged and not step.after:
            step.logged = event.logged
            step.files = tuple(diff.path for diff in event.logged)

    def _call_linked(self, event: ev.CallLinked) -> None:
        if step := self.by_call.get(event.id):
            step.call = replace(step.call, parent=event.parent)

    def _call_paired(self, event: ev.CallPaired) -> None:
        if step := self.by_call.get(event.id):
            step.logged_as = event.logged_as

    def _denied_call_ran(self, event: ev.DeniedCallRan) -> None:
        step = self.by_call.get(event.id)
        if step is None:
            return
        step.outcome, step.printed = None, CallOutput()
        self.was_uncontrolled = True
        if event.before and event.until:
            self.tree_history.give_moves_between(step.n, event.before, event.until)
        self.alarms.denied_call_ran(step.n)

    def _tagged(self, event: ev.Tagged) -> None:
        if 0 < event.step <= len(self.steps):
            self.steps[event.step - 1].tag = event.tag

    # Checkpoints

    def _checkpointed(self, event: ev.Checkpointed) -> None:
        before, after = self.checkpoint, event.checkpoint
        if before and replace(before, tree=after.tree) == after:
            after = replace(before, tree=after.tree)  # Sharing the other strings saves memory.
        self.checkpoint = after
        self.checkpoint_is_stale = False
        if event.files:
            self.other_worktree.own_files_changed()
        move = Move(before or after, after, event.author, self.tip, event.at)
        self.tree_history.add(move, event.files)
        if event.may_bring_commits:
            self._baseline_moved_at = event.at
        self.verdicts.forget_if_outdated(move.before, after, self._baseline_moved_at)
        self.usage.tree_reached(after, self.tip, is_good=self.verdicts.is_good(after))
        if before is None:
            self.start = after
            self._add_remark(RemarkKind.START, event.at, "start")
            return
        self._reverted.pass_on(before, after)
        if event.files and event.author != Author.STEP:
            self._add_edit_row(event, before)

    def _add_edit_row(self, event: ev.Checkpointed, before: Checkpoint | None) -> None:
        """Adds a row for changes that no step made, joined with such a row just above it."""
        kind = RemarkKind.USER_EDIT if event.author == Author.USER else RemarkKind.OUTSIDE_EDIT
        files = event.files
        last = self.rows[-1]
        if isinstance(last, Remark) and last.kind == kind:
            self.rows.pop()
            before = last.before
            files = tuple(sorted({*last.files, *files} - {*event.put_back}))
        if files:
            self._add_remark(kind, event.at, listed(files), before, files)

    def _step_saved(self, event: ev.StepSaved) -> None:
        step = self.by_call.get(event.id)
        if step is None:
            return
        step.before = step.after = event.after or self.checkpoint
        step.saved_at = event.at
        step.files = event.files
        step.shared = event.shared
        step.approximate = event.approximate
        if event.before and event.after:  # Its moves were given to it with `DeniedCallRan`.
            step.before = event.before
        elif event.before:
            shared = event.shared or event.approximate
            step.before = self.tree_history.give_moves_since(step.n, event.before, shared=shared)
        self.usage.count_change(step)
        if self.checkpoint:
            self.alarm_input.step_saved(step, self.checkpoint.tree)

    def _step_unsaved(self, event: ev.StepUnsaved) -> None:
        step = self.by_call.get(event.id)
        if step is None:
            return
        step.unsaved = event.cause
        self.checkpoint_is_stale = True
        if self.checkpoint:
            self.alarm_input.step_saved(step, self.checkpoint.tree)

    def _step_extended(self, event: ev.StepExtended) -> None:
        step = self.by_call.get(event.id)
        if step is None:
            return
        step.until = self.checkpoint
        step.shared = True
        step.files = tuple(sorted({*step.files, *event.files}))
        self.tree_history.give_last_move(step.n)
        self.usage.count_change(step)

    def _named(self, event: ev.Named) -> None:
        if self.checkpoint:
            self.names[event.name] = Point(event.name, self.checkpoint, self.tip)
            self._add_remark(RemarkKind.NAME, event.at, event.name)

    def _pruned(self, event: ev.Pruned) -> None:
        self.pruned = True
        self.start = self.end_checkpoint = self.carried = None
        self.tree_history = TreeHistory()
        for row in self.rows:
            if isinstance(row, Step):
                if row.after and not row.unsaved:
                    row.unsaved = "gc has removed it"
                row.before = row.after = row.until = None
            elif row.kind != RemarkKind.NAME:
                row.before = row.after = None

    # Rollbacks

    def _rollback_started(self, event: ev.RollbackStarted) -> None:
        self.unfinished_rollback = event
        self.names[event.saved_as] = Point(event.saved_as, event.saved, self.tip)

    def _rollback_dropped(self, event: ev.RollbackDropped) -> None:
        self.unfinished_rollback = None

    def _rollback_ended(self, event: ev.RollbackEnded) -> None:
        started, self.unfinished_rollback = self.unfinished_rollback, None
        self.checkpoint = event.checkpoint
        self.other_worktree.own_files_changed()
        if started is not None:
            self._finish_rollback(started, event)
        self.usage.count_again(self.steps, self.verdicts)
        self.usage.tree_reached(event.checkpoint, self.tip, is_good=False)
        self.alarm_input.rolled_back()

    def _finish_rollback(self, started: ev.RollbackStarted, ended: ev.RollbackEnded) -> None:
        """Marks the steps that a rollback has undone, and gives it a row."""
        if not started.undo:
            self.rollbacks.append(Rollback(started, self.names[started.saved_as], ended.checkpoint))
        elif self.rollbacks:
            self.rollbacks.pop()
        is_partial = started.target.reverts or started.paths
        if started.target.step is not None and not is_partial:
            self.tip = started.target.step
        standing = {step.n for step in self.lineage(self.tip)}
        standing -= self._reverted.after(started, ended.checkpoint)
        for step in self.steps:
            step.undone = step.n not in standing
        add_to_history(self.tree_history, started, ended, self.tip)
        text = rollback_words(started, ended)
        self._add_remark(RemarkKind.ROLLBACK, ended.at, text, started.saved, ended.files)

    # The contract, the baseline and the verdicts

    def _contract_set(self, event: ev.ContractSet) -> None:
        self.verdicts.set_contract(event.contract)
        self.alarm_input.entries.append(event.contract.profile)

    def _stage_changed(self, event: ev.StageChanged) -> None:
        if event.place < len(self.contract.stages) and event.state != StageState.WAITING:
            self._add_remark(RemarkKind.STAGE, event.at, stage_words(self.contract, event))
        record = self._stages.setdefault(event.place, StageRecord())
        record.state = event.state
        record.step = self.tip
        if event.state == StageState.RETRYING:
            record.attempts += 1
        elif event.state == StageState.ACTIVE and self.checkpoint and not event.again:
            label = f"the start of stage {event.place + 1}"
            record.start = Point(label, self.checkpoint, self.tip)
            record.attempts = 1
            self.usage.refilled_after = len(self.steps)

    def _refs_noted(self, event: ev.RefsNoted) -> None:
        self.refs = event.commits

    def _changes_carried(self, event: ev.ChangesCarried) -> None:
        self.carried = event

    def _accepted(self, event: ev.Accepted) -> None:
        judged = self.verdicts.judged(event.checkpoint)
        for checkpoint in self.tree_history.accept(event.checkpoint, event.at, event.paths):
            self.verdicts.forget(checkpoint)
        accepted = judged.once_accepted(event.paths, event.at) if judged else None
        if accepted:
            self.verdicts.add(accepted)
            self._note_verdict(accepted)
        self._add_remark(RemarkKind.NOTICE, event.at, ACCEPTED)

    def _dependencies_changed(self, event: ev.DependenciesChanged) -> None:
        if self.checkpoint:
            self.verdicts.forget(self.checkpoint)

    def _verify_progressed(self, event: ev.VerifyEvent) -> None:
        self.verdicts.apply(event)

    def _verify_ended(self, event: ev.VerifyEnded) -> None:
        self.verdicts.apply(event)
        latest = self.verdicts.latest
        ended = self.verdicts.verifications.get(event.id)
        if latest and ended and (latest is ended or latest is ended.early_red):
            self._note_verdict(latest)

    def _note_verdict(self, latest: Verification) -> None:
        if latest.verdict is None:
            return
        self.alarm_input.entries.append(latest.verdict)
        if latest.verdict.good:
            self.usage.tree_verified(latest.tree, self.steps)

    # What the rules have said

    def _alarmed(self, event: ev.Alarmed) -> None:
        self.alarms.add(event.finding, holds=event.holds)
        if event.holds and event.finding.kind != SIGN_OFF:  # A sign-off's stage has a row.
            self._add_remark(RemarkKind.ALARM, event.at, f"held: {event.finding.message}")

    def _overruled(self, event: ev.Overruled) -> None:
        if event.kind == SIGN_OFF:
            self._add_remark(RemarkKind.NOTICE, event.at, "you signed off")
        elif self.status.question:
            self._add_remark(RemarkKind.NOTICE, event.at, "you allowed that call")

    def _muted(self, event: ev.Muted) -> None:
        self.alarms.muted.add(event.kind)
        self._add_remark(RemarkKind.NOTICE, event.at, f"you muted the rule {event.kind}")


_HANDLERS: dict[type[ev.Event], Callable[[Run, Any], None]] = {
    ev.RunStarted: Run._run_started,
    ev.RunEnded: Run._run_ended,
    ev.RunResumed: Run._run_resumed,
    ev.StatusChanged: Run._status_changed,
    ev.ControlLost: Run._control_lost,
    ev.Noticed: Run._noticed,
    ev.SessionFound: Run._session_found,
    ev.Prompted: Run._prompted,
    ev.HandedBack: Run._handed_back,
    ev.SentBack: Run._sent_back,
    ev.Said: Run._said,
    ev.TurnEnded: Run._turn_ended,
    ev.Compacted: Run._compacted,
    ev.Rewound: Run._rewound,
    ev.TokensUsed: Run._tokens_used,
    ev.Skipped: Run._skipped,
    ev.CallStarted: Run._call_started,
    ev.CallEnded: Run._call_ended,
    ev.CallLinked: Run._call_linked,
    ev.CallPaired: Run._call_paired,
    ev.DeniedCallRan: Run._denied_call_ran,
    ev.Tagged: Run._tagged,
    ev.Checkpointed: Run._checkpointed,
    ev.StepSaved: Run._step_saved,
    ev.StepUnsaved: Run._step_unsaved,
    ev.StepExtended: Run._step_extended,
    ev.Named: Run._named,
    ev.Pruned: Run._pruned,
    ev.RollbackStarted: Run._rollback_started,
    ev.RollbackDropped: Run._rollback_dropped,
    ev.RollbackEnded: Run._rollback_ended,
    ev.ContractSet: Run._contract_set,
    ev.StageChanged: Run._stage_changed,
    ev.RefsNoted: Run._refs_noted,
    ev.ChangesCarried: Run._changes_carried,
    ev.Accepted: Run._accepted,
    ev.DependenciesChanged: Run._dependencies_changed,
    **dict.fromkeys(get_args(ev.VerifyEvent), Run._verify_progressed),
    ev.VerifyEnded: Run._verify_ended,
    ev.Alarmed: Run._alarmed,
    ev.Overruled: Run._overruled,
    ev.Muted: Run._muted,
}
