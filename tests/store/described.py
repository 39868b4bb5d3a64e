"""Checkpoints and folders that are made from a description, for tables.

A description is a dict by path. A value is a file's content, a `Thing`, or the `Gap` of a path that
was not saved. The folders above a path need no entry of their own.
"""

import stat
from typing import NamedTuple

from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.objects import Objects, object_id
from stepwatch.store.transfer import with_entries
from stepwatch.store.trees import EMPTY, Gap, TreeEntry


class Thing(NamedTuple):
    mode: int
    data: bytes = b""
    is_ignored: bool = False


def file(content, mode=0o644):
    data = content.encode() if isinstance(content, str) else content
    return Thing(stat.S_IFREG | mode, data)


def folder(mode=0o755):
    return Thing(stat.S_IFDIR | mode)


def link(target):
    return Thing(stat.S_IFLNK, target.encode())


def ignored(value):
    return _as_thing(value)._replace(is_ignored=True)


def _as_thing(value):
    return value if isinstance(value, Thing) else file(value)


class ObjectsInMemory(Objects):
    """A store that starts no git."""

    def __init__(self, folder):
        super().__init__(folder)
        self.stored = {}

    def write(self, kind, data):
        self.stored[object_id(kind, data)] = data
        return object_id(kind, data)

    def read(self, id):
        return self.stored[id]


def entry_of(objects, value):
    if isinstance(value, Gap):
        return TreeEntry.marker(value)
    mode, data, _ = _as_thing(value)
    return TreeEntry(mode, EMPTY if stat.S_ISDIR(mode) else objects.write(b"blob", data))


def checkpoint_of(objects, description):
    """Stores the checkpoint that a scan of these files would give."""
    saved, others = {}, {}
    for path, value in description.items():
        is_other = isinstance(value, Gap) or _as_thing(value).is_ignored
        (others if is_other else saved)[path.encode()] = entry_of(objects, value)
    return Checkpoint(with_entries(objects, EMPTY, saved), with_entries(objects, EMPTY, others))


def lay_out(root, description):
    """Writes the files, but for those that were not saved."""
    root.mkdir(exist_ok=True)
    things = {path: _as_thing(it) for path, it in description.items() if not isinstance(it, Gap)}
    for path, (mode, data, _) in things.items():
        place = root / path
        for above in reversed(place.parents):
            if not above.exists():
                above.mkdir()
                above.chmod(0o755)
        if stat.S_ISLNK(mode):
            place.symlink_to(data.decode())
        elif stat.S_ISDIR(mode):
            place.mkdir(exist_ok=True)
        else:
            place.write_bytes(data)
    for path, thing in reversed(things.items()):
        if not stat.S_ISLNK(thing.mode):
            (root / path).chmod(stat.S_IMODE(thing.mode))
    return root


def as_text(value):
    """Gives a result with its paths as text, to compare with a table."""
    if isinstance(value, dict):
        return {as_text(key): item for key, item in value.items()}
    if isinstance(value, list):
        return [as_text(item) for item in value]
    return value.decode()
