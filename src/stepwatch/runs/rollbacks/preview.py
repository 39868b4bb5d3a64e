"""What the user should know before a rollback."""

import os
from collections.abc import Iterator, Sequence

from stepwatch.model.calls import Outcome
from stepwatch.model.checkpoints import Checkpoint, Kept, Point, Preview
from stepwatch.model.rows import Kind, Remark, Step
from stepwatch.model.run import Run
from stepwatch.model.states import State
from stepwatch.model.text import listed, one_line, path_text
from stepwatch.runs.rollbacks.overlaps import ended_later, ended_sooner
from stepwatch.runs.workspace import Workspace
from stepwatch.shell import lasting_effects
from stepwatch.store.diff import changed_files
from stepwatch.store.plan import Plan, is_within, look_up
from stepwatch.store.repo import Repo
from stepwatch.store.trees import Gap, find, walk


def make_preview(
    space: Workspace, target: Point, current: Checkpoint, plan: Plan, limits: tuple[bytes, ...]
) -> Preview:
    above = {swap.path.rpartition(b"/")[0] for swap in plan.swaps}
    restored, removed = list[str](), list[str]()
    for swap in plan.swaps:
        entry = swap.want or swap.now
        assert entry
        if not (entry.is_folder and swap.path in above):
            name = path_text(swap.path) + ("/" if entry.is_folder else "")
            (restored if swap.want else removed).append(name)
        elif swap.now and not swap.now.is_folder:
            removed.append(path_text(swap.path))
    kept = dict(plan.kept)
    swapped = {swap.path for swap in plan.swaps if swap.now}
    for path, gap in not_covered(space, current).items():
        if path not in swapped and (not limits or is_within(path, limits)):
            kept.setdefault(path, f"not saved: {gap.reason}")
    theirs, run = _edited_outside_steps(space, target), space.run
    touched = () if target.builds_on_now else (*restored, *removed)
    outside = [path for path in touched if path in theirs or _is_unexplained(space, path)]
    background = {file for step in run.steps if step.until for file in step.files}
    warnings = _warnings(run, target, current)
    if unsure := [path for path in outside if path in background]:
        warnings.append(
            f"Changed by a background process, or by you meanwhile: {listed(unsure, 12)}"
        )
    if plan.outgrown:
        names = listed([*map(path_text, plan.outgrown)], 12)
        warnings.append(
            f"Changed, and now too large to save, so not taken back: {names}. "
            "Move it away or raise max_file_size, and roll back again."
        )
    if plan.lost:
        names = listed([*map(path_text, plan.lost)], 12)
        warnings.append(f"Gone, and never saved, so not brought back: {names}")
    if plan.new_places:
        names = listed([*map(path_text, plan.new_places)], 12)
        warnings.append(f"It may only have been moved. Look in what stays: {names}")
    warnings += plan.warnings
    return Preview(
        target,
        current,
        tuple(restored),
        tuple(removed),
        tuple(Kept(path_text(path), why, path in plan.data) for path, why in kept.items()),
        tuple(path for path in outside if path not in background),
        tuple(warnings),
        limits,
        tuple(_hazards(space, target.checkpoint, current)) if plan.swaps else (),
        failed=tuple(map(path_text, plan.refused)),
        ignored=tuple(_ignored_files(space, plan, current, target.checkpoint)),
    )


def _ignored_files(space: Workspace, plan: Plan, *sides: Checkpoint) -> Iterator[str]:
    for swap in plan.swaps:
        for side in sides:
            entry, is_ignored = look_up(space.objects, side, swap.path)
            if entry and is_ignored and not entry.is_folder and entry.gap != Gap.TOO_LARGE:
                yield path_text(swap.path)
                break


def not_covered(space: Workspace, checkpoint: Checkpoint) -> dict[bytes, Gap]:
    gaps = {
        path: entry.gap
        for path, entry in walk(space.objects, checkpoint.ignored)
        if entry.gap and entry.gap not in (Gap.GIT, Gap.EXCLUDED)
    }
    return gaps | dict.fromkeys(map(os.fsencode, space.tree.worktrees()), Gap.WORKTREE)


def _is_unexplained(space: Workspace, path: str) -> bool:
    """An ignored file that differs from how the last step left it."""
    run, name = space.run, path.encode()
    last = next((step.after for step in run.lineage(run.tip) if step.after), run.start)
    if last is None or run.checkpoint is None:
        return False
    now, then = (find(space.objects, side.ignored, name) for side in (run.checkpoint, last))
    return now is not None and now != then


def _edited_outside_steps(space: Workspace, target: Point) -> set[str]:
    run, files = space.run, set[str]()
    if target.step is None and run.start:  # The point is older than this run.
        files.update(changed_files(space.objects, target.checkpoint, run.start))
    for row in reversed(run.rows):
        if row.after == target.checkpoint and (not isinstance(row, Step) or row.n == target.step):
            break
        if isinstance(row, Remark) and row.kind in (Kind.USER_EDIT, Kind.OUTSIDE_EDIT):
            files.update(row.files)
    return files


def lasting(run: Run, after: int | None, only: int | None = None) -> list[str]:
    """What the steps that are taken back did beyond files: those after a step, or only one."""
    steps = [run.steps[only - 1]] if only else run.steps[after or 0 :]
    return [
        f"{effect} (step {step.n})"
        for step in steps
        if step.call.command and step.outcome != Outcome.DENIED
        if step.outcome or run.status.state != State.WAITING
        for effect in lasting_effects(step.call.command)
    ]


def _warnings(run: Run, target: Point, current: Checkpoint) -> list[str]:
    warnings = []
    if target.checkpoint.head != current.head:
        was, now = ((side.head or "no commit")[:9] for side in (target.checkpoint, current))
        warnings.append(
            f"HEAD has moved from {was} to {now}. Commits and the index stay as they are."
        )
    if not target.adopts and (effects := lasting(run, target.step, target.reverts)):
        warnings.append(f"Stays done: {listed(effects, 8)}.")
    if target.reverts and run.steps[target.reverts - 1].shared:
        warnings.append("This step's diff is shared, so others' changes in it go too.")
    if target.step and target.checkpoint == run.steps[target.step - 1].after:
        warnings += _about_overlaps(run, target.step)
    return warnings


def _about_overlaps(run: Run, n: int) -> Iterator[str]:
    def named(steps: list[Step]) -> str:
        return f"Step{'s' * (len(steps) > 1)} {listed([str(step.n) for step in steps], 8)}"

    if later := ended_later(run, n):
        yield f"{named(later)} ended after step {n}, so the last changes made there go too."
    if sooner := ended_sooner(run, n):
        yield f"{named(sooner)} had ended when step {n} did, so the changes made there stay."


def _hazards(space: Workspace, then: Checkpoint, now: Checkpoint) -> list[str]:
    """States of the user's repo in which old files could be committed to the wrong place."""
    hazards = []
    if (repo := Repo.around(space.project.root)) and (operation := repo.operation()):
        hazards.append(f"A {operation} is in progress, and would go on with these files.")
    elif then.branch != now.branch and then.head and (now.head or now.branch):
        was, branch = (one_line(side.branch or "no branch") for side in (then, now))
        hazards.append(f"These files are from {was}, and you stay on {branch}.")
    return hazards


def about_processes(names: Sequence[str], *, ended: bool) -> str:
    verb = "were ended" if ended else "are ended"
    return f"These processes of the agent's {verb}: {listed([*names], 5)}."
