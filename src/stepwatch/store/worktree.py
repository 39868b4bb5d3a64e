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
from stepwatch.store.inputs import mark_text
from stepwatch.store.moved_project import note_identity
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.scan import ScannedFolder, TreeScan

if TYPE_CHECKING:
    from stepwatch.store.watchdog_events import WatchdogEvents

MAX_PATHS = 500_000
_RULE_FILES = (b".gitignore", *CACHE_MARKERS)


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
    """The project's files on disk. With `watch`, file events tell which of them changed."""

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
        self._index_file = project.state / "index"
        self._index = FileIndex(objects, self._index_file)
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
        """Saves a file no more: an agent's session is not its work, and no rollback may cut it."""
        if file.is_relative_to(self._root):
            self._excluded.add(os.fsencode(file.relative_to(self._root)))
            self._scan = None

    @property
    def is_watched(self) -> bool:
        """Whether file events tell of every change."""
        return bool(self._events and self._events.complete)

    @property
    def has_changed(self) -> bool:
        """Whether a file event has come since the last checkpoint."""
        return bool(self._events and self._events.has_events)

    def checkpoint(self, *, thorough: bool = False, needed: Iterable[bytes] = ()) -> Checkpoint:
        """Saves the files as they are.

        `thorough` looks at every file, for the writes that raise no event (through mmap, say).
        `needed` paths are saved even where they are ignored; it takes `thorough`.
        """
        touched = self._events.drain() if self._events else None
        scan, self._scan = self._scan, None  # Whatever fails from here, the next scan is whole.
        try:
            with self._objects.batch(packed=scan is None and self._index.is_empty):
                trusts_events = self.is_watched and not thorough
                is_whole = scan is None or not trusts_events or not self._update(scan, touched)
                if is_whole:
                    scan = self._scan_all(needed)
                assert scan
                trees = scan.store(scan.top)
        except BaseException:
            self._index.abort()
            raise
        self._index.commit(whole_tree=is_whole)
        self._has_scanned = True
        self._progress = None
        scan.needed.clear()
        if not scan.has_saved_extra:
            self._scan = scan
        head, branch = self._repo.head() if self._repo else (None, None)
        return Checkpoint(*trees, head, branch, mark_text(scan.top.inputs))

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
            self._index,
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
        stale = self._stale_places(touched)
        if stale is None:
            return False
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

    def _stale_places(
        self, touched: dict[tuple[int, bytes], bool]
    ) -> dict[tuple[ScannedFolder, bytes], bool] | None:
        """Gives each folder and name to look at again, and whether that was replaced.

        None if the ignore rules may have changed, which can touch any path.
        """
        stale: dict[tuple[ScannedFolder, bytes], bool] = {}
        for (number, name), replaced in touched.items():
            folder = self._watched.get(number)
            if folder is None or not name:
                continue
            changes_rules = replaced if name == b".git" else name in _RULE_FILES
            if changes_rules:
                if name == b".gitignore" or folder.parent is None:
                    return None
                folder, name, replaced = folder.parent, folder.path[:-1].rpartition(b"/")[2], True
            stale[folder, name] = stale.get((folder, name), False) or replaced
            self._index.forget(folder.path + name)
        return stale

    @staticmethod
    def _is_attached(scan: TreeScan, folder: ScannedFolder) -> bool:
        """Whether a folder is still part of the scan's tree."""
        while folder.parent:
            if folder.parent.folders.get(folder.path[len(folder.parent.path) : -1]) is not folder:
                return False
            folder = folder.parent
        return folder is scan.top

    def _refresh(
        self, scan: TreeScan, folder: ScannedFolder, name: bytes, replaced: bool
    ) -> list[ScannedFolder]:
        """Looks again at one name in a folder. Gives the folders that it dropped."""
        child = folder.folders.get(name)
        if name == b".git" and folder.parent is None:
            return []
        if child and not replaced and self._has_mode(scan.root + child.path[:-1], child.mode):
            return []  # Only its date changed.
        folder.changed()
        for held in (folder.files, folder.folders, folder.gaps, folder.ignored):
            held.pop(name, None)
        # On a case-folding disk, a file that was renamed to `A` is still found under `a`.
        may_be_respelt = replaced and scan.folds_case
        if not may_be_respelt or name in _names_in(scan.root + folder.path):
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
        """Gives the repo's linked worktrees, and its main one if the project is not in that."""
        if self._repo is None:
            return []
        common = self._repo.common_dir.resolve()
        worktrees = self._repo.worktrees()
        if self._repo.is_linked_worktree and common.name == ".git":
            worktrees.append(common.parent)
        return worktrees

    def worktree_beyond(self, path: Path) -> str | None:
        """Gives the repo's other worktree that holds a path outside the project, if one does."""
        if self._repo is None or Path(os.path.normpath(path)).is_relative_to(self._root):
            return None
        own, path = self._repo.top, Path(os.path.realpath(path))
        holding = (tree for tree in (own, *self.all_worktrees()) if path.is_relative_to(tree))
        nearest = max(holding, key=lambda tree: len(tree.parts), default=own)
        return None if nearest == own else str(nearest)

    def worktrees(self) -> list[str]:
        """Gives the linked worktrees that lie inside the project, from its root."""
        inside = self.all_worktrees()
        return [str(tree.relative_to(self._root)) for tree in inside if self._root in tree.parents]

    def start_afresh(self) -> None:
        """Forgets all that it took to be stored, as it must after a sweep of the store."""
        self._objects.forget()
        self._index, self._scan = FileIndex(self._objects, self._index_file), None

    def remember(self) -> None:
        """Lets the next process start from what this one has read."""
        if self._has_scanned:
            note_identity(self._project, self._index.some_paths(20))
        if self._scan:
            folders = self._scan.top.all_folders()
            self._index.save([id for folder in folders for id in folder.trees or ()])

    def close(self) -> None:
        self.remember()
        if self._events:
            self._events.close()
