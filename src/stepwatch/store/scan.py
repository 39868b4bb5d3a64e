"""The work tree as it was last seen, folder by folder, and what is saved of each."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from stepwatch import system
from stepwatch.ecosystems.file_names import COMPILED, UNSAVED_BUILD_ENDINGS
from stepwatch.files import read_small
from stepwatch.repo.ignore import ALWAYS_IGNORED, IgnoreRules, rule_lines
from stepwatch.repo.repository import CACHE_MARKERS, Repo, tracked, tracked_but_ignored
from stepwatch.store.file_index import FileIndex, stamp
from stepwatch.store.inputs import input_mark, is_input
from stepwatch.store.objects import Objects
from stepwatch.store.trees import EMPTY, Gap, TreeEntry, parents, write_tree

MAX_IGNORED_SIZE = 1_000_000
_MAX_IGNORED_FILES = 100
"""A folder with more ignored files than this is a folder of output, not one of sources."""
_NOT_WRITTEN_BY_HAND = (*UNSAVED_BUILD_ENDINGS, b".swp")
_MAX_DEPTH = 200


@dataclass(slots=True, eq=False)
class ScannedFolder:
    """One folder of the work tree, as it was last seen."""

    path: bytes
    """From the root, with a closing slash; empty for the root."""
    parent: "ScannedFolder | None"
    mode: int
    rules: IgnoreRules
    is_ignored: bool
    """It was entered only for some paths that git tracks or a rollback needs."""
    watch: int = -1
    files: dict[bytes, TreeEntry] = field(default_factory=dict)
    folders: dict[bytes, "ScannedFolder"] = field(default_factory=dict)
    gaps: dict[bytes, TreeEntry] = field(default_factory=dict)
    ignored: dict[bytes, TreeEntry | None] = field(default_factory=dict)
    """Ignored files; None for one that has not been read."""
    trees: tuple[str, str] | None = None
    """Its files and its ignored files as stored; None after a change in or below it."""
    inputs: int = 0
    """The mark of the inputs in and below it, as of `trees`."""

    def changed(self) -> None:
        """Forgets the stored trees of this folder and of those above it."""
        folder: ScannedFolder | None = self
        while folder and folder.trees:
            folder.trees, folder = None, folder.parent

    def all_folders(self) -> Iterator["ScannedFolder"]:
        yield self
        for folder in self.folders.values():
            yield from folder.all_folders()


class TreeScan:
    """One scan of the whole tree, kept up to date afterwards by `look`."""

    def __init__(
        self,
        root: Path,
        objects: Objects,
        index: FileIndex,
        *,
        size_limit: int,
        excluded: frozenset[bytes],
        needed: Iterable[bytes],
        entered: Callable[[ScannedFolder], None],
        counted: Callable[[int], None],
    ) -> None:
        """`needed` paths are saved even if ignored. `entered` sees a folder before it is read."""
        self.root = os.fsencode(root).rstrip(b"/") + b"/"
        self._objects, self._index = objects, index
        self._size_limit, self._excluded, self._entered = size_limit, excluded, entered
        self._counted = counted
        self._tracked: set[bytes] = set()
        self.needed = {above for path in needed for above in (path, *parents(path))}
        self.hard_linked: set[tuple[ScannedFolder, bytes]] = set()
        """These can change through another name, with no event under this one."""
        self.seen = 0
        self.has_saved_extra = False
        """It has saved something only because it was needed this once."""
        self.folds_case = system.folds_case(root)
        rules, self._prefix = IgnoreRules(ALWAYS_IGNORED, folds_case=self.folds_case), b""
        repo = Repo.around(root)
        if repo:
            rules, self._prefix = repo.rules(b"", root), repo.prefix_of(root)
            self._track(b"", tracked_but_ignored(root))
        self.top = ScannedFolder(b"", None, stat.S_IFDIR, rules, is_ignored=False)

    def _track(self, folder: bytes, paths: Iterable[bytes]) -> None:
        for path in paths:
            self._tracked.update(map(self._spelling, (folder + path, *parents(folder + path))))

    def _is_tracked(self, path: bytes) -> bool:
        """Whether git tracks a path that a rule ignores. Its index may spell it in another case."""
        return self._spelling(path) in self._tracked

    def _spelling(self, path: bytes) -> bytes:
        return os.fsencode(system.folded(os.fsdecode(path))) if self.folds_case else path

    def read(self, folder: ScannedFolder) -> Gap | None:
        """Fills in a new folder, or says why it is not saved."""
        place = self.root + folder.path
        self._entered(folder)
        names = os.listdir(place)
        if folder.parent:
            if gap := self._apply_markers(folder, names):
                return gap
        elif b".git" in names:
            names.remove(b".git")
        if b".gitignore" in names:
            lines = rule_lines(read_small(Path(os.fsdecode(place + b".gitignore"))))
            folder.rules = IgnoreRules(lines, self._prefix + folder.path, folder.rules)
        for name in names:
            self.look(folder, name)
        return None

    def _apply_markers(self, folder: ScannedFolder, names: list[bytes]) -> Gap | None:
        """Takes note of a nested repo or a cache's marker. Gives why the folder is not saved."""
        place = Path(os.fsdecode(self.root + folder.path))
        repo = Repo.at(place) if b".git" in names else None
        if repo:
            if repo.is_linked_worktree:
                return Gap.WORKTREE
            folder.rules = repo.rules(self._prefix + folder.path, place)
            self._track(folder.path, tracked_but_ignored(place))
        if any(m in names and not self._is_tracked(folder.path + m) for m in CACHE_MARKERS):
            folder.is_ignored = True
            if Repo.around(place):
                self._track(folder.path, tracked(place))
            if not self._is_wanted(folder.path[:-1]):
                return Gap.IGNORED_FOLDER
        return None

    def _is_wanted(self, path: bytes) -> bool:
        return self._is_tracked(path) or self._is_needed(path)

    def _is_needed(self, path: bytes) -> bool:
        """Whether a path is to be saved this once. If so, the scan notes that it has."""
        if path not in self.needed:
            return False
        self.has_saved_extra = True
        return True

    def look(self, folder: ScannedFolder, name: bytes) -> None:
        """Adds what is on disk under a name that the folder does not hold."""
        path = folder.path + name
        self.seen += 1
        if self.seen % 1000 == 0:
            self._counted(self.seen)
        try:
            gap = self._add(folder, name)
        except (FileNotFoundError, NotADirectoryError):
            if not os.path.lexists(self.root + path):
                return  # It went while we looked, and its event is on its way.
            gap = Gap.UNREADABLE
        except OSError as error:
            if error.filename not in (self.root + path, self.root + path + b"/"):
                raise  # The store failed, not the user's file.
            gap = Gap.UNREADABLE
        if gap:
            folder.gaps[name] = TreeEntry.marker(gap)

    def _add(self, folder: ScannedFolder, name: bytes) -> Gap | None:
        """Adds a file or a folder with all that is in it, or says why it is not saved."""
        path = folder.path + name
        info = os.lstat(self.root + path)
        if name == b".git":
            return Gap.GIT
        if path in self._excluded:
            return Gap.EXCLUDED
        is_folder = stat.S_ISDIR(info.st_mode)
        ignored = folder.is_ignored or folder.rules.ignores(self._prefix + path, name, is_folder)
        if is_folder:
            return self._add_folder(folder, name, info.st_mode, ignored)
        if ignored and not self._is_tracked(path):
            folder.ignored[name] = None
            return None
        entry = self._index.entry(self.root, path, info, self._size_limit)
        if entry.gap:
            folder.gaps[name] = entry
        else:
            folder.files[name] = entry
        if info.st_nlink > 1:
            self.hard_linked.add((folder, name))
        return None

    def _add_folder(
        self, parent: ScannedFolder, name: bytes, mode: int, ignored: bool
    ) -> Gap | None:
        path = parent.path + name
        if ignored and not self._is_wanted(path):
            repo = Repo.at(Path(os.fsdecode(self.root + path)))
            if repo and repo.is_linked_worktree:
                return Gap.WORKTREE
            return Gap.IGNORED_FOLDER
        if path.count(b"/") > _MAX_DEPTH:
            return Gap.UNREADABLE
        folder = ScannedFolder(path + b"/", parent, mode, parent.rules, ignored)
        gap = self.read(folder)
        if gap is None:
            parent.folders[name] = folder
        return gap

    def store(self, folder: ScannedFolder) -> tuple[str, str]:
        """Writes the trees of the folders that changed."""
        if folder.trees:
            return folder.trees
        files, others = dict(folder.files), dict(folder.gaps)
        for name, child in folder.folders.items():
            tree, ignored = self.store(child)
            holds_only_ignored = tree == EMPTY and (ignored != EMPTY or child.is_ignored)
            if not holds_only_ignored:
                files[name] = TreeEntry(child.mode, tree)
            if ignored != EMPTY or name not in files:
                others[name] = TreeEntry(child.mode, ignored)
        has_sources = bool(files) or folder.parent is None
        for name in list(folder.ignored):
            entry = self._ignored_file(folder, name, has_sources)
            if entry:
                others[name] = entry
        folder.inputs = 0
        for child in folder.folders.values():
            folder.inputs ^= child.inputs
        for name, entry in others.items():
            if is_input(name, entry):
                folder.inputs ^= input_mark(folder.path + name, entry)
        folder.trees = write_tree(self._objects, files), write_tree(self._objects, others)
        return folder.trees

    def _stamp_if_compiled(self, path: bytes) -> int:
        """Gives what tells one build of a library from the next, which needs a new verdict."""
        with suppress(OSError):
            if COMPILED.search(path):
                return stamp(os.lstat(self.root + path))
        return 0

    def _ignored_file(
        self, folder: ScannedFolder, name: bytes, has_sources: bool
    ) -> TreeEntry | None:
        """Gives the entry of an ignored file, or its marker. None if it has gone."""
        path = folder.path + name
        if self._is_needed(path):
            limit = self._size_limit
        elif _may_be_written_by_hand(folder, name, has_sources):
            limit = MAX_IGNORED_SIZE
        else:
            return TreeEntry.marker(Gap.IGNORED_FILE, self._stamp_if_compiled(path))
        if folder.ignored[name] is None:
            try:
                info = os.lstat(self.root + path)
            except (FileNotFoundError, NotADirectoryError):
                return None
            except OSError:
                return TreeEntry.marker(Gap.UNREADABLE)
            try:
                folder.ignored[name] = self._index.entry(self.root, path, info, limit)
            except FileNotFoundError:
                if os.path.lexists(self.root + path):
                    raise
        return folder.ignored[name]


def _may_be_written_by_hand(folder: ScannedFolder, name: bytes, has_sources: bool) -> bool:
    """Whether an ignored file is worth saving: `.env`, or one of a few beside source files."""
    if folder.is_ignored:
        return False
    if name.startswith(b".env"):
        return True
    is_one_of_few = has_sources and len(folder.ignored) <= _MAX_IGNORED_FILES
    return is_one_of_few and not name.endswith(_NOT_WRITTEN_BY_HAND)
