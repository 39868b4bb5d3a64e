"""A commit of the user's repo, copied into the store so that it can serve as a point."""

import hashlib
import stat
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.git import BatchReader, ask_project, start_in_project
from stepwatch.store.objects import Objects
from stepwatch.store.repo import committed
from stepwatch.store.trees import Entry, find, parents, write_tree

_LFS = b"version https://git-lfs.github.com/spec/"


def import_revision(root: Path, objects: Objects, revision: str, now: Checkpoint) -> Checkpoint:
    """What git does not record (permission bits, submodules, ignored files) is taken from `now`."""
    name = f"{revision}^{{commit}}"
    commit = ask_project(root, "rev-parse", "-q", "--verify", "--end-of-options", name)
    if not commit:
        raise StepwatchError(
            f'git knows no commit "{revision}" here', "`git log --oneline` lists the commits"
        )
    head = commit.decode().strip()
    folders: dict[bytes, dict[bytes, Entry]] = {b"": {}}
    reader = BatchReader(start_in_project(root, "cat-file", "--batch"))
    try:
        with objects.batch():
            for mode, kind, id, path in committed(root, head):
                entry = find(objects, now.tree, path)
                if kind == "blob":
                    entry = _file(objects, reader, mode, id, entry)
                if entry:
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
    finally:
        reader.close()
    return Checkpoint(tree, now.ignored, head, now.branch, now.inputs)


def _file(objects: Objects, reader: BatchReader, mode: int, id: str, now: Entry | None) -> Entry:
    now = now if now and stat.S_IFMT(now.mode) == stat.S_IFMT(mode) else None
    if now and (now.mode ^ mode) & stat.S_IXUSR == 0:
        mode = now.mode
    if now and now.id == id:
        return Entry(mode, id)
    data = reader.read(id)
    if data is None:
        raise StepwatchError(
            f"git has no copy of object {id[:12]}",
            "fetch it first, if this is a partial clone",
        )
    if now and checks_out_as(data, objects.read(now.id)):
        return Entry(mode, now.id)
    return Entry(mode, objects.write(b"blob", data))


def checks_out_as(blob: bytes, file: bytes) -> bool:
    """The user's filters are never run, so the two common ones are recognised instead."""
    if blob.startswith(_LFS):
        return hashlib.sha256(file).hexdigest().encode() in blob
    return b"\r" not in blob and file == blob.replace(b"\n", b"\r\n")
