"""A tree with one step's changes taken out, and all later ones kept."""

import stat
import tempfile
from pathlib import Path

from msgspec.structs import replace

from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.git import start_in_store
from stepwatch.store.objects import Objects
from stepwatch.store.trees import EMPTY, TreeEntry, content, read_tree, write_tree


class _Merge:
    """A three-way merge that undoes the change from `before` to `after` in `now`."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self.conflicts: list[bytes] = []

    def trees(self, before: str, after: str, now: str, prefix: bytes = b"") -> str:
        """Stores the merged tree, and gives its id."""
        sides = [read_tree(self._objects, id) for id in (before, after, now)]
        merged = dict(sides[2])
        for name in sorted({name for name, _ in sides[0].items() ^ sides[1].items()}):
            was, became, stands = (side.get(name) for side in sides)
            merged.pop(name, None)
            if entry := self._entry(was, became, stands, prefix + name):
                merged[name] = entry
        return write_tree(self._objects, merged)

    def _entry(
        self, before: TreeEntry | None, after: TreeEntry | None, now: TreeEntry | None, path: bytes
    ) -> TreeEntry | None:
        """Gives what is to be at a path. With a conflict, that is what is there now."""
        if now in (after, before):
            return before
        sides = [side for side in (before, after, now) if side]
        if any(side.gap for side in sides):
            return now  # What was not saved cannot be reverted; the preview lists it.
        if all(side.is_folder for side in sides):
            return self._folder(before, after, now, path)
        if len(sides) == 3 and all(stat.S_ISREG(side.mode) for side in sides):
            merged = self._content(*(side.id for side in sides))
            if merged:
                return TreeEntry(_merged_mode(*sides), merged)
        self.conflicts.append(path)
        return now

    def _folder(
        self, before: TreeEntry | None, after: TreeEntry | None, now: TreeEntry | None, path: bytes
    ) -> TreeEntry | None:
        """Merges a folder. One that the step made, or that has gone since, is not left empty."""
        tree = self.trees(content(before), content(after), content(now), path + b"/")
        if tree == EMPTY and None in (before, now):
            return None
        if before and after and now:
            return TreeEntry(_merged_mode(before, after, now), tree)
        folder = now or before
        assert folder  # With neither, `_entry` has nothing to merge.
        return TreeEntry(folder.mode, tree)

    def _content(self, before: str, after: str, now: str) -> str | None:
        """Stores a merged file, and gives its id. None if the lines conflict."""
        if before == after:
            return now
        if now in (after, before):
            return before
        with tempfile.TemporaryDirectory(dir=self._objects.folder, prefix="tmp_") as folder:
            files = [Path(folder, name) for name in ("now", "after", "before")]
            for file, id in zip(files, (now, after, before), strict=True):
                file.write_bytes(self._objects.read(id))
            process = start_in_store(self._objects.folder, "merge-file", "-p", *map(str, files))
            merged = process.communicate()[0]
        if process.returncode:
            return None
        return self._objects.write(b"blob", merged)


def _merged_mode(before: TreeEntry, after: TreeEntry, now: TreeEntry) -> int:
    """Gives the mode from before the step, unless it has been changed since."""
    return before.mode if now.mode == after.mode else now.mode


def without_step(
    objects: Objects, before: Checkpoint, after: Checkpoint, now: Checkpoint
) -> tuple[Checkpoint, list[bytes]]:
    """Gives the files without a step, and the paths where a later change stands in the way."""
    merge = _Merge(objects)
    tree = merge.trees(before.tree, after.tree, now.tree)
    ignored = merge.trees(before.ignored, after.ignored, now.ignored)
    return replace(now, tree=tree, ignored=ignored), merge.conflicts
