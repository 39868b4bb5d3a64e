"""The points that lie on a run's own timeline."""

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint, Point
from stepwatch.model.rows import Remark, RemarkKind, Row, Step
from stepwatch.model.run import Run
from stepwatch.model.states import Mode

_LABELS = {
    RemarkKind.START: "the start",
    RemarkKind.USER_EDIT: "your edits after step {}",
    RemarkKind.OUTSIDE_EDIT: "the edits after step {}",
}


def point_of(run: Run, row: Row) -> Point | None:
    """Gives the tree just after a row; None if no checkpoint holds it."""
    if isinstance(row, Step):
        return Point(f"step {row.n}", row.after, row.n) if row.after else None
    if row.kind == RemarkKind.NAME and row.after:
        return Point(f'"{row.text}"', row.after, row.step)
    label, after_step = "the start", run.start
    if row.step:
        label, after_step = f"step {row.step}", run.steps[row.step - 1].after
    checkpoint = row.after or _after_edits(run, row, after_step)
    if checkpoint is None:
        return None
    if row.kind in _LABELS:
        label = _LABELS[row.kind].format(row.step)
    elif after_step is None or after_step.state != checkpoint.state:
        label = f"the files after {label}"
    return Point(label, checkpoint, row.step)


def _after_edits(run: Run, row: Remark, after_step: Checkpoint | None) -> Checkpoint | None:
    """Gives the tree after the last edit between a row and its step, or else after that step."""
    for edit in reversed(run.edits.get(row.step, ())):
        if edit.at <= row.at:
            return edit.after
    return after_step


def step_point(run: Run, n: int) -> Point:
    """Gives the tree after step `n`, or the start for 0. Raises an error that says why not."""
    if n > len(run.steps):
        has = f"steps 1 to {len(run.steps)}" if run.steps else "no steps"
        raise StepwatchError(f"there is no step {n}", f"this run has {has}; 0 is its start")
    cause = "stepwatch was not there when it ended"
    if n == 0:
        if run.start:
            remarks = (row for row in run.rows if isinstance(row, Remark))
            start = next(row for row in remarks if row.kind == RemarkKind.START)
            return Point("the start", run.start, start.step)
        if run.pruned:
            raise StepwatchError("gc has removed this run's start", "its named points are kept")
    else:
        step = run.steps[n - 1]
        if point := point_of(run, step):
            return point
        if step.outcome is None:
            raise StepwatchError(f"step {n} is still running", "try again when it has ended")
        cause = step.unsaved or cause
    hint = "0 is where the watch began" if run.info.mode == Mode.WATCH else "choose another step"
    raise StepwatchError(f"step {n} has no checkpoint: {cause}", hint)


def now_point(run: Run) -> Point | None:
    """Gives the latest checkpoint, named for the last step that has ended."""
    if run.checkpoint is None:
        return None
    step = next((step for step in run.lineage(run.tip) if step.after or step.unsaved), None)
    if step is None:
        checkpoint, label, label_if_edited = run.start, "the start", "the files"
    else:
        checkpoint, label = step.after, f"step {step.n}"
        label_if_edited = f"the files after {label}"
    if checkpoint is None or checkpoint.state != run.checkpoint.state:
        label = label_if_edited
    return Point(label, run.checkpoint, run.tip)


def verified_point(run: Run, before: Row | None = None) -> Point | None:
    """Gives the newest point with a good verdict, before a row if one is given.

    A point that still stands is preferred to the start of the stage, and that to an undone one.
    """
    rows = reversed(run.rows)
    if before is not None:
        next((row for row in rows if row is before), None)
    undone: Point | None = None
    checkpoint, is_good = None, False
    for row in rows:
        if row.after != checkpoint:  # Most rows keep the tree of the one before.
            checkpoint, is_good = row.after, run.verdicts.is_good(row.after)
        point = point_of(run, row) if is_good else None
        if point is None:
            continue
        if not (point.step and run.steps[point.step - 1].undone):
            return point
        undone = undone or point
    # A new stage's checks void the verdicts before it, but its start had passed the earlier ones.
    if run.contract.stage and before is None:
        return run.stage(run.contract.stage).start or undone
    return undone
