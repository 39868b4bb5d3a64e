"""Takes checkpoints of the work tree, at the cost of what changed since the last one."""

import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from stepwatch import system
from stepwatch.errors import StepwatchError
from stepwatch.formats.registry import all_traits
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.repo.repository import CACHE_MARKERS, Repo
from stepwatch.store.file_index import FileIndex
from stepwatch.store.inotify import Inotify
from stepwatch.store.moved import note_identity
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.scan import ScannedFolder, TreeScan

if TYPE_CHECKING:
    from stepwatch.store.watchdog_events import WatchdogEvents

MAX_PATHS = 500_000
_RULE_FILES = (b".gitignore", b".git", *CACHE_MARKERS)


def _names_in(folder: bytes) -> list[bytes]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _file_events(root: Path) -> "Inotify | WatchdogEvents | None":
    if system.IS_LINUX:
        return Inotify.open()
    from stepwatch.store.watchdog_events import WatchdogEvents

    return WatchdogEvents(os.fsencode(root))


class WorkTree:
    def __init__(
        self,
        project: Project,
        objects: Objects,
        *,
        watch: bool,
        size_limit: int,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        self._project = project
        self._root, self._objects, self._size_limit = project.root, objects, size_limit
        self._index = project.state / "index"
        self._contents = FileIndex(objects, self._index)
        self._events = _file_events(project.root) if watch else None
        self._watched: dict[int, ScannedFolder] = {}
        self._scan: TreeScan | None = None
        self._has_scanned = False
        self._repo: Repo | None = None
        self._excluded = {
            os.fsencode(path)
            for traits in all_traits()
            for path in (*traits.project_settings, *traits.project_records)
        }
        home = project.state.parent.parent
        if home.is_relative_to(project.root):
            inside = home if home != project.root else project.state.parent
            self._excluded.add(os.fsencode(inside.relative_to(project.root)))
        self._progress = progress
        """Told the number of paths seen so far, during the first scan."""

    def leave_out(self, file: Path) -> None:
        """An agent's session is no part of its work, and a rollback must not cut it."""
        if file.is_relative_to(self._root):
            self._excluded.add(os.fsencode(file.relative_to(self._root)))
            self._scan = None

    @property
    def is_watched(self) -> bool:
        """File events tell of every change."""
        return bool(self._events and self._events.complete)

    @property
    def has_changed(self) -> bool:
        """Since the last checkpoint, as far as file events tell. Without them, False."""
        return bool(self._events and self._events.has_events)

    def checkpoint(self, *, thorough: bool = False, needed: Iterable[bytes] = ()) -> Checkpoint:
        """`thorough` looks at every file, for the writes that raise no event (through mmap, say).

        `needed` paths are saved even where they are ignored; it takes `thorough`.
        """
        touched = self._events.drain() if self._events else None
        scan, self._scan = self._scan, None  # Whatever fails from here, the next scan is whole.
        try:
            with self._objects.batch(packed=scan is None and self._contents.is_empty):
                trusted = self._events and self._events.complete and not thorough
                kept = scan if trusted and scan and self._update(scan, touched) else None
                scan = kept or self._scan_all(needed)
                trees = scan.store(scan.top)
        except BaseException:
            self._contents.abort()
            raise
        self._contents.commit(whole_tree=kept is None)
        self._has_scanned = True
        self._progress = None
        scan.needed.clear()
        self._scan = None if scan.is_stretched else scan
        head, branch = self._repo.head() if self._repo else (None, None)
        inputs = f"{scan.top.inputs:016x}" if scan.top.inputs else ""
        return Checkpoint(*trees, head, branch, inputs)

    def _scan_all(self, needed: Iterable[bytes]) -> TreeScan:
        if not os.access(self._root, os.R_OK | os.X_OK):
            raise StepwatchError(
                f"the project folder {self._root} is gone or unreadable",
                "move it back, or make the folder again, then roll back to restore its files",
            )
        watched_before, self._watched = self._watched, {}
        self._repo = Repo.around(self._root)
        root = os.fsencode(self._root) + b"/"

        def entered(folder: ScannedFolder) -> None:
            if self._events:
                folder.watch = self._events.add(root + folder.path)
                self._watched[folder.watch] = folder

        scan = TreeScan(
            self._root,
            self._objects,
            self._contents,
            size_limit=self._size_limit,
            excluded=frozenset(self._excluded),
            needed=needed,
            entered=entered,
            counted=self._counted,
        )
        scan.read(scan.top)
        if self._events:
            for number in watched_before.keys() - self._watched.keys():
                self._events.remove(number)
        return scan

    def _counted(self, seen: int) -> None:
        if seen > MAX_PATHS:
            raise StepwatchError(
                f"{self._root} holds over {MAX_PATHS:,} files that are not ignored",
                "start in the project's own folder, or list its data in .gitignore",
            )
        if self._progress:
            self._progress(seen)

    def _update(self, scan: TreeScan, touched: dict[tuple[int, bytes], bool] | None) -> bool:
        """Looks again at what was touched. False if only a whole scan will do."""
        if touched is None or (scan.top.watch, b"") in touched:
            return False
        scan.seen = 0
        stale: dict[tuple[ScannedFolder, bytes], bool] = {}
        for (number, name), replaced in touched.items():
            folder = self._watched.get(number)
            if folder is None or not name:
                continue
            if name in _RULE_FILES and (replaced or name != b".git"):
                if name == b".gitignore" or folder.parent is None:
                    return False
                folder, name, replaced = folder.parent, folder.path[:-1].rpartition(b"/")[2], True
            stale[folder, name] = stale.get((folder, name), False) or replaced
            self._contents.forget(folder.path + name)
        linked, scan.hard_linked = scan.hard_linked, set()
        dropped: set[ScannedFolder] = set()
        for folder, name in sorted({*stale, *linked}, key=lambda place: len(place[0].path)):
            if folder not in dropped and self._is_attached(scan, folder):
                dropped.update(self._refresh(scan, folder, name, stale.get((folder, name), False)))
        for folder in dropped:
            if self._events and self._watched.get(folder.watch) is folder:
                del self._watched[folder.watch]
                self._events.remove(folder.watch)
        return scan.hard_linked <= linked  # A new link's other name may be any file at all.

    @staticmethod
    def _is_attached(scan: TreeScan, folder: ScannedFolder) -> bool:
        while folder.parent:
            if folder.parent.folders.get(folder.path[len(folder.parent.path) : -1]) is not folder:
                return False
            folder = folder.parent
        return folder is scan.top

    def _refresh(
        self, scan: TreeScan, folder: ScannedFolder, name: bytes, replaced: bool
    ) -> list[ScannedFolder]:
        """Gives the folders that it dropped."""
        child = folder.folders.get(name)
        if name == b".git" and folder.parent is None:
            return []
        if child and not replaced and self._has_mode(scan.root + child.path[:-1], child.mode):
            return []  # Only its date changed.
        folder.changed()
        for held in (folder.files, folder.folders, folder.gaps, folder.ignored):
            held.pop(name, None)
        # On a case-folding disk, a file that was renamed to `A` is still found under `a`.
        if not (replaced and scan.folds_case) or name in _names_in(scan.root + folder.path):
            scan.look(folder, name)
        if self._events and name in folder.folders:
            self._events.after_new_folders()
        return list(child.all_folders()) if child else []

    @staticmethod
    def _has_mode(path: bytes, mode: int) -> bool:
        try:
            return stat.S_ISDIR(mode) and os.lstat(path).st_mode == mode
        except OSError:
            return False

    def all_worktrees(self) -> list[Path]:
        """The repo's, wherever they lie, and its main one if the project is not in that."""
        if self._repo is None:
            return []
        common = self._repo.common_dir.resolve()
        has_main = self._repo.is_linked_worktree and common.name == ".git"
        return [*self._repo.worktrees(), *([common.parent] if has_main else [])]

    def worktree_beyond(self, path: Path) -> str | None:
        """The repo's other worktree that holds a path outside the project, if one does."""
        if self._repo is None or Path(os.path.normpath(path)).is_relative_to(self._root):
            return None
        own, path = self._repo.top, Path(os.path.realpath(path))
        holding = (tree for tree in (own, *self.all_worktrees()) if path.is_relative_to(tree))
        nearest = max(holding, key=lambda tree: len(tree.parts), default=own)
        return None if nearest == own else str(nearest)

    def worktrees(self) -> list[str]:
        """The linked worktrees that lie inside the project, from its root."""
        inside = self.all_worktrees()
        return [str(tree.relative_to(self._root)) for tree in inside if self._root in tree.parents]

    def start_afresh(self) -> None:
        """After a sweep of the store."""
        self._objects.forget()
        self._contents, self._scan = FileIndex(self._objects, self._index), None

    def remember(self) -> None:
        """Lets the next process start from what this one has read."""
        if self._has_scanned:
            note_identity(self._project, self._contents.some_paths(20))
        if self._scan:
            folders = self._scan.top.all_folders()
            self._contents.save([id for folder in folders for id in folder.trees or ()])

    def close(self) -> None:
        self.remember()
        if self._events:
            self._events.close()
