"""Finds the versions of tests and set-up that one run's agent wrote, and its commits."""

import os
import time
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from stepwatch.ecosystems.roles import FileRole, role_by_name
from stepwatch.model.checkpoints import Author
from stepwatch.model.contract import CONTRACT_FILE
from stepwatch.model.tree_history import Move
from stepwatch.store.objects import Objects
from stepwatch.store.snapshot import File, Snapshot
from stepwatch.store.trees import differences
from stepwatch.verify.baseline.git_history import GitHistory
from stepwatch.verify.baseline.spec import BaselineSpec
from stepwatch.verify.baseline.unreviewed import Unreviewed, blob_of
from stepwatch.verify.baseline.user_edits import merge_edit

_MAX_FILE_BYTES, _MAX_COMMITS = 1_000_000, 50


def bears_on_checks(path: bytes, old: File | None, new: File | None) -> bool:
    """Whether a change is to a test, to set-up, or to such a part of another file."""
    if any(file and len(file.data) > _MAX_FILE_BYTES for file in (old, new)):
        return False
    name = os.fsdecode(path)
    if os.path.basename(name) == CONTRACT_FILE or role_by_name(name) != FileRole.SOURCE:
        return True
    from stepwatch.ecosystems.registry import restore_tests  # It loads every language.

    was, now = (file.data.decode(errors="replace") if file else "" for file in (old, new))
    return restore_tests(name, was, now) not in (None, now)


class _Versions:
    """Follows each file from version to version, back to the last one that was not an agent's."""

    def __init__(self, carried: Iterable[tuple[bytes, File | None, File | None]]) -> None:
        self.found = {(path, new): old for path, old, new in carried}

    def add_agents(self, path: bytes, old: File | None, new: File | None) -> None:
        self._set(path, self.found.get((path, old), old), new)

    def add_users(self, path: bytes, old: File | None, new: File | None) -> None:
        if old and new and (path, old) in self.found:
            self._set(path, merge_edit(self.found[path, old], old, new, strictly=True), new)

    def _set(self, path: bytes, original: File | None, version: File | None) -> None:
        if blob_of(original) != blob_of(version) and bears_on_checks(path, original, version):
            self.found.setdefault((path, version), original)


def note_agent_versions(
    spec: BaselineSpec, moves: Sequence[Move], objects: Objects, root: Path
) -> None:
    """Notes what a run's agent has written.

    `moves`: the one that led to the start or to what the user last accepted, and all later ones.
    """
    carried = []
    if spec.carried and not any(move.accepted for move in spec.moves):
        without = Snapshot(objects, spec.carried.without)
        changed = changed_files(without, Snapshot(objects, spec.carried.files))
        carried = [each for each in changed if bears_on_checks(*each)]
    versions, history = _Versions(carried), GitHistory(root, spec.refs)
    for move in moves[1:]:
        if move.author == Author.ROLLBACK:
            continue
        before, after = Snapshot(objects, move.before), Snapshot(objects, move.after)
        changes = changed_files(before, after)
        if move.author == Author.USER:
            for change in changes:
                versions.add_users(*change)
            continue
        with_others_work = _with_what_was_brought(before, move, history)
        for path, old, new in changes:
            versions.add_users(path, old, with_others_work.file(path))
            versions.add_agents(path, with_others_work.file(path), new)
    for move in moves:
        for path in map(os.fsencode, move.accepted_paths):
            versions.found.pop((path, Snapshot(objects, move.after).file(path)), None)
    commits = _step_commits(spec, moves, history)
    seen = {move.after.head for move in moves}
    for commit in [each for each in commits if each not in seen][-_MAX_COMMITS:]:
        for change in history.changed_by(commit):
            versions.add_agents(*change)
    base = spec.start.head or ""
    Unreviewed(root).note(versions.found, history.marks(commits), moves[-1].at, base)


def _with_what_was_brought(files: Snapshot, move: Move, history: GitHistory) -> Snapshot:
    """Gives the files with what a move took from others' commits, which is not this agent's."""
    for path, old, new in history.brought(move.before, move.after):
        files = files.edited({path: merge_edit(files.file(path), old, new)})
    return files


def note_adopted_versions(before: Snapshot, after: Snapshot, root: Path) -> None:
    """Notes what a trial's agent has written, as it stands once merged into the user's files."""
    versions = _Versions(())
    for change in changed_files(before, after):
        versions.add_agents(*change)
    Unreviewed(root).note(versions.found, (), time.time(), before.checkpoint.head or "")


def changed_files(
    before: Snapshot, after: Snapshot
) -> list[tuple[bytes, File | None, File | None]]:
    """Gives each file that differs and is not ignored, as it was and as it is."""
    found = differences(after.objects, before.checkpoint.tree, after.checkpoint.tree)
    paths = (path for path, *sides in found if any(each and not each.is_folder for each in sides))
    return [(path, before.file(path), after.file(path)) for path in paths]


def _step_commits(spec: BaselineSpec, moves: Sequence[Move], history: GitHistory) -> list[str]:
    """Gives the run's commits that the user did not make, on any branch and in any new worktree."""
    made = history.made_since(
        max(spec.since, moves[0].accepted), lambda at: spec.step_at(at + 1) != 0
    )
    for earlier, move in pairwise(moves):
        if move.author == Author.USER and move.before.head != move.after.head:
            for commit in history.between(move.before.head, move.after.head):
                if made.get(commit, 0) >= int(earlier.at):
                    del made[commit]
    return [commit for commit, at in made.items() if not spec.until or at <= spec.until]
