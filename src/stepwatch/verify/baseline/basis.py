"""Works out a baseline: the start, and all that has come since from others than the agent."""

import os
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.model.calls import Call
from stepwatch.model.checkpoints import Author, Carried, Checkpoint
from stepwatch.model.trail import Move
from stepwatch.store.objects import Objects
from stepwatch.store.trees import EMPTY, find
from stepwatch.verify.baseline.foreign import History
from stepwatch.verify.baseline.ignored_source import changed_ignored_files, is_written_by_hand
from stepwatch.verify.layout import Edits, File
from stepwatch.verify.runners.runner import Role
from stepwatch.verify.snapshot import Snapshot
from stepwatch.verify.tampering.roles import role_by_name

_MERGED_MOST = 300_000
_CLOCK_LAG = 0.02
"""Files are dated by a coarser clock than steps are."""


SetAside = dict[bytes, tuple[File | None, File | None]]
"""By path: a file without an agent's unreviewed change, and with it. The change may come back."""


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
    calls: tuple[tuple[int, Call], ...] = ()
    """By step, the calls that may have written an ignored file."""
    carried: Carried | None = None
    carried_at: float = 0.0
    takes_commits: bool = False
    """What the user commits is taken in too."""
    judges_commit: bool = False
    """The tree that is judged is a `git:REV` point, which has no source that is ignored."""

    def step_at(self, written: float) -> int | None:
        """Gives the step that was at work at a file's date, or 0 if the user had the turn."""
        started = [(at, n) for at, n in self.writers if at <= written + _CLOCK_LAG]
        return max(started)[1] if started else None

    def earlier(self) -> "Basis | None":
        """Gives the basis that reaches back past the unreviewed changes of earlier runs."""
        if self.carried is None:
            return None
        moves = tuple(move for move in self.moves if max(move.at, move.accepted) > self.carried_at)
        start = self.carried.without
        return replace(
            self, start=start, moves=moves, follows=True, from_git=False, takes_commits=True
        )


@dataclass(frozen=True)
class Baseline:
    files: Snapshot
    origin: Snapshot
    """Without what the user edited or accepted. What passed here must still pass: a user's edit
    may lean on the agent's work, and fail without it."""
    ignored_source: Edits = field(default_factory=dict)
    """The ignored files that the agent wrote by hand, each as it was before."""
    set_aside: SetAside = field(default_factory=dict)
    step_commits: tuple[str, ...] = ()


def work_out(basis: Basis, objects: Objects, root: Path) -> Baseline:
    files = origin = Snapshot(objects, basis.start)
    if basis.from_git:  # Set-up that is kept out of git was never part of that commit.
        ignored = Snapshot(objects, Checkpoint(basis.start.ignored, EMPTY)).paths()
        set_up = [path for path in ignored if role_by_name(os.fsdecode(path)) == Role.SETUP]
        files = origin = files.edited(dict.fromkeys(set_up))
    history, calls = History(root, basis.refs), dict(basis.calls)
    by_hand = _carried_ignored_source(basis, objects)
    set_aside = _carried_aside(basis, objects)
    step_commits = list(basis.carried.commits) if basis.carried else []
    for move in basis.moves if basis.follows else ():
        before, after = Snapshot(objects, move.before), Snapshot(objects, move.after)
        users_changes = before.differing(after) if move.author == Author.USER else []
        if basis.takes_commits:
            unreviewed = (path for path in users_changes if files.blob(path) != before.blob(path))
            set_aside |= {path: (files.file(path), before.file(path)) for path in unreviewed}
            if move.author in (Author.STEP, Author.OUTSIDE):
                step_commits += history.authorships(move)
        if move.before.head != move.after.head and move.author != Author.ROLLBACK:
            for path, old, new in history.brought(move.before, move.after):
                files, origin = (_take(side, path, old, new) for side in (files, origin))
        if move.accepted:
            files, by_hand, set_aside = after, {}, {}
        elif move.author == Author.USER:
            for path in users_changes:
                files = _take(files, path, before.file(path), after.file(path))
                if path in set_aside and _data(set_aside[path][1]) == _data(after.file(path)):
                    files = files.edited({path: set_aside[path][0]})  # As after `git stash pop`.
            committed = history.committed_by_user(move, step_commits) if basis.takes_commits else {}
            files = files.edited(committed)
            set_aside = {path: pair for path, pair in set_aside.items() if path not in committed}
        elif move.author != Author.ROLLBACK:
            call = calls.get(move.step) if move.author == Author.STEP else None
            for path, file in changed_ignored_files(before, after):
                if is_written_by_hand(path, file, call, before):
                    was_ignored = find(objects, move.before.ignored, path) is not None
                    by_hand.setdefault(path, before.file(path) if was_ignored else None)
                elif path not in by_hand and files.file(path) is None:
                    files = files.edited({path: file})  # The baseline's tests may need it too.
    last = basis.moves[-1].after if by_hand and basis.moves else None
    if last:  # Those that have since been removed, or are ignored no more, do not count.
        by_hand = {path: was for path, was in by_hand.items() if find(objects, last.ignored, path)}
    return Baseline(files, origin, by_hand, set_aside, tuple(step_commits))


def _data(file: File | None) -> bytes | None:
    return file.data if file else None


def _carried_aside(basis: Basis, objects: Objects) -> SetAside:
    if not (basis.takes_commits and basis.carried and basis.carried.set_aside):
        return {}
    without, changed = (Snapshot(objects, side) for side in basis.carried.set_aside)
    return {path: (without.file(path), changed.file(path)) for path in without.differing(changed)}


def _carried_ignored_source(basis: Basis, objects: Objects) -> dict[bytes, File | None]:
    if not (basis.carried and basis.start == basis.carried.without):
        return {}
    without, files = Snapshot(objects, basis.start), Snapshot(objects, basis.carried.files)
    return {path: without.file(path) for path, _ in changed_ignored_files(without, files)}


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
