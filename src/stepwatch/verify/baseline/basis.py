"""Works out a baseline: the start, and all that has come since from others than the agent."""

import os
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from msgspec import Struct

from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.trail import Move
from stepwatch.store.objects import Objects
from stepwatch.store.trees import EMPTY
from stepwatch.verify.baseline.foreign import History
from stepwatch.verify.baseline.submodules import as_recorded
from stepwatch.verify.layout import File
from stepwatch.verify.runners.runner import Role
from stepwatch.verify.snapshot import Snapshot
from stepwatch.verify.tampering.roles import role_by_name

_MERGED_MOST = 300_000


class Basis(Struct, frozen=True):
    """All that a baseline is worked out from."""

    label: str
    start: Checkpoint
    since: float
    """When the start was taken, or committed."""
    moves: tuple[Move, ...] = ()
    """From the start to the tree that is judged, where a run saw them."""
    follows: bool = False
    """It takes in what those moves brought from others. If not, they only serve to name steps."""
    refs: tuple[str, ...] = ()
    from_git: bool = False
    """Its ignored files are today's, since git has none."""
    run: str = ""
    writers: tuple[tuple[float, int], ...] = ()
    """When each step that may write began, and with a 0, when the user got the turn."""
    until: float = 0.0
    """When the run ended, if it has."""


@dataclass(frozen=True)
class Baseline:
    files: Snapshot
    origin: Snapshot
    """Without what the user edited or accepted. What passed here must still pass: a user's edit
    may lean on the agent's work, and fail without it."""


def work_out(basis: Basis, objects: Objects, root: Path) -> Baseline:
    files = origin = Snapshot(objects, basis.start)
    if basis.from_git:  # Set-up that is kept out of git was never part of that commit.
        ignored = Snapshot(objects, Checkpoint(basis.start.ignored, EMPTY)).paths()
        set_up = [path for path in ignored if role_by_name(os.fsdecode(path)) == Role.SETUP]
        recorded = dict(as_recorded(root, basis.start.head or "HEAD", files))
        files = origin = files.edited({**dict.fromkeys(set_up), **recorded})
    history = History(root, basis.refs)
    for move in basis.moves if basis.follows else ():
        before, after = Snapshot(objects, move.before), Snapshot(objects, move.after)
        if move.before.head != move.after.head and move.author != Author.ROLLBACK:
            for path, old, new in history.brought(move.before, move.after):
                files, origin = (_take(side, path, old, new) for side in (files, origin))
        if move.accepted:
            files = after
        elif move.author == Author.USER:
            for path in before.differing(after):
                files = _take(files, path, before.file(path), after.file(path))
    return Baseline(files, origin)


def _take(files: Snapshot, path: bytes, old: File | None, new: File | None) -> Snapshot:
    """Takes in one change to a file, and none of the agent's that the file held besides."""
    ours = files.file(path)
    if ours and old and new and ours.data not in (old.data, new.data):
        new = File(new.mode, _merge(ours.data, old.data, new.data))
    return files.edited({path: new})


def _merge(ours: bytes, old: bytes, new: bytes) -> bytes:
    """`new`, with each of the agent's changes that it left untouched taken out again.

    git's own merge takes changes in neighbouring lines for a conflict.
    """
    if b"\0" in new or len(new) > _MERGED_MOST:
        return new
    mine, base, theirs = (data.splitlines(keepends=True) for data in (ours, old, new))
    kept = SequenceMatcher(None, base, theirs).get_matching_blocks()
    for kind, start, end, first, last in reversed(SequenceMatcher(None, base, mine).get_opcodes()):
        block = next((b for b in kept if b.size and b.a <= start and end <= b.a + b.size), None)
        if kind != "equal" and block:
            theirs[start - block.a + block.b : end - block.a + block.b] = mine[first:last]
    return b"".join(theirs)
