"""Settles what a tree is judged by: its baseline and its contract."""

import asyncio
import os
import stat
import time
from contextlib import suppress

from msgspec.structs import replace

from stepwatch.ecosystems.detect import detect_checks
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author, Checkpoint, Point
from stepwatch.model.contract import FILE, Check, Contract, Wishes
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.model.trail import Move
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.requests import Frame
from stepwatch.runs.run_basis import as_a_clone_has_it, run_basis, unreviewed_in
from stepwatch.store.git import ask_project
from stepwatch.store.snapshot import Snapshot
from stepwatch.store.transfer import with_entries
from stepwatch.store.trees import EMPTY, differences, find
from stepwatch.verify import choices
from stepwatch.verify.baseline.basis import Basis
from stepwatch.verify.baseline.unreviewed import Unreviewed
from stepwatch.verify.contract_file import parse
from stepwatch.verify.job import Job
from stepwatch.verify.needs import Needs
from stepwatch.verify.orders import Detect, Subject

_CODE = (b".py", b".js", b".mjs", b".ts", b".tsx", b".go", b".rs", b".md")


def of_run(run: Run, checkpoint: Checkpoint, label: str) -> Subject:
    """Under the run's own contract, and its baseline as it stood at that tree."""
    return Subject(checkpoint, label, run.ledger.contract, run_basis(run, checkpoint))


def _is_runs_own(run: Run, checkpoint: Checkpoint) -> bool:
    if run.info.mode == Mode.MANUAL or run.start is None:
        return False
    trees = (run.left, *(row.after for row in run.rows if not run.ended or row.at <= run.ended.at))
    return not run.ended or any(tree and tree.tree == checkpoint.tree for tree in trees)


async def frame(open_run: OpenRun, request: Frame) -> Subject:
    """If it is about `now`, the caller has just saved the tree."""
    point = await open_run.resolve_saved(request.where)
    if not (isinstance(request.where, str) and request.where.startswith("git:")):
        return await _frame_at(open_run, request, point)
    point = replace(point, checkpoint=await as_a_clone_has_it(open_run, point.checkpoint))
    subject = await _frame_at(open_run, request, point)
    return replace(subject, basis=subject.basis and replace(subject.basis, judges_commit=True))


async def _frame_at(open_run: OpenRun, request: Frame, point: Point) -> Subject:
    run, checkpoint = open_run.run, point.checkpoint
    wishes, kept = request.wishes, run.ledger.contract
    if request.all_stages and not run.has_agent:
        kept = kept.at_stage(len(kept.stages))
    if request.against is not None:
        basis = await _fixed_basis(open_run, request.against, checkpoint)
        source = basis.start
        on_trail = run.info.mode != Mode.MANUAL and run.trail.to(source) and not basis.from_git
        same_file = Snapshot(open_run.objects, source).blob(FILE.encode()) == kept.file
        contract = await _contract(
            open_run, source, wishes, kept if on_trail and same_file else None
        )
        return Subject(checkpoint, point.label, contract, basis, aside=True)
    if request.in_run or _is_runs_own(run, checkpoint):
        contract = await _contract(open_run, run.start, wishes, kept)
        if request.all_stages and not (request.in_run or run.has_agent):
            contract = await _with_newer_hidden(open_run, contract)
        return replace(of_run(run, checkpoint, point.label), contract=contract)
    default = await _default_basis(open_run, checkpoint)
    file, blob = choices.file_on_disk(open_run.project)
    parse(file or b"", open_run.project.root)  # A slip in it is the user's to hear of, now.
    moves = default.moves if default else ()
    held = next(
        (m.after for m in reversed(moves) if m.accepted), default.start if default else None
    )
    trusted = choices.is_users_file(open_run.project, blob)
    contract = await _contract(open_run, None if trusted else held, wishes, None)
    if blob and not contract.file:
        contract = await _beside(open_run, contract, wishes)
    label = "the files" if request.where == "now" else point.label
    if default and not default.run and checkpoint == run.checkpoint:
        carried = await asyncio.to_thread(unreviewed_in, run, open_run)
        default = replace(default, carried=carried, carried_at=time.time())
    return Subject(checkpoint, label, contract, default)


async def _with_newer_hidden(open_run: OpenRun, contract: Contract) -> Contract:
    """The folder may have been changed by the user or by the agent: it adds, and drops nothing."""
    sealed, today = {check.hidden for check in contract.hidden}, Contract()
    if sealed and open_run.run.start:
        with suppress(StepwatchError):  # The folder has gone.
            today = await contract_at(open_run, open_run.run.start, contract.wishes)
    newer = (c for c in today.hidden if c.hidden not in (*sealed, EMPTY))
    named = (replace(check, name=f"{check.name} today") for check in newer)
    return replace(contract, checks=contract.wishes.applied((*contract.checks, *named)))


async def _beside(open_run: OpenRun, contract: Contract, wishes: Wishes) -> Contract:
    """A file that is not committed may be the user's or an agent's: it adds, and drops nothing."""
    written = await asyncio.to_thread(choices.starting_contract, open_run.project, wishes)
    own = {(check.run, check.wrap) for check in written.checks if not (check.hidden or check.setup)}
    rest = tuple(check for check in contract.checks if (check.run, check.wrap) not in own)
    return replace(contract, checks=wishes.applied((*written.checks, *rest)))


async def _fixed_basis(open_run: OpenRun, against: str, checkpoint: Checkpoint) -> Basis:
    point = await open_run.resolve(against)
    start = point.checkpoint
    if against.startswith("git:"):
        words = "show", "-s", "--format=%ct", "--no-show-signature", str(start.head), "--"
        committed = await asyncio.to_thread(ask_project, open_run.project.root, *words)
        return Basis(point.label, start, float(committed or 0), from_git=True)
    own = run_basis(open_run.run, checkpoint)
    trees = [move.after.tree for move in own.moves] if own else []
    if own is None or start.tree not in trees:
        return Basis(point.label, start, time.time())
    moves = own.moves[trees.index(start.tree) :]
    return replace(
        own, label=point.label, start=start, since=moves[0].at, moves=moves, follows=False
    )


async def _default_basis(open_run: OpenRun, checkpoint: Checkpoint) -> Basis | None:
    """With no run to go by: the last commit, and what the user has accepted since."""
    run, head = open_run.run, open_run.run.checkpoint.head if open_run.run.checkpoint else None
    moves = run.trail.to(run.checkpoint) if run.checkpoint else ()
    accepted = next((move for move in reversed(moves) if move.accepted), None)
    if accepted and accepted.after.head != head:
        accepted = await _accepted_on_todays_commit(open_run, accepted)
    if head:
        basis = await _fixed_basis(open_run, "git:HEAD", checkpoint)
    elif accepted:
        basis = Basis("", accepted.after, accepted.accepted)
    else:
        return run_basis(run, run.left) if run.left and run.info.mode != Mode.MANUAL else None
    if accepted is None:
        return basis
    move = replace(accepted, before=basis.start, author=Author.USER)
    return replace(basis, label="what you accepted", moves=(move,), follows=True)


async def _accepted_on_todays_commit(open_run: OpenRun, accepted: Move) -> Move | None:
    """Gives an earlier acceptance for those of its files that no commit has changed since."""
    try:
        then = (await open_run.resolve(f"git:{accepted.after.head}")).checkpoint
        now = (await open_run.resolve("git:HEAD")).checkpoint
    except StepwatchError:  # One of the two has no commit, or it has gone.
        return None
    entries = {
        path: new
        for path, old, new in differences(open_run.objects, then.tree, accepted.after.tree)
        if not any(each and each.is_folder for each in (old, new))
        if find(open_run.objects, now.tree, path) == old
    }
    if not entries:
        return None
    tree = with_entries(open_run.objects, now.tree, entries)
    return replace(accepted, after=replace(now, tree=tree))


async def _contract(
    open_run: OpenRun, source: Checkpoint | None, wishes: Wishes, kept: Contract | None
) -> Contract:
    """`kept` is the run's, if that holds. Else it is read from `source`, or from today's files."""
    if kept and kept.checks and not wishes.checks:
        return replace(kept, checks=wishes.applied((*kept.checks, *wishes.done)))
    contract = await contract_at(open_run, source, wishes) if source else None
    if contract and contract.checks:
        return contract
    return await asyncio.to_thread(choices.starting_contract, open_run.project, wishes)


async def contract_at(open_run: OpenRun, source: Checkpoint, wishes: Wishes) -> Contract:
    project, files = open_run.project, Snapshot(open_run.objects, source)
    stored = files.file(FILE.encode())
    file = stored.data if stored else None, files.blob(FILE.encode())
    if stored and stat.S_ISLNK(stored.mode):
        file = choices.file_on_disk(project)[0], file[1]
    found = (
        await _detect_at(open_run, source)
        if choices.needs_detection(project, file[0], wishes)
        else ()
    )
    return await asyncio.to_thread(choices.assemble, project, file, wishes, lambda: found)


async def _detect_at(open_run: OpenRun, source: Checkpoint) -> tuple[Check, ...]:
    """In a room, unless today's files are sure to give the same answer."""
    from stepwatch.ecosystems.roles import FileRole, role_by_name

    then, now = (
        Snapshot(open_run.objects, side) for side in (source, open_run.run.checkpoint or source)
    )
    edits = (
        then.blob(path)
        and now.blob(path)
        and path.endswith(_CODE)
        and role_by_name(os.fsdecode(path)) == FileRole.SOURCE
        for path in then.differing(now)
    )
    if all(edits):
        return await asyncio.to_thread(detect_checks, open_run.project.root)
    found: list[Check] = []

    def hear(event: ev.Event) -> None:
        found.extend(event.contract.checks if isinstance(event, ev.ContractSet) else ())

    await Job(open_run.project, Subject(source, "", Contract(), None), Detect()).run(hear)
    return tuple(found)


async def accept(open_run: OpenRun, checkpoint: Checkpoint) -> None:
    """Takes a tree's tests and set-up into the baseline, and its `stepwatch.toml` with them."""
    kept = open_run.run.ledger.contract
    if not open_run.run.trail.to(checkpoint):
        raise StepwatchError("those files are not part of this run", "look at them again")
    contract = kept
    if Snapshot(open_run.objects, checkpoint).blob(FILE.encode()) != kept.file:
        contract = replace(await contract_at(open_run, checkpoint, kept.wishes), when=kept.when)
        contract = contract.at_stage(kept.stage if open_run.run.has_agent else contract.stage)
        choices.note_shown(open_run.project, contract)
    open_run.record(ev.Accepted(time.time(), checkpoint))
    Needs(open_run.project.state).note_accepted(time.time())
    Unreviewed(open_run.project.root).note_accepted(Snapshot(open_run.objects, checkpoint))
    if contract != kept:
        open_run.record(ev.ContractSet(time.time(), contract))
