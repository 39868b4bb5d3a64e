"""A set of files that no checkpoint need hold: one checkpoint, and edits to it."""

import hashlib
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.objects import Objects, object_id
from stepwatch.store.trees import EMPTY, TreeEntry, differences, find, walk

REGULAR = stat.S_IFREG | 0o644


class File(NamedTuple):
    """A file's bytes, or a link's target."""

    mode: int
    """As `lstat` gives it."""
    data: bytes


Edits = Mapping[bytes, File | None]
"""By path: files that stand in for the checkpoint's or are added to it, and None for removed."""


def _is_file(entry: TreeEntry | None) -> bool:
    if entry is None or entry.gap:
        return False
    return not entry.is_folder


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A checkpoint's files with edits. Small ignored files count too, since a check sees them."""

    objects: Objects
    checkpoint: Checkpoint
    edits: Edits = field(default_factory=dict)

    def _entry(self, path: bytes) -> TreeEntry | None:
        if path in self.edits:
            file = self.edits[path]
            return TreeEntry(file.mode, object_id(b"blob", file.data)) if file else None
        trees = self.checkpoint.tree, self.checkpoint.ignored
        return next(filter(_is_file, (find(self.objects, tree, path) for tree in trees)), None)

    def blob(self, path: bytes) -> str:
        """Gives the id of a file's content. It is empty if there is no such file."""
        entry = self._entry(path)
        return entry.id if entry else ""

    def is_tracked(self, path: bytes) -> bool:
        """Whether the checkpoint has a file that is not ignored."""
        return find(self.objects, self.checkpoint.tree, path) is not None

    def file(self, path: bytes) -> File | None:
        if path in self.edits:
            return self.edits[path]
        entry = self._entry(path)
        return File(entry.mode, self.objects.read(entry.id)) if entry else None

    def text(self, path: bytes) -> str:
        """Gives a file's text, or nothing if it is absent. `encoded` gives the same bytes back."""
        file = self.file(path)
        return file.data.decode(errors="surrogateescape") if file else ""

    def paths(self) -> Iterator[bytes]:
        for tree in (self.checkpoint.tree, self.checkpoint.ignored):
            stored = (path for path, entry in walk(self.objects, tree) if _is_file(entry))
            yield from (path for path in stored if path not in self.edits)
        yield from (path for path, file in self.edits.items() if file)

    def edited(self, edits: Edits) -> "Snapshot":
        if not edits:
            return self
        return Snapshot(self.objects, self.checkpoint, {**self.edits, **edits})

    def differing(self, other: "Snapshot") -> list[bytes]:
        """Gives the files whose bytes or modes differ. It costs what changed."""
        mine, theirs = self.checkpoint, other.checkpoint
        paths = {*self.edits, *other.edits}
        for trees in ((mine.tree, theirs.tree), (mine.ignored, theirs.ignored)):
            found = differences(self.objects, *trees)
            paths.update(path for path, old, new in found if _is_file(old) or _is_file(new))
        return sorted(path for path in paths if self._entry(path) != other._entry(path))

    def has_the_folders_of(self, other: "Snapshot") -> bool:
        """Whether both have the same empty folders, which no file tells of."""
        found = differences(self.objects, self.checkpoint.tree, other.checkpoint.tree)
        return not any(entry and entry.id == EMPTY for _, *sides in found for entry in sides)

    @cached_property
    def key(self) -> str:
        """A digest of the checkpoint and the edits."""
        edits = [(path, self._entry(path)) for path in sorted(self.edits)]
        words = repr((self.checkpoint.tree, self.checkpoint.ignored, edits))
        return hashlib.sha256(words.encode()).hexdigest()


def encoded(text: str) -> bytes:
    """Gives the bytes that `Snapshot.text` made a text of."""
    return text.encode(errors="surrogateescape")
