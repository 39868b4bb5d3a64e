"""What there is to show about a row: its diff, or else what it was given and gave back."""

from dataclasses import dataclass
from enum import Enum

from stepwatch.errors import StepwatchError
from stepwatch.model.calls import Call, Outcome
from stepwatch.model.checkpoints import Checkpoint, Point
from stepwatch.model.diffs import FileDiff
from stepwatch.model.findings import SIGN_OFF
from stepwatch.model.points import now_point, point_of, verified_point
from stepwatch.model.rows import Remark, RemarkKind, Row, Step
from stepwatch.model.run import Run
from stepwatch.model.states import State
from stepwatch.model.text import one_line
from stepwatch.model.words import stage_name
from stepwatch.store.diff import diff
from stepwatch.store.objects import Objects
from stepwatch.ui.connection import RunConnection
from stepwatch.ui.keys.keymap import Keymap
from stepwatch.ui.selection import ListItem

_REMARK_TITLES = {
    RemarkKind.PROMPT: "Your prompt",
    RemarkKind.MESSAGE: "The agent says",
    RemarkKind.NOTE: "Handed back",
    RemarkKind.EVIDENCE: "Sent back",
}
_NO_CHANGES_YET = "Each step's changes will show here."
_UNKNOWN = "changes unknown"


class DiffScope(Enum):
    STEP = "this step"
    VERIFIED = "since the last verified point"
    START = "since the start"


@dataclass(frozen=True)
class RowDetails:
    title: str
    notes: tuple[str, ...] = ()
    trees: tuple[Checkpoint, Checkpoint] | None = None
    logged: tuple[FileDiff, ...] = ()
    """The diff as the session logged it, for a step that has no checkpoints."""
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
        """The call's input, unless it is that of an edit, which would only repeat its diff."""
        if self.call is None:
            return ""
        if self.has_diff and not self.call.command:
            return ""
        return self.call.input or self.call.summary

    def read_files(self, objects: Objects | None) -> list[FileDiff]:
        """Reads the diff. It asks git, so it is not for the screen's thread."""
        if not self.trees:
            return list(self.logged)
        if objects is None:
            raise StepwatchError("this journal has been parted from its checkpoints")
        files = diff(objects, *self.trees)
        if self.only:
            return [file for file in files if file.path in self.only]
        return files


NO_DETAILS = RowDetails("Diff", hint=_NO_CHANGES_YET)


def details_of(
    connection: RunConnection,
    keymap: Keymap,
    item: ListItem | None,
    scope: DiffScope = DiffScope.STEP,
) -> RowDetails:
    if scope != DiffScope.STEP:
        return _widened(connection.run, keymap, item, scope)
    if item is None:
        return NO_DETAILS
    if isinstance(item, Call):
        note = f"Not run yet: {keymap.shown('step')} runs it, {keymap.shown('deny')} denies it."
        return RowDetails("Pending call", (note,), call=item)
    if isinstance(item, Remark):
        return _of_remark(connection.run, keymap, item)
    return _diff_of_step(item) or _of_step_without_diff(connection, item)


def _of_remark(run: Run, keymap: Keymap, remark: Remark) -> RowDetails:
    if remark.files and remark.before and remark.after:
        names = {RemarkKind.USER_EDIT: "your edits", RemarkKind.ROLLBACK: one_line(remark.text)}
        title = f"Diff · {names.get(remark.kind, 'between steps')}"
        return RowDetails(title, trees=(remark.before, remark.after))
    if run.status.rule == SIGN_OFF and remark is run.rows[-1]:
        stage = _of_present_stage(run)
        if stage:
            return stage
    if remark.kind == RemarkKind.START:
        onward = _NO_CHANGES_YET
        if run.checkpoint != run.start:
            onward = f"{keymap.shown('next_change')} goes to the first change."
        hint = f"Point 0: the files as stepwatch found them.\n{onward}"
        return RowDetails("Diff · the start", hint=hint)
    title = _REMARK_TITLES.get(remark.kind, "Diff")
    if remark.kind == RemarkKind.NOTE and not remark.text:
        return RowDetails(title, hint="With no note.")
    return RowDetails(title, text=remark.text)


def _of_present_stage(run: Run) -> RowDetails | None:
    """All that the stage changed, which is what the user is to sign off."""
    contract = run.contract
    start = run.stage(contract.stage).start
    if start is None or run.checkpoint is None:
        return None
    title = f"Diff · all of {one_line(stage_name(contract, contract.stage))}"
    return RowDetails(title, trees=(start.checkpoint, run.checkpoint))


def _notes_on(step: Step) -> list[str]:
    notes = []
    if step.unsaved:
        notes.append(f"No checkpoint: {step.unsaved}.")
    if step.call.worktree:
        worktree = one_line(step.call.worktree)
        notes.append(f"In the worktree {worktree}, which checkpoints leave out.")
    return notes


def _diff_of_step(step: Step) -> RowDetails | None:
    """The step's diff, from its checkpoints or else from the session; None if it has none."""
    title = f"Diff · step {step.n}"
    notes = _notes_on(step)
    output = step.output
    if not step.call.command and step.outcome == Outcome.OK:
        output = ""  # What an edit gave back would only repeat its diff.
    if step.logged and not step.after:
        title += " · as logged"
        return RowDetails(title, tuple(notes), logged=step.logged, call=step.call, text=output)
    if not (step.files and step.before and step.after):
        return None
    if step.shared:
        notes.append("Shared: another step or process may have made some of this.")
    elif step.approximate:
        notes.append("Approximate: with no hooks, nearby steps' changes may mix.")
    trees = step.before, step.until or step.after
    only = step.files if step.until else ()
    return RowDetails(title, tuple(notes), trees, call=step.call, text=output, only=only)


def _of_step_without_diff(connection: RunConnection, step: Step) -> RowDetails:
    notes = _notes_on(step)
    if step.outcome is None or _is_being_saved(connection, step):
        state = "waiting" if connection.run.status.state == State.WAITING else "running"
        return RowDetails(f"Step {step.n} · {state}", tuple(notes), call=step.call)
    state = _words_for_no_diff(step)
    if state == _UNKNOWN and not step.unsaved:
        notes.append("The session does not say what this changed on disk.")
    return RowDetails(f"Step {step.n} · {state}", tuple(notes), call=step.call, text=step.output)


def _words_for_no_diff(step: Step) -> str:
    if step.after is None:
        may_have_written = step.call.may_write and step.outcome != Outcome.DENIED
        return _UNKNOWN if may_have_written else "no change"
    if step.before and step.before.ignored != step.after.ignored:
        return "only ignored or unsaved files changed"
    return "no change"


def _is_being_saved(connection: RunConnection, step: Step) -> bool:
    """Whether the step's checkpoint is yet to come. It follows the result by milliseconds."""
    if step.after or step.unsaved:
        return False
    return connection.is_live and step.at > connection.run.info.at


def _point_after(run: Run, row: Row | None) -> Point | None:
    """The files after a row; for one that has not ended, the files as they are now."""
    if row is None:
        return now_point(run)
    if isinstance(row, Step) and row.outcome is None:
        return now_point(run)
    return point_of(run, row)


def _widened(run: Run, keymap: Keymap, item: ListItem | None, scope: DiffScope) -> RowDetails:
    """All that changed up to the item, since the start or since the last verified point."""
    title = f"Diff · {scope.value}"
    onward = f"{keymap.shown('widen')} goes on."
    row = None if isinstance(item, Call) else item
    end = _point_after(run, row)
    if end is None or run.start is None:
        return RowDetails(title, hint=f"That needs a checkpoint, and this row has none. {onward}")
    if scope == DiffScope.START:
        return RowDetails(title, trees=(run.start, end.checkpoint))
    verified = verified_point(run, before=row)
    if verified is None:
        return RowDetails(title, hint=f"No earlier point has passed its checks. {onward}")
    title = f"Diff · since verified {verified.label}"
    return RowDetails(title, trees=(verified.checkpoint, end.checkpoint))
