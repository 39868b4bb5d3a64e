"""A commit of the user's repo, copied into the store so that it can serve as a point."""

import stat
from collections.abc import Iterator
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.checkout import SUBMODULE, Checkout, Recorded, checkout, untouched_files
from stepwatch.store.git import ask_project
from stepwatch.store.objects import Objects
from stepwatch.store.plan import look_up
from stepwatch.store.trees import Entry, Gap, find, parents, write_tree


def import_revision(root: Path, objects: Objects, revision: str, now: Checkpoint) -> Checkpoint:
    """Stores what a checkout of a revision would give.

    What git does not record (permission bits, submodules, ignored files) is taken from `now`.
    """
    name = f"{revision}^{{commit}}"
    commit = ask_project(root, "rev-parse", "-q", "--verify", "--end-of-options", name)
    if not commit:
        raise StepwatchError(
            f'git knows no commit "{revision}" here', "`git log --oneline` lists the commits"
        )
    head = commit.decode().strip()
    folders: dict[bytes, dict[bytes, Entry]] = {b"": {}}
    with checkout(root, head) as files, objects.batch():
        for path, entry in _entries(root, objects, files, now):
            for parent in parents(path):
                folders.setdefault(parent, {})
            above, _, leaf = path.rpartition(b"/")
            folders[above][leaf] = entry
        for path in sorted(folders, key=len, reverse=True)[:-1]:
            there = find(objects, now.tree, path)
            bits = there.mode if there and there.is_folder else stat.S_IFDIR | 0o755
            above, _, leaf = path.rpartition(b"/")
            folders[above][leaf] = Entry(bits, write_tree(objects, folders[path]))
        tree = write_tree(objects, folders[b""])
    return Checkpoint(tree, now.ignored, head, now.branch, now.inputs)


def _entries(
    root: Path, objects: Objects, files: Checkout, now: Checkpoint
) -> Iterator[tuple[bytes, Entry]]:
    """Yields the commit's files. As in a checkout, one that is untouched stays as it is."""
    untouched, to_write = untouched_files(root), []
    for recorded in files.listing():
        there, is_ignored = look_up(objects, now, recorded.path)
        is_untouched = untouched.get(recorded.path) == recorded.id
        if recorded.mode == SUBMODULE:
            if there and not is_ignored:
                yield recorded.path, there
        elif is_untouched and there and there.gap == Gap.TOO_LARGE:
            continue  # The marker in `now` stands for it.
        elif is_untouched and there and stat.S_IFMT(there.mode) == stat.S_IFMT(recorded.mode):
            yield recorded.path, Entry(_mode(recorded, there), there.id)
        elif there or not recorded.is_outside_cone:
            to_write.append(recorded)
    for recorded, data in files.contents(to_write):
        mode = _mode(recorded, find(objects, now.tree, recorded.path))
        yield recorded.path, Entry(mode, objects.write(b"blob", data))


def _mode(recorded: Recorded, there: Entry | None) -> int:
    """Gives today's permission bits, unless git's differ in what git records."""
    if there is None or stat.S_IFMT(there.mode) != stat.S_IFMT(recorded.mode):
        return recorded.mode
    return recorded.mode if (there.mode ^ recorded.mode) & stat.S_IXUSR else there.mode
