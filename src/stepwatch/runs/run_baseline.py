"""What a run gives the baseline to go by, and what it leaves unreviewed for the next run."""

import asyncio
import re
import time
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from stepwatch.ecosystems.signs import Trick
from stepwatch.errors import StepwatchError
from stepwatch.model.calls import Action, Outcome
from stepwatch.model.checkpoints import Author, Carried, Checkpoint
from stepwatch.model.findings import Finding
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.tree_history import Move
from stepwatch.model.words import START
from stepwatch.repo.repository import Repo
from stepwatch.runs.open_run import OpenRun
from stepwatch.store.journal import read_journal
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.baseline.agent_versions import remember
from stepwatch.verify.baseline.carrying import (
    to_carry,
    with_those_from_elsewhere,
    without_ignored_source,
)
from stepwatch.verify.baseline.spec import BaselineSpec

_WRITES_IN_A_FOLDER = re.compile(r"(?:>|\btee\b|\s-\w*i\b)[^|;&\n]{0,300}?\w/")


def baseline_spec(run: Run, checkpoint: Checkpoint) -> BaselineSpec | None:
    moves = run.tree_history.moves_to(checkpoint) or (
        run.tree_history.moves_to(run.start) if run.start else ()
    )
    if not moves:
        return None
    writers = [(step.at, step.n) for step in run.steps if step.call.may_write]
    has_moved = any(
        move.accepted or move.before.head != move.after.head or move.author == Author.USER
        for move in moves
        if move.accepted or move.before.tree != move.after.tree
    )
    return BaselineSpec(
        "the baseline" if has_moved else START,
        moves[0].after,
        moves[0].at,
        moves,
        follows=True,
        refs=run.refs,
        run=run.info.id,
        writers=(*writers, *((turn.at, 0) for turn in run.turns)),
        until=run.ended.at if run.ended else 0.0,
        calls=tuple((s.n, replace(s.call, input="")) for s in run.steps if _may_write_ignored(s)),
        carried=run.carried.carried if run.carried else None,
        carried_at=run.carried.at if run.carried else 0.0,
    )


def _may_write_ignored(step: Step) -> bool:
    """Whether a step changed a saved ignored file, or may have typed one that is not saved."""
    if step.before and step.after and step.before.inputs != step.after.inputs:
        return True
    if step.undone or step.outcome != Outcome.OK:
        return False
    if step.call.action == Action.WRITE:
        return not step.files
    return bool(_WRITES_IN_A_FOLDER.search(step.call.command or ""))


def unreviewed_in(run: Run, open_run: OpenRun) -> Carried | None:
    """Gives what a run's agent and those before it left unreviewed in the files as they are now.

    The run may be an earlier one than the workspace's. The caller has just saved the tree.
    """
    carried, now = _left_by(run, open_run), open_run.run.checkpoint
    if now is None:
        return carried
    return with_those_from_elsewhere(
        carried, Snapshot(open_run.objects, now), open_run.project.root
    )


def _left_by(run: Run, open_run: OpenRun) -> Carried | None:
    now, last = open_run.run.checkpoint, run.checkpoint
    basis = baseline_spec(run, last) if last and run.info.mode != Mode.MANUAL else None
    if basis is None or now is None or last is None:
        return None
    moves = list(basis.moves)
    if run is not open_run.run:
        moves.append(Move(last, now, Author.USER, run.tip, time.time()))
    if run.died_working_at is not None:  # What was found next may be the agent's last writes.
        after_death = (n for n, move in enumerate(moves) if move.at > run.died_working_at)
        if (first := next(after_death, None)) is not None:
            moves[first] = replace(moves[first], author=Author.OUTSIDE)
    basis = replace(basis, moves=tuple(moves))
    findings, is_green = _standing_findings(run, moves), bool(run.verdict and run.verdict.good)
    return to_carry(basis, open_run.objects, open_run.project.root, findings, is_green=is_green)


def _standing_findings(run: Run, moves: list[Move]) -> tuple[Finding, ...]:
    """Gives the run's unaccepted findings about files in ignored folders."""
    accepted = max(move.accepted for move in moves)
    found = list(run.carried.carried.findings) if run.carried and run.carried.at > accepted else []
    for verification in run.verdicts.verifications.values():
        if verification.started > accepted:
            found += (f for f in verification.findings if f.kind == Trick.DEPENDENCY)
    return tuple({finding.path: replace(finding, step=None) for finding in found}.values())


def remember_agents_work(run: Run, objects: Objects, root: Path) -> None:
    """Notes the tests and set-up that a run's agent wrote, to know them wherever they turn up."""
    is_agents = run.info.mode != Mode.MANUAL and not run.pruned
    if is_agents and run.checkpoint and (basis := baseline_spec(run, run.checkpoint)):
        with suppress(StepwatchError, OSError):
            remember(basis, run.tree_history.since_accepted(), objects, root)


def carry_over(open_run: OpenRun) -> Carried | None:
    """Gives what a run that is just beginning takes over from those before it."""
    earlier = open_run.project.journals()[1:2]
    if not earlier:
        _remember_live_runs(open_run)
        return unreviewed_in(open_run.run, open_run)
    run = Run.of(read_journal(earlier[0]))
    if end := run.end_by_death():
        run.apply(end)
    if run.died_working_at is not None or end:
        remember_agents_work(run, open_run.objects, open_run.project.root)
    return unreviewed_in(run, open_run)


def _remember_live_runs(open_run: OpenRun) -> None:
    """A new worktree may start from a commit that a step has just made in another."""
    root = open_run.project.root
    if (repo := Repo.around(root)) is None:
        return
    for top in open_run.tree.all_worktrees():
        other = Project(top.resolve() / root.relative_to(repo.top))
        if other.root == root or not (journals := other.journals()):
            continue
        run = Run.of(read_journal(journals[0]))
        if not run.ended:
            with closing(Objects(other.store)) as theirs:
                remember_agents_work(run, theirs, other.root)


async def as_a_clone_has_it(open_run: OpenRun, commit: Checkpoint) -> Checkpoint:
    """Gives a commit's point without the ignored source that an agent wrote, as a clone has it."""
    carried = await asyncio.to_thread(unreviewed_in, open_run.run, open_run)
    return without_ignored_source(commit, carried, open_run.objects) if carried else commit
