"""Works out a baseline: the start, and all that has come since from others than the agent."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from stepwatch.cleanroom.ignored_source import changed_ignored_files, is_written_by_hand
from stepwatch.ecosystems.roles import FileRole, role_by_name
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.tree_history import Move
from stepwatch.store.objects import Objects
from stepwatch.store.snapshot import Edits, File, Snapshot
from stepwatch.store.trees import EMPTY, find
from stepwatch.verify.baseline.git_history import GitHistory
from stepwatch.verify.baseline.peoples_commits import PeoplesCommits
from stepwatch.verify.baseline.spec import BaselineSpec
from stepwatch.verify.baseline.unreviewed import Unreviewed
from stepwatch.verify.baseline.user_edits import has_the_edit, merge_edit, renames


@dataclass(frozen=True)
class Baseline:
    """The files that tests and failures are compared with."""

    files: Snapshot
    origin: Snapshot
    """Without what the user edited or accepted. What passed here must still pass: a user's edit
    may lean on the agent's work, and fail without it."""
    ignored_source: Edits = field(default_factory=dict)
    """The ignored files that the agent wrote by hand, each as it was before."""
    step_commits: tuple[str, ...] = ()


def build_baseline(spec: BaselineSpec, objects: Objects, root: Path) -> Baseline:
    """Follows a spec's moves from its start, and takes in all that was not the agent's."""
    builder = _Builder(spec, objects, root)
    if spec.follows:
        for move in spec.moves:
            builder.follow(move)
    return builder.finish()


class _Builder:
    """A baseline as it stands after some of the moves."""

    def __init__(self, spec: BaselineSpec, objects: Objects, root: Path) -> None:
        self._spec, self._objects = spec, objects
        self._history, self._unreviewed = GitHistory(root, spec.refs), Unreviewed(root)
        self._calls = dict(spec.calls)
        self._files = self._origin = _start_of(spec, objects)
        self._ignored_source = _carried_ignored_source(spec, objects)
        self._step_commits = list(spec.carried.commits) if spec.carried else []

    def follow(self, move: Move) -> None:
        """Takes in what one move brought from the user or from others' commits."""
        before, after = Snapshot(self._objects, move.before), Snapshot(self._objects, move.after)
        if self._spec.takes_commits and move.author in (Author.STEP, Author.OUTSIDE):
            self._step_commits += self._history.marks(self._history.made_in(move))
        commits = None
        if move.before.head != move.after.head and move.author != Author.ROLLBACK:
            self._take_others_work(move, after)
            commits = self._peoples_commits()
        settled: Edits = {}
        if move.accepted:
            self._files, self._ignored_source = after, {}
        elif move.author == Author.USER:
            if commits:
                settled = _wholly_committed(self._files, move, before, commits)
            strictly = self._spec.takes_commits
            files = self._files.edited(settled)
            self._files = _with_users_edits(files, before, after, self._unreviewed, strictly)
        elif move.author != Author.ROLLBACK:
            self._sort_ignored_files(move, before, after)
        if commits:
            lacking = [path for path in self._files.differing(after) if path not in settled]
            edits = _with_peoples_commits(self._files, lacking, move, commits)
            self._files = self._files.edited(edits)
        for path in map(os.fsencode, move.accepted_paths):
            self._files = self._files.edited({path: after.file(path)})
            self._ignored_source.pop(path, None)

    def finish(self) -> Baseline:
        ignored_source = self._ignored_source
        if self._spec.moves:  # Those that have been removed, or are ignored no more, do not count.
            ignored = self._spec.moves[-1].after.ignored
            ignored_source = {
                path: was
                for path, was in ignored_source.items()
                if find(self._objects, ignored, path)
            }
        return Baseline(self._files, self._origin, ignored_source, tuple(self._step_commits))

    def _take_others_work(self, move: Move, after: Snapshot) -> None:
        """Takes in what a pull, a merge or a checkout brought."""
        for path, old, new in self._unreviewed.brought(move, after, self._history):
            self._files = self._files.edited({path: merge_edit(self._files.file(path), old, new)})
            self._origin = self._origin.edited(
                {path: merge_edit(self._origin.file(path), old, new)}
            )

    def _peoples_commits(self) -> PeoplesCommits | None:
        """Gives what tells people's commits from steps', if the baseline takes commits in."""
        if not self._spec.takes_commits:
            return None
        by_steps = self._unreviewed.step_commits().union(self._step_commits)
        return PeoplesCommits(self._history, by_steps)

    def _sort_ignored_files(self, move: Move, before: Snapshot, after: Snapshot) -> None:
        """Notes the ignored files that the agent wrote by hand, and takes in new generated ones."""
        call = self._calls.get(move.step) if move.author == Author.STEP else None
        for path, file in changed_ignored_files(before, after):
            if is_written_by_hand(path, file, call, before):
                was_ignored = find(self._objects, move.before.ignored, path) is not None
                self._ignored_source.setdefault(path, before.file(path) if was_ignored else None)
            elif path not in self._ignored_source and self._files.file(path) is None:
                self._files = self._files.edited({path: file})  # Its tests may need it too.


def _start_of(spec: BaselineSpec, objects: Objects) -> Snapshot:
    """Gives the files at the start. Set-up that is kept out of git was never part of a commit."""
    files = Snapshot(objects, spec.start)
    if not spec.from_git:
        return files
    ignored = Snapshot(objects, Checkpoint(spec.start.ignored, EMPTY)).paths()
    set_up = [path for path in ignored if role_by_name(os.fsdecode(path)) == FileRole.SETUP]
    return files.edited(dict.fromkeys(set_up))


def _with_peoples_commits(
    files: Snapshot, paths: list[bytes], move: Move, committed: PeoplesCommits
) -> Edits:
    """Gives these files of the baseline with the changes that people committed in a move."""
    old, new = move.before.head, move.after.head
    if new is None:
        return {}
    limits = [f"^{old}"] if old else []
    commits = committed.main_line(new, paths, *limits)
    return committed.taken_into({path: files.file(path) for path in paths}, commits)


def _wholly_committed(
    files: Snapshot, move: Move, before: Snapshot, committed: PeoplesCommits
) -> dict[bytes, File | None]:
    """Gives the agent's files of which a move's commits cover every change.

    What else has become of them in that move is the user's own work.
    """
    found = {}
    with_commits = _with_peoples_commits(files, files.differing(before), move, committed)
    for path, taken in with_commits.items():
        agents = before.file(path)
        if _has_the_change(taken, files.file(path), agents):
            found[path] = agents
    return found


def _has_the_change(file: File | None, old: File | None, new: File | None) -> bool:
    if file == new:
        return True
    if file is None or old is None or new is None:
        return False
    return has_the_edit(file.data, old.data, new.data)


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
        old_name = renamed_by_agent.get(path)
        if old_name and after.blob(path):
            edit = files.file(old_name), before.file(path), after.file(path)
            edits[old_name] = merge_edit(*edit, strictly=strictly)
            continue
        was = renamed.get(path, path)
        is_strict = strictly and role_by_name(os.fsdecode(path)) != FileRole.SOURCE
        edits[path] = merge_edit(
            files.file(was), before.file(was), after.file(path), strictly=is_strict
        )
    arrivals = {*changed} - by_agent - renamed.keys()  # As from `git stash pop`, or a merge.
    if arrivals:
        edits |= _without_agents_versions(arrivals, before, after, unreviewed)
    return files.edited(edits)


def _without_agents_versions(
    paths: set[bytes], before: Snapshot, after: Snapshot, unreviewed: Unreviewed
) -> Edits:
    """Gives the edits that take earlier agents' work out of these files, renamed ones too."""
    edits = dict(unreviewed.put_back(after, paths.__contains__))
    removed = [path for path in sorted(paths) if not after.blob(path)]
    for new_name, old_name in renames(before, after, sorted(paths), removed).items():
        under_old_name = after.edited({old_name: after.file(new_name)})
        for file in unreviewed.put_back(under_old_name, old_name.__eq__).values():
            edits[new_name] = file
    return edits


def _carried_ignored_source(spec: BaselineSpec, objects: Objects) -> dict[bytes, File | None]:
    """Gives the ignored files that earlier runs' agents wrote by hand, each as it was before."""
    if spec.carried is None or spec.start != spec.carried.without:
        return {}
    without, files = Snapshot(objects, spec.start), Snapshot(objects, spec.carried.files)
    return {path: without.file(path) for path, _ in changed_ignored_files(without, files)}
