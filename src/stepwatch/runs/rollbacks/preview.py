"""Says what a rollback is going to do, and what the user should know before it."""

import os
from collections.abc import Iterable, Iterator, Sequence

from stepwatch.model.calls import Outcome
from stepwatch.model.checkpoints import Checkpoint, Kept, Point, Preview
from stepwatch.model.rows import Remark, RemarkKind, Step
from stepwatch.model.run import Run
from stepwatch.model.states import State
from stepwatch.model.text import listed, one_line, path_text
from stepwatch.repo.repository import Repo
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.rollbacks.overlaps import ended_later, ended_sooner
from stepwatch.shell import lasting_effects
from stepwatch.store.diff import changed_files
from stepwatch.store.plan import Plan, is_within, look_up
from stepwatch.store.trees import Gap, find, walk

_MAX_NAMED = 12
"""Paths in one warning."""


def make_preview(
    open_run: OpenRun, target: Point, current: Checkpoint, plan: Plan, limits: tuple[bytes, ...]
) -> Preview:
    restored, removed = _restored_and_removed(plan)
    not_from_steps = _changed_outside_steps(open_run, target, [*restored, *removed])
    of_background = {file for step in open_run.run.steps if step.until for file in step.files}
    warnings = _warnings_about_run(open_run.run, target, current)
    unsure = [path for path in not_from_steps if path in of_background]
    if unsure:
        names = listed(unsure, _MAX_NAMED)
        warnings.append(f"Changed by a background process, or by you meanwhile: {names}")
    warnings += _warnings_about_plan(plan)
    return Preview(
        target,
        current,
        restored=tuple(restored),
        removed=tuple(removed),
        kept=_kept(open_run, current, plan, limits),
        user_edits=tuple(path for path in not_from_steps if path not in of_background),
        warnings=tuple(warnings),
        paths=limits,
        hazards=_hazards(open_run, target.checkpoint, current) if plan.swaps else (),
        failed=tuple(map(path_text, plan.refused)),
        ignored=tuple(_ignored_files(open_run, plan, current, target.checkpoint)),
    )


def not_covered(open_run: OpenRun, checkpoint: Checkpoint) -> dict[bytes, Gap]:
    """Gives the paths that a checkpoint has not saved, and why, as far as the user may care."""
    gaps = {
        path: entry.gap
        for path, entry in walk(open_run.objects, checkpoint.ignored)
        if entry.gap and entry.gap not in (Gap.GIT, Gap.EXCLUDED)
    }
    return gaps | dict.fromkeys(map(os.fsencode, open_run.tree.worktrees()), Gap.WORKTREE)


def lasting(run: Run, after: int | None, only: int | None = None) -> list[str]:
    """Names what steps did beyond the files: all steps after one, or only one."""
    steps = [run.steps[only - 1]] if only else run.steps[after or 0 :]
    effects = []
    for step in steps:
        awaits_permission = step.outcome is None and run.status.state == State.WAITING
        if step.call.command and step.outcome != Outcome.DENIED and not awaits_permission:
            effects += [f"{one} (step {step.n})" for one in lasting_effects(step.call.command)]
    return effects


def about_processes(names: Sequence[str], *, ended: bool) -> str:
    """Gives the warning that these processes are going to be ended, or were."""
    verb = "were ended" if ended else "are ended"
    return f"These processes of the agent's {verb}: {listed([*names], 5)}."


def _restored_and_removed(plan: Plan) -> tuple[list[str], list[str]]:
    """Names the paths that come back and those that go. A folder is named only if it is empty."""
    with_content = {swap.path.rpartition(b"/")[0] for swap in plan.swaps}
    restored = []
    removed = []
    for swap in plan.swaps:
        entry = swap.want or swap.now
        assert entry
        name = path_text(swap.path)
        if entry.is_folder and swap.path in with_content:
            if swap.now and not swap.now.is_folder:  # The folder takes a file's place.
                removed.append(name)
            continue
        if entry.is_folder:
            name += "/"
        if swap.want:
            restored.append(name)
        else:
            removed.append(name)
    return restored, removed


def _kept(
    open_run: OpenRun, current: Checkpoint, plan: Plan, limits: Sequence[bytes]
) -> tuple[Kept, ...]:
    reasons = dict(plan.kept)
    replaced = {swap.path for swap in plan.swaps if swap.now}
    for path, gap in not_covered(open_run, current).items():
        if path not in replaced and (not limits or is_within(path, limits)):
            reasons.setdefault(path, f"not saved: {gap.reason}")
    return tuple(Kept(path_text(path), why, path in plan.data) for path, why in reasons.items())


def _ignored_files(open_run: OpenRun, plan: Plan, *sides: Checkpoint) -> Iterator[str]:
    """Names the files that the plan changes, and that are ignored on either side."""
    for swap in plan.swaps:
        for side in sides:
            entry, is_ignored = look_up(open_run.objects, side, swap.path)
            if entry and is_ignored and not entry.is_folder and entry.gap != Gap.TOO_LARGE:
                yield path_text(swap.path)
                break


def _changed_outside_steps(open_run: OpenRun, target: Point, paths: list[str]) -> list[str]:
    """Gives those of these paths that something other than a step has changed since the target."""
    if target.builds_on_now:
        return []
    edited = _edits_outside_steps(open_run, target)
    return [path for path in paths if path in edited or _is_unexplained(open_run, path)]


def _edits_outside_steps(open_run: OpenRun, target: Point) -> set[str]:
    run = open_run.run
    files: set[str] = set()
    if target.step is None and run.start:  # The point is older than this run.
        files.update(changed_files(open_run.objects, target.checkpoint, run.start))
    for row in reversed(run.rows):
        if row.after == target.checkpoint and (not isinstance(row, Step) or row.n == target.step):
            break
        if isinstance(row, Remark) and row.kind in (RemarkKind.USER_EDIT, RemarkKind.OUTSIDE_EDIT):
            files.update(row.files)
    return files


def _is_unexplained(open_run: OpenRun, path: str) -> bool:
    """Whether this is an ignored file that differs from how the last step left it."""
    run = open_run.run
    last = next((step.after for step in run.lineage(run.tip) if step.after), run.start)
    if last is None or run.checkpoint is None:
        return False
    now = find(open_run.objects, run.checkpoint.ignored, path.encode())
    return now is not None and now != find(open_run.objects, last.ignored, path.encode())


def _warnings_about_plan(plan: Plan) -> Iterator[str]:
    if plan.outgrown:
        yield (
            f"Changed, and now too large to save, so not taken back: {_names(plan.outgrown)}. "
            "Move it away or raise max_file_size, and roll back again."
        )
    if plan.lost:
        yield f"Gone, and never saved, so not brought back: {_names(plan.lost)}"
    if plan.new_places:
        yield f"It may only have been moved. Look in what stays: {_names(plan.new_places)}"
    yield from plan.warnings


def _names(paths: Iterable[bytes]) -> str:
    return listed([path_text(path) for path in paths], _MAX_NAMED)


def _warnings_about_run(run: Run, target: Point, current: Checkpoint) -> list[str]:
    warnings = []
    if target.checkpoint.head != current.head:
        was, now = ((side.head or "no commit")[:9] for side in (target.checkpoint, current))
        warnings.append(
            f"HEAD has moved from {was} to {now}. Commits and the index stay as they are."
        )
    effects = lasting(run, target.step, target.reverts)
    if effects and not target.adopts:
        warnings.append(f"Stays done: {listed(effects, 8)}.")
    if target.reverts and run.steps[target.reverts - 1].shared:
        warnings.append("This step's diff is shared, so others' changes in it go too.")
    if target.step and target.checkpoint == run.steps[target.step - 1].after:
        warnings += _warnings_about_overlaps(run, target.step)
    return warnings


def _warnings_about_overlaps(run: Run, n: int) -> Iterator[str]:
    later = ended_later(run, n)
    if later:
        yield f"{_name_steps(later)} ended after step {n}, so the last changes made there go too."
    sooner = ended_sooner(run, n)
    if sooner:
        yield f"{_name_steps(sooner)} had ended when step {n} did, so the changes made there stay."


def _name_steps(steps: list[Step]) -> str:
    word = "Steps" if len(steps) > 1 else "Step"
    return f"{word} {listed([str(step.n) for step in steps], 8)}"


def _hazards(open_run: OpenRun, then: Checkpoint, now: Checkpoint) -> tuple[str, ...]:
    """Names a state of the user's repo in which old files could be committed to the wrong place."""
    repo = Repo.around(open_run.project.root)
    operation = repo.operation() if repo else None
    if operation:
        return (f"A {operation} is in progress, and would go on with these files.",)
    if then.branch != now.branch and then.head and (now.head or now.branch):
        was, branch = (one_line(side.branch or "no branch") for side in (then, now))
        return (f"These files are from {was}, and you stay on {branch}.",)
    return ()
