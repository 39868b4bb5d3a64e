"""The points that lie on a run's own timeline."""

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Point
from stepwatch.model.rows import RemarkKind, Row, Step
from stepwatch.model.run import Run
from stepwatch.model.states import Mode

_LABELS = {
    RemarkKind.START: "the start",
    RemarkKind.USER_EDIT: "your edits after step {}",
    RemarkKind.OUTSIDE_EDIT: "the edits after step {}",
}


def point_of(run: Run, row: Row) -> Point | None:
    """The tree just after a row; None if no checkpoint holds it."""
    if isinstance(row, Step):
        return Point(f"step {row.n}", row.after, row.n) if row.after else None
    if row.kind == RemarkKind.NAME and row.after:
        return Point(f'"{row.text}"', row.after, row.step)
    step = run.steps[row.step - 1] if row.step else None
    edits = (edit.after for edit in reversed(run.edits.get(row.step, ())) if edit.at <= row.at)
    checkpoint = row.after or next(edits, step.after if step else run.start)
    if checkpoint is None:
        return None
    if row.kind in _LABELS:
        return Point(_LABELS[row.kind].format(row.step), checkpoint, row.step)
    label, own = (f"step {row.step}", step.after) if step else ("the start", run.start)
    if own is None or own.state != checkpoint.state:
        label = f"the files after {label}"
    return Point(label, checkpoint, row.step)


def step_point(run: Run, n: int) -> Point:
    if n > len(run.steps):
        has = f"steps 1 to {len(run.steps)}" if run.steps else "no steps"
        raise StepwatchError(f"there is no step {n}", f"this run has {has}; 0 is its start")
    if n == 0 and run.start:
        first = next(r for r in run.rows if not isinstance(r, Step) and r.kind == RemarkKind.START)
        return Point("the start", run.start, first.step)
    if n and (point := point_of(run, run.steps[n - 1])):
        return point
    if n and run.steps[n - 1].outcome is None:
        raise StepwatchError(f"step {n} is still running", "try again when it has ended")
    if n == 0 and run.pruned:
        raise StepwatchError("gc has removed this run's start", "its named points are kept")
    hint = "0 is where the watch began" if run.info.mode == Mode.WATCH else "choose another step"
    cause = (run.steps[n - 1].unsaved if n else "") or "stepwatch was not there when it ended"
    raise StepwatchError(f"step {n} has no checkpoint: {cause}", hint)


def now_point(run: Run) -> Point | None:
    if run.checkpoint is None:
        return None
    ended = next((step for step in run.lineage(run.tip) if step.after or step.unsaved), None)
    last, label = (ended.after, f"step {ended.n}") if ended else (run.start, "the start")
    if last is None or last.state != run.checkpoint.state:
        label = f"the files after {label}" if ended else "the files"
    return Point(label, run.checkpoint, run.tip)


def verified_point(run: Run, before: Row | None = None) -> Point | None:
    """The newest point that still stands and has a good verdict; if given, before that row."""
    rows = reversed(run.rows)
    if before is not None:
        next((row for row in rows if row is before), None)
    undone: Point | None = None
    last, verdict = None, None
    for row in rows:
        if row.after != last:  # Most rows keep the tree of the one before.
            last, verdict = row.after, run.ledger.verdict(row.after)
        if verdict and verdict.good and (point := point_of(run, row)):
            if not (point.step and run.steps[point.step - 1].undone):
                return point
            undone = undone or point
    stage = run.ledger.contract.stage  # A new stage's checks void the verdicts before it.
    return (run.meter.stage(stage).start if stage and before is None else None) or undone
