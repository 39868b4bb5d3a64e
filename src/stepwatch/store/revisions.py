"""A commit of the user's repo, copied into the store so that it can serve as a point."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.repo.checkout import SUBMODULE, Checkout, CommittedFile, checkout, untouched_files
from stepwatch.repo.repository import Repo, commit_named, is_set
from stepwatch.store.objects import Objects
from stepwatch.store.plan import look_up
from stepwatch.store.trees import Gap, TreeEntry, content, find, parents, walk, write_tree


def import_revision(
    root: Path, objects: Objects, revision: str, now: Checkpoint, *, for_rollback: bool
) -> Checkpoint:
    """Stores what a checkout of a revision would give.

    What git does not record (permission bits, nested repos, ignored files) is taken from `now`.
    `for_rollback` takes from there too what a checkout in this work tree would leave: a file that
    is marked `--skip-worktree`, and submodules unless `submodule.recurse` is set.
    """
    head = commit_named(root, revision)
    if head is None:
        raise StepwatchError(
            f'git knows no commit "{revision}" here', "`git log --oneline` lists the commits"
        )
    with checkout(root, head) as files:
        untouched = untouched_files(root, with_skipped=for_rollback)
        listing = files.listing()
        with objects.batch():
            entries = dict(_entries(objects, files, listing, now, untouched))
    submodules = [each for each in listing if each.mode == SUBMODULE and each.path in entries]
    if submodules and (not for_rollback or is_set(root, "submodule.recurse")):
        for each in submodules:
            entries[each.path] = _as_recorded(root, objects, each, now, entries[each.path])
    with objects.batch():
        tree = _write_folders(objects, entries | dict(_nested_repos(objects, now, entries)), now)
    return Checkpoint(tree, now.ignored, head, now.branch, now.inputs)


def _write_folders(objects: Objects, entries: dict[bytes, TreeEntry], now: Checkpoint) -> str:
    """Stores the tree that has these paths. A folder that exists now keeps its permission bits."""
    folders: dict[bytes, dict[bytes, TreeEntry]] = {b"": {}}
    for path, entry in entries.items():
        for parent in parents(path):
            folders.setdefault(parent, {})
        above, _, name = path.rpartition(b"/")
        folders[above][name] = entry
    for path in sorted(folders.keys() - {b""}, key=len, reverse=True):
        mode = stat.S_IFDIR | 0o755
        there = find(objects, now.tree, path)
        if there and there.is_folder:
            mode = there.mode
        above, _, name = path.rpartition(b"/")
        folders[above][name] = TreeEntry(mode, write_tree(objects, folders[path]))
    return write_tree(objects, folders[b""])


def _entries(
    objects: Objects,
    files: Checkout,
    listing: list[CommittedFile],
    now: Checkpoint,
    untouched: dict[bytes, str],
) -> Iterator[tuple[bytes, TreeEntry]]:
    """Yields the commit's files. As in a checkout, one that is untouched stays as it is."""
    to_write = []
    for recorded in listing:
        there, is_ignored = look_up(objects, now, recorded.path)
        kept = there if untouched.get(recorded.path) == recorded.id else None
        if recorded.mode == SUBMODULE:
            if there and not is_ignored:
                yield recorded.path, there
        elif kept and kept.gap == Gap.TOO_LARGE:
            continue  # The marker in `now` stands for it.
        elif kept and stat.S_IFMT(kept.mode) == stat.S_IFMT(recorded.mode):
            yield recorded.path, TreeEntry(_mode(recorded, kept), kept.id)
        elif there or not recorded.is_outside_cone:
            to_write.append(recorded)
    for recorded, data in files.contents(to_write):
        mode = _mode(recorded, find(objects, now.tree, recorded.path))
        yield recorded.path, TreeEntry(mode, objects.write(b"blob", data))


def _as_recorded(
    root: Path, objects: Objects, submodule: CommittedFile, now: Checkpoint, there: TreeEntry
) -> TreeEntry:
    """Gives a submodule's folder at the recorded commit. Without that commit, it stays as it is."""
    folder = root / os.fsdecode(submodule.path)
    if there.is_folder and Repo.at(folder):
        inside = Checkpoint(there.id, content(find(objects, now.ignored, submodule.path)))
        with suppress(StepwatchError):
            point = import_revision(folder, objects, submodule.id, inside, for_rollback=False)
            return TreeEntry(there.mode, point.tree)
    return there


def _nested_repos(
    objects: Objects, now: Checkpoint, entries: dict[bytes, TreeEntry]
) -> Iterator[tuple[bytes, TreeEntry]]:
    """Yields the outermost repos in `now` that the commit lacks. A checkout leaves them alone."""
    markers = (path for path, entry in walk(objects, now.ignored) if entry.gap == Gap.GIT)
    repos = {path.rpartition(b"/")[0] for path in markers}
    if repos:
        repos -= {parent for path in entries for parent in parents(path)}
    for repo in repos - entries.keys():
        is_covered = any(path in entries or path in repos for path in parents(repo))
        entry = find(objects, now.tree, repo)
        if entry and not is_covered:
            yield repo, entry


def _mode(recorded: CommittedFile, there: TreeEntry | None) -> int:
    """Gives today's permission bits, unless git's differ in what git records."""
    if there is None or stat.S_IFMT(there.mode) != stat.S_IFMT(recorded.mode):
        return recorded.mode
    return recorded.mode if (there.mode ^ recorded.mode) & stat.S_IXUSR else there.mode
