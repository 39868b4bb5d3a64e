"""Removes the objects that no kept checkpoint needs, and packs the rest."""

import os
from collections.abc import Iterable
from contextlib import suppress

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.git import start_in_store
from stepwatch.store.objects import Objects, sync_paths
from stepwatch.store.trees import read_tree


def object_sizes(objects: Objects) -> dict[str, int]:
    """Gives the size on disk of each stored object."""
    form = "--batch-check=%(objectname) %(objectsize:disk)"
    process = start_in_store(objects.folder, "cat-file", "--batch-all-objects", "--unordered", form)
    lines = (line.split() for line in process.communicate()[0].decode().splitlines())
    if process.returncode:
        raise StepwatchError("git cannot list the checkpoint store", "nothing was removed")
    return {id: int(size) for id, size in lines if size.isdigit()}


def reachable(
    objects: Objects, checkpoints: Iterable[Checkpoint], stored: dict[str, int], known: set[str]
) -> set[str]:
    """Gives the stored objects that these checkpoints need, beyond those `known`."""
    found: set[str] = set()
    trees = [tree for checkpoint in checkpoints for tree in (checkpoint.tree, checkpoint.ignored)]
    while trees:
        tree = trees.pop()
        if tree in found or tree in known or tree not in stored:
            continue
        found.add(tree)
        for entry in read_tree(objects, tree).values():
            if entry.is_folder:
                trees.append(entry.id)
            elif entry.id in stored and entry.id not in known and not entry.gap:
                found.add(entry.id)
    return found


def sweep(objects: Objects, keep: set[str]) -> None:
    """Packs the objects to keep, and removes all others.

    Nothing that is kept goes before its new copy is on disk, so a crash here loses nothing.
    """
    folder = objects.folder / "objects"
    loose = {path: path.parent.name + path.name for path in folder.glob("??/*")}
    litter = [*folder.glob("obj*"), *folder.glob("pack/tmp_*"), *folder.glob("pack/.tmp*")]
    for path in (*litter, *(path for path, id in loose.items() if id not in keep)):
        path.unlink()  # First, so that a full disk has room for the pack.
    old = sorted(folder.glob("pack/pack-*"), key=lambda path: path.suffix != ".idx")
    name = None
    if keep:
        process = start_in_store(objects.folder, "pack-objects", "-q", str(folder / "pack/pack"))
        name = process.communicate("\n".join([*keep, ""]).encode())[0].decode().strip()
        if process.returncode:
            raise StepwatchError(
                "the checkpoints could not be packed, and stay as they were",
                f"make room on the disk that holds {objects.folder}",
            )
        sync_paths(list(folder.glob(f"pack/pack-{name}.*")))
    for path in (*old, *loose):
        if path.stem != f"pack-{name}":
            path.unlink(missing_ok=True)
    for path in folder.glob("??"):
        with suppress(OSError):
            os.rmdir(path)
    objects.close()  # Its reader would keep the old packs' disk space in use.
