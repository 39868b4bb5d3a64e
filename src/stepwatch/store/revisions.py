"""A commit of the user's repo, copied into the store so that it can serve as a point."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.repo.checkout import SUBMODULE, Checkout, CommittedFile, checkout, untouched_files
from stepwatch.repo.git import ask_git
from stepwatch.repo.repository import Repo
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
    name = f"{revision}^{{commit}}"
    commit = ask_git(root, "rev-parse", "-q", "--verify", "--end-of-options", name)
    if not commit:
        raise StepwatchError(
            f'git knows no commit "{revision}" here', "`git log --oneline` lists the commits"
        )
    head = commit.decode().strip()
    folders: dict[bytes, dict[bytes, TreeEntry]] = {b"": {}}
    with checkout(root, head) as files:
        untouched = untouched_files(root, with_skipped=for_rollback)
        listing = files.listing()
        with objects.batch():
            entries = dict(_entries(objects, files, listing, now, untouched))
    submodules = [each for each in listing if each.mode == SUBMODULE and each.path in entries]
    if submodules and (not for_rollback or _checkout_recurses(root)):
        for each in submodules:
            entries[each.path] = _as_recorded(root, objects, each, now, entries[each.path])
    with objects.batch():
        for path, entry in (entries | dict(_nested_repos(objects, now, entries))).items():
            for parent in parents(path):
                folders.setdefault(parent, {})
            above, _, leaf = path.rpartition(b"/")
            folders[above][leaf] = entry
        for path in sorted(folders, key=len, reverse=True)[:-1]:
            there = find(objects, now.tree, path)
            bits = there.mode if there and there.is_folder else stat.S_IFDIR | 0o755
            above, _, leaf = path.rpartition(b"/")
            folders[above][leaf] = TreeEntry(bits, write_tree(objects, folders[path]))
        tree = write_tree(objects, folders[b""])
    return Checkpoint(tree, now.ignored, head, now.branch, now.inputs)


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
        is_untouched = untouched.get(recorded.path) == recorded.id
        if recorded.mode == SUBMODULE:
            if there and not is_ignored:
                yield recorded.path, there
        elif is_untouched and there and there.gap == Gap.TOO_LARGE:
            continue  # The marker in `now` stands for it.
        elif is_untouched and there and stat.S_IFMT(there.mode) == stat.S_IFMT(recorded.mode):
            yield recorded.path, TreeEntry(_mode(recorded, there), there.id)
        elif there or not recorded.is_outside_cone:
            to_write.append(recorded)
    for recorded, data in files.contents(to_write):
        mode = _mode(recorded, find(objects, now.tree, recorded.path))
        yield recorded.path, TreeEntry(mode, objects.write(b"blob", data))


def _checkout_recurses(root: Path) -> bool:
    return (ask_git(root, "config", "--bool", "submodule.recurse") or b"").strip() == b"true"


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
    taken = {parent for path in entries for parent in parents(path)} if repos else set()
    for repo in repos - taken:
        is_covered = any(path in entries or path in repos - taken for path in parents(repo))
        if not is_covered and repo not in entries and (entry := find(objects, now.tree, repo)):
            yield repo, entry


def _mode(recorded: CommittedFile, there: TreeEntry | None) -> int:
    """Gives today's permission bits, unless git's differ in what git records."""
    if there is None or stat.S_IFMT(there.mode) != stat.S_IFMT(recorded.mode):
        return recorded.mode
    return recorded.mode if (there.mode ^ recorded.mode) & stat.S_IXUSR else there.mode
