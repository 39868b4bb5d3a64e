"""What there is to show about a row: its diff, or else what it was given and gave back."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from stepwatch.errors import StepwatchError
from stepwatch.model.calls import Call, Outcome
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.diffs import FileDiff
from stepwatch.model.findings import SIGN_OFF
from stepwatch.model.points import now_point, point_of, verified_point
from stepwatch.model.rows import Kind, Remark, Step
from stepwatch.model.run import Run
from stepwatch.model.states import State
from stepwatch.model.text import one_line
from stepwatch.model.words import stage_name
from stepwatch.rules.alarms import meltdown_onset
from stepwatch.rules.failure_classes import for_step, tagged_class
from stepwatch.rules.findings import findings_at
from stepwatch.store.diff import diff
from stepwatch.ui.connection import Link
from stepwatch.ui.keys.keymap import shown
from stepwatch.ui.panes.gauge import ONSET
from stepwatch.ui.panes.step_rows import LEVEL_MARKS, TAGGED, Item

_TITLES = {
    Kind.PROMPT: "Your prompt",
    Kind.MESSAGE: "The agent says",
    Kind.NOTE: "Handed back",
    Kind.EVIDENCE: "Sent back",
}
Mark = tuple[str, str, str]
"""What a sign in a step's row stands for: the sign, its colour and its words."""


class Scope(Enum):
    STEP = "this step"
    VERIFIED = "since the last verified point"
    START = "since the start"


@dataclass(frozen=True)
class Details:
    title: str
    notes: tuple[str, ...] = ()
    trees: tuple[Checkpoint, Checkpoint] | None = None
    logged: tuple[FileDiff, ...] = ()
    call: Call | None = None
    text: str = ""
    """A call's output, or a remark's words."""
    only: tuple[str, ...] = ()
    """Of the files that differ between the trees, the ones to show; if empty, all."""
    hint: str = ""
    """With nothing else to show: why, and what to do next."""

    @property
    def has_diff(self) -> bool:
        return bool(self.trees or self.logged)

    @property
    def input(self) -> str:
        """That of an edit would only repeat its diff."""
        if self.call is None or (self.has_diff and not self.call.command):
            return ""
        return self.call.input or self.call.summary

    def files(self, link: Link) -> list[FileDiff]:
        """It asks git, so it is not for the UI's thread."""
        if not self.trees:
            return list(self.logged)
        if link.objects is None:
            raise StepwatchError("this journal has been parted from its checkpoints")
        files = diff(link.objects, *self.trees)
        return [file for file in files if not self.only or file.path in self.only]


def details_of(link: Link, item: Item | None, scope: Scope = Scope.STEP) -> Details:
    if scope != Scope.STEP:
        return _since(link.run, item, scope)
    if item is None:
        return Details("Diff", hint="Each step's changes will show here.")
    if isinstance(item, Call):
        note = f"Not run yet: {shown('step')} runs it, {shown('deny')} denies it."
        return Details("Pending call", (note,), call=item)
    return _of_remark(link, item) if isinstance(item, Remark) else _of_step(link, item)


def marks_of(run: Run, step: Step) -> Iterator[Mark]:
    found = findings_at(run, step.n)
    for finding in found:
        yield *LEVEL_MARKS[finding.level], f"{finding.level}: {finding.message}"
    if meltdown_onset(run) == step.n:
        yield ONSET, "muted", "meltdown onset: tool entropy first ran high here"
    if step.tag:
        yield TAGGED, "accent", f"tagged: {step.tag}"
    for kind, evidence in for_step(run, step):
        is_said = any(finding.message == evidence for finding in found)
        if kind != tagged_class(step.tag):
            yield "?", "muted", f"suggested: {kind.words}" + ("" if is_said else f" ({evidence})")


def _of_remark(link: Link, remark: Remark) -> Details:
    if remark.files and remark.before and remark.after:
        what = {Kind.USER_EDIT: "your edits", Kind.ROLLBACK: one_line(remark.text)}
        title = f"Diff · {what.get(remark.kind, 'between steps')}"
        return Details(title, trees=(remark.before, remark.after))
    run, contract = link.run, link.run.ledger.contract
    began = run.meter.stage(contract.stage).start
    if run.status.rule == SIGN_OFF and remark is run.rows[-1] and began and run.checkpoint:
        title = f"Diff · all of {one_line(stage_name(contract, contract.stage))}"
        return Details(title, trees=(began.checkpoint, run.checkpoint))
    if remark.kind == Kind.START:
        onward = "Each step's changes will show here."
        if link.run.checkpoint != link.run.start:
            onward = f"{shown('next_change')} goes to the first change."
        hint = f"Point 0: the files as stepwatch found them.\n{onward}"
        return Details("Diff · the start", hint=hint)
    hint = "With no note." * (remark.kind == Kind.NOTE and not remark.text)
    return Details(_TITLES.get(remark.kind, "Diff"), text=remark.text, hint=hint)


def _of_step(link: Link, step: Step) -> Details:
    title, call = f"Diff · step {step.n}", step.call
    notes = [f"No checkpoint: {step.unsaved}."] if step.unsaved else []
    if call.worktree:
        notes.append(f"In the worktree {one_line(call.worktree)}, which checkpoints leave out.")
    # What an edit gave back would only repeat its diff.
    told = step.output if call.command or step.outcome != Outcome.OK else ""
    if step.files and step.before and step.after:
        if step.shared:
            notes.append("Shared: another step or process may have made some of this.")
        elif step.approximate:
            notes.append("Approximate: with no hooks, nearby steps' changes may mix.")
        trees, only = (step.before, step.until or step.after), step.files if step.until else ()
        return Details(title, tuple(notes), trees, call=call, text=told, only=only)
    if step.logged and not step.after:
        title = f"{title} · as logged"
        return Details(title, tuple(notes), logged=step.logged, call=call, text=told)
    # Its checkpoint comes a few milliseconds after its result.
    saving = link.is_live and step.at > link.run.info.at and not (step.after or step.unsaved)
    if step.outcome is None or saving:
        state = "waiting" if link.run.status.state == State.WAITING else "running"
        return Details(f"Step {step.n} · {state}", tuple(notes), call=call)
    if step.after or not call.may_write or step.outcome == Outcome.DENIED:
        only_ignored = step.before and step.after and step.before.ignored != step.after.ignored
        state = "only ignored or unsaved files changed" if only_ignored else "no change"
    else:
        state = "changes unknown"
        notes += [] if step.unsaved else ["The session does not say what this changed on disk."]
    return Details(f"Step {step.n} · {state}", tuple(notes), call=call, text=step.output)


def _since(run: Run, item: Item | None, scope: Scope) -> Details:
    title, onward = f"Diff · {scope.value}", f"{shown('widen')} goes on."
    row = None if isinstance(item, Call) else item
    unfinished = isinstance(row, Step) and row.outcome is None
    end = point_of(run, row) if row and not unfinished else now_point(run)
    if end is None or run.start is None:
        return Details(title, hint=f"That needs a checkpoint, and this row has none. {onward}")
    if scope == Scope.START:
        return Details(title, trees=(run.start, end.checkpoint))
    if (verified := verified_point(run, before=row)) is None:
        return Details(title, hint=f"No earlier point has passed its checks. {onward}")
    title = f"Diff · since verified {verified.label}"
    return Details(title, trees=(verified.checkpoint, end.checkpoint))
