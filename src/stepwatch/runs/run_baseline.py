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
from stepwatch.verify.baseline.agent_versions import note_agent_versions
from stepwatch.verify.baseline.carry_over import (
    changes_to_carry,
    with_changes_from_elsewhere,
    without_ignored_source,
)
from stepwatch.verify.baseline.spec import BaselineSpec

_WRITES_IN_A_FOLDER = re.compile(r"(?:>|\btee\b|\s-\w*i\b)[^|;&\n]{0,300}?\w/")


def baseline_spec(run: Run, checkpoint: Checkpoint) -> BaselineSpec | None:
    """Gives what the baseline for one of a run's checkpoints is built from."""
    moves = run.tree_history.moves_to(checkpoint)
    if not moves and run.start:
        moves = run.tree_history.moves_to(run.start)
    if not moves:
        return None
    writers = [(step.at, step.n) for step in run.steps if step.call.may_write]
    has_moved = any(map(_moves_the_baseline, moves))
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


def _moves_the_baseline(move: Move) -> bool:
    """Whether a move was accepted, or changed files by the user's hand or with a commit."""
    if move.accepted or move.accepted_paths:
        return True
    if move.before.tree == move.after.tree:
        return False
    return move.author == Author.USER or move.before.head != move.after.head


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

    The run may be an earlier one than the open one. The caller has just saved the tree.
    """
    carried, now = _left_by(run, open_run), open_run.run.checkpoint
    if now is None:
        return carried
    return with_changes_from_elsewhere(
        carried, Snapshot(open_run.objects, now), open_run.project.root
    )


def _left_by(run: Run, open_run: OpenRun) -> Carried | None:
    """Gives what is unreviewed of a run's own changes, and of those that it took over."""
    now, last = open_run.run.checkpoint, run.checkpoint
    if now is None or last is None or run.info.mode == Mode.MANUAL:
        return None
    spec = baseline_spec(run, last)
    if spec is None:
        return None
    moves = list(spec.moves)
    if run is not open_run.run:
        moves.append(Move(last, now, Author.USER, run.tip, time.time()))
    if run.died_working_at is not None:  # What was found next may be the agent's last writes.
        for position, move in enumerate(moves):
            if move.at > run.died_working_at:
                moves[position] = replace(move, author=Author.OUTSIDE)
                break
    spec = replace(spec, moves=tuple(moves))
    findings, is_green = _standing_findings(run, moves), bool(run.verdict and run.verdict.good)
    return changes_to_carry(
        spec, open_run.objects, open_run.project.root, findings, is_green=is_green
    )


def _standing_findings(run: Run, moves: list[Move]) -> tuple[Finding, ...]:
    """Gives the run's unaccepted findings about files in ignored folders."""
    accepted = max(move.accepted for move in moves)
    found: list[Finding] = []
    if run.carried and run.carried.at > accepted:
        found += run.carried.carried.findings
    for verification in run.verdicts.verifications.values():
        if verification.started > accepted:
            found += (f for f in verification.findings if f.kind == Trick.DEPENDENCY)
    return tuple({finding.path: replace(finding, step=None) for finding in found}.values())


def remember_agents_work(run: Run, objects: Objects, root: Path) -> None:
    """Notes the tests and set-up that a run's agent wrote, to know them wherever they turn up."""
    if run.info.mode == Mode.MANUAL or run.pruned or run.checkpoint is None:
        return
    spec = baseline_spec(run, run.checkpoint)
    if spec:
        with suppress(StepwatchError, OSError):
            note_agent_versions(spec, run.tree_history.since_accepted(), objects, root)


def carry_over(open_run: OpenRun) -> Carried | None:
    """Gives what a run that is just beginning takes over from those before it."""
    earlier = open_run.project.journals()[1:2]
    if not earlier:
        _remember_live_runs(open_run)
        return unreviewed_in(open_run.run, open_run)
    run = Run.of(read_journal(earlier[0]))
    end = run.end_by_death()
    if end:
        run.apply(end)
    if run.died_working_at is not None or end:
        remember_agents_work(run, open_run.objects, open_run.project.root)
    return unreviewed_in(run, open_run)


def _remember_live_runs(open_run: OpenRun) -> None:
    """Notes the work of the agents that are live in the repo's other worktrees.

    A new worktree may start from a commit that a step has just made in another.
    """
    root = open_run.project.root
    repo = Repo.around(root)
    if repo is None:
        return
    for top in open_run.tree.all_worktrees():
        other = Project(top.resolve() / root.relative_to(repo.top))
        journals = other.journals()
        if other.root == root or not journals:
            continue
        run = Run.of(read_journal(journals[0]))
        if not run.ended:
            with closing(Objects(other.store)) as theirs:
                remember_agents_work(run, theirs, other.root)


async def as_a_clone_has_it(open_run: OpenRun, commit: Checkpoint) -> Checkpoint:
    """Gives a commit's point without the ignored source that an agent wrote, as a clone has it."""
    carried = await asyncio.to_thread(unreviewed_in, open_run.run, open_run)
    return without_ignored_source(commit, carried, open_run.objects) if carried else commit
