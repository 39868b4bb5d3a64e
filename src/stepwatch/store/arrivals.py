"""Tells files that were moved into the checkpoints' sight from those that were made there.

One that came from an ignored folder or from outside the project has no other copy on disk, and no
rollback can put it back where it was.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from stepwatch import system
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.read_log import ReadLog, entry_mark
from stepwatch.store.trees import TreeEntry, walk


@dataclass(frozen=True)
class ArrivalSigns:
    """What is known of a file, against the time at which a point was saved."""

    is_born_before: bool
    is_written_before: bool
    was_saved: bool
    """The point holds this very file, under any name."""
    has_saved_bytes: bool
    """The point holds a file with the same content."""
    has_other_name: bool = False
    is_logged: bool = True
    """The log of reads goes back to the point. If not, `was_saved` may be wrongly False."""


def was_moved_in(signs: ArrivalSigns, *, is_source_gone: bool) -> bool:
    """Whether a file existed at a point, somewhere that the point did not save.

    `is_source_gone`: something unsaved is known to have left its place. Only that tells a move from
    another disk, which makes a new file with an old date, from `cp -p` or `tar x`.
    """
    if signs.was_saved or signs.has_other_name:
        return False
    if signs.is_born_before and signs.is_logged:
        return True
    has_unsaved_old_bytes = signs.is_written_before and not signs.has_saved_bytes
    return has_unsaved_old_bytes and (signs.is_born_before or is_source_gone)


def is_before(date: float | None, moment: float) -> bool:
    """Whether a file's date is surely before a moment. A disk's clock lags by up to one tick."""
    if date is None:
        return False
    tick = 0.025 if date % 1 else 2.0
    return date < moment - tick


class Arrivals:
    """Compares files on disk with a checkpoint that was saved `at` some time."""

    def __init__(self, project: Project, objects: Objects, then: Checkpoint, at: float) -> None:
        self._project, self._objects, self._then, self._at = project, objects, then, at

    @cached_property
    def _saved(self) -> dict[bytes, str]:
        """The id of each file that the checkpoint holds."""
        trees = self._then.tree, self._then.ignored
        entries = (each for tree in trees for each in walk(self._objects, tree))
        return {path: entry.id for path, entry in entries if not (entry.gap or entry.is_folder)}

    def _on_disk(self, paths: Iterable[bytes]) -> dict[bytes, tuple[os.stat_result, float | None]]:
        """Gives the status and the birth time of those that exist."""
        found = {}
        for path in paths:
            place = self._project.root / os.fsdecode(path)
            with suppress(OSError):
                found[path] = place.lstat(), system.true_birth_time(place)
        return found

    def born_before(self, paths: Iterable[bytes]) -> list[bytes]:
        """Gives those of these files that were made before the checkpoint."""
        files = self._on_disk(paths)
        return [path for path, (_, born) in files.items() if is_before(born, self._at)]

    def written_before(self, paths: Iterable[bytes]) -> list[bytes]:
        """Gives those of these files that were last written before the checkpoint."""
        files = self._on_disk(paths)
        return [path for path, (info, _) in files.items() if is_before(info.st_mtime, self._at)]

    def _trace(self, paths: Iterable[bytes]) -> tuple[dict[bytes, bytes], bool]:
        """Gives `earlier_paths`, and whether the log goes back far enough to know them all."""
        files = self._on_disk(paths)
        inodes = {info.st_ino for info, _ in files.values()}
        reads, begins = ReadLog(self._project.state).of(inodes)
        by_mark = {entry_mark(path, id): path for path, id in self._saved.items()}
        earlier = {}
        for path, (info, born) in files.items():
            for read in reads[info.st_ino]:
                # A read from before its birth is of another file, whose inode was used again.
                if read.mark in by_mark and read.at >= (born or 0):
                    earlier[path] = by_mark[read.mark]
        return earlier, begins <= self._at

    def earlier_paths(self, paths: Iterable[bytes]) -> dict[bytes, bytes]:
        """Gives, for each of these files that the checkpoint holds, its path there."""
        return self._trace(paths)[0]

    def moved_in(self, files: dict[bytes, TreeEntry], *, is_source_gone: bool) -> list[bytes]:
        """Gives those of these saved files that existed then, and that the checkpoint lacks."""
        born, written = set(self.born_before(files)), set(self.written_before(files))
        suspects = (born | written) if is_source_gone else born
        if not suspects:
            return []
        earlier, is_logged = self._trace(suspects)
        saved_ids = set(self._saved.values())
        moved = []
        for path, (info, _) in self._on_disk(sorted(suspects)).items():
            signs = ArrivalSigns(
                is_born_before=path in born,
                is_written_before=path in written,
                was_saved=path in earlier,
                has_saved_bytes=files[path].id in saved_ids,
                has_other_name=info.st_nlink > 1,
                is_logged=is_logged,
            )
            if was_moved_in(signs, is_source_gone=is_source_gone):
                moved.append(path)
        return moved
