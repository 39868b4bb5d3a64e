"""Settles what a tree is judged by: its baseline and its contract."""

import asyncio
import os
import time
from contextlib import suppress

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author, Checkpoint, Point
from stepwatch.model.contract import CONTRACT_FILE, Contract, Overrides
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.tree_history import Move
from stepwatch.repo.git import ask_git
from stepwatch.runs.open_run import OpenRun, is_revision
from stepwatch.runs.requests import PrepareVerify
from stepwatch.runs.run_baseline import as_a_clone_has_it, baseline_spec, unreviewed_in
from stepwatch.runs.stored_contracts import contract_at
from stepwatch.store.snapshot import Snapshot
from stepwatch.store.transfer import with_entries
from stepwatch.store.trees import EMPTY, differences, find
from stepwatch.verify.baseline.spec import BaselineSpec
from stepwatch.verify.baseline.unreviewed import Unreviewed
from stepwatch.verify.contract import assembly, choices
from stepwatch.verify.contract.file import parse
from stepwatch.verify.needs import Needs
from stepwatch.verify.orders import VerifyRequest


def request_in_run(run: Run, checkpoint: Checkpoint, label: str) -> VerifyRequest:
    """Gives a tree under the run's own contract, and the run's baseline as it stood then."""
    return VerifyRequest(checkpoint, label, run.contract, baseline_spec(run, checkpoint))


async def request_for(open_run: OpenRun, what: PrepareVerify) -> VerifyRequest:
    """Gives the tree that a request means, with what it is judged by. `now` has just been saved."""
    point = await open_run.resolve_saved(what.where)
    if not is_revision(what.where):
        return await _request_at(open_run, what, point)
    point = replace(point, checkpoint=await as_a_clone_has_it(open_run, point.checkpoint))
    request = await _request_at(open_run, what, point)
    if request.baseline is None:
        return request
    return replace(request, baseline=replace(request.baseline, judges_commit=True))


async def accept(open_run: OpenRun, checkpoint: Checkpoint, paths: tuple[str, ...] = ()) -> None:
    """Takes a tree's tests, set-up and `stepwatch.toml` into the contract, or only its `paths`."""
    run = open_run.run
    project = open_run.project
    if not run.tree_history.moves_to(checkpoint):
        raise StepwatchError("those files are not part of this run", "look at them again")
    files = Snapshot(open_run.objects, checkpoint)
    kept = run.contract
    contract = kept
    takes_contract = not paths or CONTRACT_FILE in paths
    if takes_contract and files.blob(CONTRACT_FILE.encode()) != kept.file:
        contract = replace(await contract_at(open_run, checkpoint, kept.overrides), when=kept.when)
        contract = contract.at_stage(kept.stage if run.has_agent else contract.stage)
        choices.note_shown(project, contract)
    open_run.record(ev.Accepted(time.time(), checkpoint, paths))
    if not paths:
        Needs(project.state).note_accepted(time.time())
    Unreviewed(project.root).note_accepted(files, [*map(os.fsencode, paths)])
    if contract != kept:
        open_run.record(ev.ContractSet(time.time(), contract))


async def _request_at(open_run: OpenRun, what: PrepareVerify, point: Point) -> VerifyRequest:
    run = open_run.run
    kept = run.contract
    if what.all_stages and not run.has_agent:
        kept = kept.at_stage(len(kept.stages))
    if what.against is not None:
        return await _against_point(open_run, what.against, what.overrides, point, kept)
    if not what.in_run and not _belongs_to_run(run, point.checkpoint):
        return await _outside_any_run(open_run, what, point)
    contract = await _contract(open_run, run.start, what.overrides, kept)
    if what.all_stages and not (what.in_run or run.has_agent):
        contract = await _with_newer_hidden_tests(open_run, contract)
    return replace(request_in_run(run, point.checkpoint, point.label), contract=contract)


def _belongs_to_run(run: Run, checkpoint: Checkpoint) -> bool:
    """Whether a tree is the work of an agent's run, and not what has become of it since."""
    if run.info.mode == Mode.MANUAL or run.start is None:
        return False
    if not run.ended:
        return True
    during_run = (row.after for row in run.rows if row.at <= run.ended.at)
    return any(one and one.tree == checkpoint.tree for one in (run.end_checkpoint, *during_run))


async def _against_point(
    open_run: OpenRun, against: str, overrides: Overrides, point: Point, kept: Contract
) -> VerifyRequest:
    """Gives a request whose baseline the user has named. The contract is that baseline's too."""
    run = open_run.run
    spec = await _baseline_at(open_run, against, point.checkpoint)
    is_of_run = (
        run.info.mode != Mode.MANUAL and run.tree_history.moves_to(spec.start) and not spec.from_git
    )
    has_same_file = Snapshot(open_run.objects, spec.start).blob(CONTRACT_FILE.encode()) == kept.file
    runs_own = kept if is_of_run and has_same_file else None
    contract = await _contract(open_run, spec.start, overrides, runs_own)
    return VerifyRequest(point.checkpoint, point.label, contract, spec, aside=True)


async def _outside_any_run(open_run: OpenRun, what: PrepareVerify, point: Point) -> VerifyRequest:
    """Gives a request for files that no agent's run has left as they are."""
    project = open_run.project
    spec = await _default_baseline(open_run, point.checkpoint)
    data, blob = assembly.file_on_disk(project)
    parse(data or b"", project.root)  # The user has to hear of a slip in it, even if it is unused.
    source = None
    if spec and not choices.is_users_file(project, blob):
        source = next((move.after for move in reversed(spec.moves) if move.accepted), spec.start)
    contract = await _contract(open_run, source, what.overrides, None)
    if blob and not contract.file:
        contract = await _with_uncommitted_file(open_run, contract, what.overrides)
    if spec and not spec.run and point.checkpoint == open_run.run.checkpoint:
        carried = await asyncio.to_thread(unreviewed_in, open_run.run, open_run)
        spec = replace(spec, carried=carried, carried_at=time.time())
    label = "the files" if what.where == "now" else point.label
    return VerifyRequest(point.checkpoint, label, contract, spec)


async def _contract(
    open_run: OpenRun, source: Checkpoint | None, overrides: Overrides, kept: Contract | None
) -> Contract:
    """Gives the first contract with checks: the `kept` one, that of `source`, or today's."""
    if kept and kept.checks and not overrides.checks:
        checks = overrides.applied((*kept.checks, *overrides.done))
        return replace(
            kept, checks=checks, require_proof=kept.require_proof or overrides.require_proof
        )
    if source:
        contract = await contract_at(open_run, source, overrides)
        if contract.checks:
            return contract
    return await asyncio.to_thread(assembly.starting_contract, open_run.project, overrides)


async def _with_newer_hidden_tests(open_run: OpenRun, contract: Contract) -> Contract:
    """Adds the hidden tests as they are today. The agent may have changed them, so none goes."""
    sealed = {check.hidden for check in contract.hidden}
    today = Contract()
    if sealed and open_run.run.start:
        with suppress(StepwatchError):  # Their folder has gone.
            today = await contract_at(open_run, open_run.run.start, contract.overrides)
    newer = [check for check in today.hidden if check.hidden not in (*sealed, EMPTY)]
    renamed = (replace(check, name=f"{check.name} today") for check in newer)
    return replace(contract, checks=contract.overrides.applied((*contract.checks, *renamed)))


async def _with_uncommitted_file(
    open_run: OpenRun, contract: Contract, overrides: Overrides
) -> Contract:
    """Adds the checks of a new `stepwatch.toml`. An agent may have written it, so none goes."""
    written = await asyncio.to_thread(assembly.starting_contract, open_run.project, overrides)
    plain = (check for check in written.checks if not (check.hidden or check.setup))
    commands = {(check.run, check.wrap) for check in plain}
    others = [check for check in contract.checks if (check.run, check.wrap) not in commands]
    return replace(contract, checks=overrides.applied((*written.checks, *others)))


async def _baseline_at(open_run: OpenRun, where: str, judged: Checkpoint) -> BaselineSpec:
    """Gives a baseline that is one fixed point."""
    point = await open_run.resolve(where)
    start = point.checkpoint
    if is_revision(where):
        words = "show", "-s", "--format=%ct", "--no-show-signature", str(start.head), "--"
        committed = await asyncio.to_thread(ask_git, open_run.project.root, *words)
        return BaselineSpec(point.label, start, float(committed or 0), from_git=True)
    runs_own = baseline_spec(open_run.run, judged)
    trees = [move.after.tree for move in runs_own.moves] if runs_own else []
    if runs_own is None or start.tree not in trees:
        return BaselineSpec(point.label, start, time.time())
    moves = runs_own.moves[trees.index(start.tree) :]
    return replace(
        runs_own, label=point.label, start=start, since=moves[0].at, moves=moves, follows=False
    )


async def _default_baseline(open_run: OpenRun, judged: Checkpoint) -> BaselineSpec | None:
    """Gives the baseline outside a run: the last commit, and what the user has accepted since."""
    run = open_run.run
    accepted = await _last_acceptance(open_run)
    if run.checkpoint and run.checkpoint.head:
        spec = await _baseline_at(open_run, "git:HEAD", judged)
    elif accepted:
        spec = BaselineSpec("", accepted.after, accepted.accepted)
    elif run.end_checkpoint and run.info.mode != Mode.MANUAL:
        return baseline_spec(run, run.end_checkpoint)
    else:
        return None
    moves = _accepted_files(run, since=accepted.at if accepted else 0.0)
    if accepted:
        moves.insert(0, replace(accepted, before=spec.start, author=Author.USER))
    if not moves:
        return spec
    return replace(spec, label="what you accepted", moves=tuple(moves), follows=True)


def _accepted_files(run: Run, since: float) -> list[Move]:
    """Gives a move that changes nothing for each acceptance of single files on today's commit."""
    now = run.checkpoint
    moves = run.tree_history.moves_to(now) if now else ()
    return [
        replace(move, before=move.after, author=Author.USER, accepted=0.0)
        for move in moves
        if now and move.accepted_paths and move.at > since and move.after.head == now.head
    ]


async def _last_acceptance(open_run: OpenRun) -> Move | None:
    """Gives the move that the user last accepted, as far as it holds on today's commit."""
    now = open_run.run.checkpoint
    if now is None:
        return None
    accepted = next(
        (move for move in reversed(open_run.run.tree_history.moves_to(now)) if move.accepted), None
    )
    if accepted and accepted.after.head != now.head:
        return await _accepted_on_todays_commit(open_run, accepted)
    return accepted


async def _accepted_on_todays_commit(open_run: OpenRun, accepted: Move) -> Move | None:
    """Gives an earlier acceptance for those of its files that no commit has changed since."""
    try:
        then = (await open_run.resolve(f"git:{accepted.after.head}")).checkpoint
        now = (await open_run.resolve("git:HEAD")).checkpoint
    except StepwatchError:  # One of the two has no commit, or it has gone.
        return None
    objects = open_run.objects
    entries = {}
    for path, old, new in differences(objects, then.tree, accepted.after.tree):
        is_folder = any(entry and entry.is_folder for entry in (old, new))
        if not is_folder and find(objects, now.tree, path) == old:
            entries[path] = new
    if not entries:
        return None
    return replace(accepted, after=replace(now, tree=with_entries(objects, now.tree, entries)))
