"""Works out a baseline: the start, and all that has come since from others than the agent."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.cleanroom.ignored_source import changed_ignored_files, is_written_by_hand
from stepwatch.ecosystems.roles import FileRole, role_by_name
from stepwatch.model.calls import Call
from stepwatch.model.checkpoints import Author, Carried, Checkpoint
from stepwatch.model.tree_history import Move
from stepwatch.store.journal import CLOCK_LAG
from stepwatch.store.objects import Objects
from stepwatch.store.snapshot import Edits, File, Snapshot
from stepwatch.store.trees import EMPTY, find
from stepwatch.verify.baseline.committed import PeoplesCommits
from stepwatch.verify.baseline.history import History
from stepwatch.verify.baseline.unreviewed import Unreviewed
from stepwatch.verify.baseline.user_edits import has_the_edit, renames, taken_in


class BaselineSpec(Struct, frozen=True):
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
        started = [(at, n) for at, n in self.writers if at <= written + CLOCK_LAG]
        return max(started)[1] if started else None

    def earlier(self) -> "BaselineSpec | None":
        """Gives the basis that reaches back past the unreviewed changes of earlier runs."""
        if self.carried is None:
            return None
        return self._back_to(self.carried.without)

    def earlier_starts(self) -> "list[BaselineSpec]":
        """Gives a basis for the start of each earlier run whose changes to tests are in doubt."""
        return [self._back_to(start) for start in self.carried.starts] if self.carried else []

    def older(self) -> "list[BaselineSpec]":
        """Gives those of the earlier bases that reach further back than this one."""
        if self.carried is None or self.from_git or not self.follows:
            return []
        starts = [self.carried.without, *self.carried.starts]
        if self.takes_commits:
            starts = starts[: starts.index(self.start)]
        return [self._back_to(start) for start in starts]

    def _back_to(self, start: Checkpoint) -> "BaselineSpec":
        moves = tuple(move for move in self.moves if max(move.at, move.accepted) > self.carried_at)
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
    step_commits: tuple[str, ...] = ()


def build_baseline(basis: BaselineSpec, objects: Objects, root: Path) -> Baseline:
    files = origin = Snapshot(objects, basis.start)
    if basis.from_git:  # Set-up that is kept out of git was never part of that commit.
        ignored = Snapshot(objects, Checkpoint(basis.start.ignored, EMPTY)).paths()
        set_up = [path for path in ignored if role_by_name(os.fsdecode(path)) == FileRole.SETUP]
        files = origin = files.edited(dict.fromkeys(set_up))
    history, calls = History(root, basis.refs), dict(basis.calls)
    by_hand = _carried_ignored_source(basis, objects)
    unreviewed = Unreviewed(root)
    step_commits = list(basis.carried.commits) if basis.carried else []
    for move in basis.moves if basis.follows else ():
        before, after = Snapshot(objects, move.before), Snapshot(objects, move.after)
        if basis.takes_commits and move.author in (Author.STEP, Author.OUTSIDE):
            step_commits += history.marks(history.made_in(move))
        if move.before.head != move.after.head and move.author != Author.ROLLBACK:
            for path, old, new in unreviewed.brought(move, after, history):
                files, origin = (
                    side.edited({path: taken_in(side.file(path), old, new)})
                    for side in (files, origin)
                )
        committed, settled = None, dict[bytes, File | None]()
        has_commits = move.before.head != move.after.head and move.author != Author.ROLLBACK
        if basis.takes_commits and has_commits:
            committed = PeoplesCommits(history, unreviewed.step_commits().union(step_commits))
        if move.accepted:
            files, by_hand = after, {}
        elif move.author == Author.USER:
            if committed:
                settled = _wholly_committed(files, move, before, committed)
                files = files.edited(settled)
            files = _with_users_edits(files, before, after, unreviewed, basis.takes_commits)
        elif move.author != Author.ROLLBACK:
            call = calls.get(move.step) if move.author == Author.STEP else None
            for path, file in changed_ignored_files(before, after):
                if is_written_by_hand(path, file, call, before):
                    was_ignored = find(objects, move.before.ignored, path) is not None
                    by_hand.setdefault(path, before.file(path) if was_ignored else None)
                elif path not in by_hand and files.file(path) is None:
                    files = files.edited({path: file})  # The baseline's tests may need it too.
        if committed:
            lacking = [path for path in files.differing(after) if path not in settled]
            files = files.edited(_with_peoples_commits(files, lacking, move, committed))
    last = basis.moves[-1].after if by_hand and basis.moves else None
    if last:  # Those that have since been removed, or are ignored no more, do not count.
        by_hand = {path: was for path, was in by_hand.items() if find(objects, last.ignored, path)}
    return Baseline(files, origin, by_hand, tuple(step_commits))


def _with_peoples_commits(
    files: Snapshot, paths: list[bytes], move: Move, committed: PeoplesCommits
) -> Edits:
    """Gives these files of the baseline with the changes that people committed in a move."""
    old, new = move.before.head, move.after.head
    if new is None:
        return {}
    commits = committed.main_line(new, paths, *([f"^{old}"] if old else []))
    return committed.taken_into({path: files.file(path) for path in paths}, commits)


def _wholly_committed(
    files: Snapshot, move: Move, before: Snapshot, committed: PeoplesCommits
) -> dict[bytes, File | None]:
    """Gives the agent's files of which a move's commits cover every change.

    What else has become of them in that move is the user's own work.
    """
    found = {}
    for path, taken in _with_peoples_commits(
        files, files.differing(before), move, committed
    ).items():
        old, new = files.file(path), before.file(path)
        if taken == new or (taken and old and new and has_the_edit(taken.data, old.data, new.data)):
            found[path] = new
    return found


def _with_users_edits(
    files: Snapshot, before: Snapshot, after: Snapshot, unreviewed: Unreviewed, strictly: bool
) -> Snapshot:
    """Takes one move of the user's into the baseline, but no agent's work that came with it."""
    changed = before.differing(after)
    by_agent = {path for path in changed if files.blob(path) != before.blob(path)}
    renamed = renames(before, after, changed, [p for p in sorted(by_agent) if not after.blob(p)])
    lacking = [path for path in sorted(by_agent) if before.blob(path) and not files.blob(path)]
    gone = [path for path in files.differing(before) if not before.blob(path)] if lacking else []
    renamed_by_agent = renames(files, before, lacking, gone)
    edits = {}
    for path in changed:
        if (old_name := renamed_by_agent.get(path)) and after.blob(path):
            edit = files.file(old_name), before.file(path), after.file(path)
            edits[old_name] = taken_in(*edit, strictly=strictly)
            continue
        was = renamed.get(path, path)
        is_strict = strictly and role_by_name(os.fsdecode(path)) != FileRole.SOURCE
        edits[path] = taken_in(
            files.file(was), before.file(was), after.file(path), strictly=is_strict
        )
    arrivals = {*changed} - by_agent - renamed.keys()  # As from `git stash pop`, or a merge.
    if arrivals:
        edits |= unreviewed.put_back(after, arrivals.__contains__)
        removed = [path for path in sorted(arrivals) if not after.blob(path)]
        for heir, was in renames(before, after, sorted(arrivals), removed).items():
            under_old_name = after.edited({was: after.file(heir)})
            for file in unreviewed.put_back(under_old_name, was.__eq__).values():
                edits[heir] = file
    return files.edited(edits)


def _carried_ignored_source(basis: BaselineSpec, objects: Objects) -> dict[bytes, File | None]:
    if not (basis.carried and basis.start == basis.carried.without):
        return {}
    without, files = Snapshot(objects, basis.start), Snapshot(objects, basis.carried.files)
    return {path: without.file(path) for path, _ in changed_ignored_files(without, files)}
