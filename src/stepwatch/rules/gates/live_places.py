"""The places of a live run, where the disk and the repo can be asked."""

import glob
import os
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from fnmatch import fnmatchcase
from itertools import chain, islice
from pathlib import Path

from stepwatch import system
from stepwatch.decoding import decode_unicode
from stepwatch.formats.registry import all_traits, project_settings
from stepwatch.repo.git import ask_git
from stepwatch.repo.repository import CACHE_MARKERS
from stepwatch.rules.gates.usual_places import usual_folders
from stepwatch.shell.file_kinds import is_cache, is_rebuildable, is_too_large_to_search
from stepwatch.shell.git_files import only_in_worktree
from stepwatch.shell.places import MAYBE, UNKNOWN, Places, absolute, within
from stepwatch.store.trees import Gap

_MAX_PATHS = 5000
"""Paths that one look at the disk goes through, since the agent waits for it."""
_FIND_SECONDS = 3
_MAX_LIST_BYTES = 1_000_000
_MAX_OUTPUT_BYTES = 1_000_000
_MAX_LINKS = 40
"""Links in one path, as Linux allows. More are a circle."""

_SCRATCH_VARIABLES = ("TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR", "XDG_CACHE_HOME")
_HARMLESS = (Gap.SPECIAL, Gap.WORKTREE, Gap.EXCLUDED)


class _LossRank(IntEnum):
    """What the loss of a path would cost, the most first."""

    GIT_OBJECT = auto()
    GIT_FILE = auto()
    UNSAVED = auto()
    SAVED = auto()
    REBUILDABLE = auto()


class _DiskSpelling:
    """Spells paths as the disk does. It lists each folder once, so it lasts for one call."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, str]] = {}

    def of_path(self, path: str) -> str:
        """Gives an absolute path with each name that exists spelt as its folder lists it."""
        if not path.startswith("/"):
            return path
        spelt = "/"
        for name in path.split("/")[1:]:
            spelt = os.path.join(spelt, self._listing(spelt).get(system.folded(name), name))
        return spelt

    def _listing(self, folder: str) -> dict[str, str]:
        """Gives a folder's names by their folded form, or none if its disk does not fold."""
        if folder not in self._names:
            self._names[folder] = {}
            if os.path.isdir(folder) and system.folds_case(Path(folder)):
                self._names[folder] = {system.folded(name): name for name in _names_in(folder)}
        return self._names[folder]


@dataclass(frozen=True)
class LivePlaces(Places):
    """Places that look at the disk, and at what the latest checkpoint left out."""

    gaps: Mapping[bytes, Gap] = field(default_factory=dict, compare=False, repr=False)
    since: float = 0.0
    earlier_runs: Callable[[], Sequence[tuple[float, float]]] = field(default=tuple, compare=False)
    spelling: _DiskSpelling = field(default_factory=_DiskSpelling, compare=False, repr=False)
    found: dict[tuple[str, ...], list[str] | None] = field(
        default_factory=dict, compare=False, repr=False
    )
    """What `find` has answered, since each gate reads the call anew."""
    work: dict[str, frozenset[str]] = field(default_factory=dict, compare=False, repr=False)
    """By worktree, the paths that git has no copy of."""

    def spelt(self, path: str) -> str:
        if self.folds_case:
            return self.spelling.of_path(path)
        return path

    def resolve(self, path: str) -> str:
        if not path.startswith("/"):
            return path
        real, left, hops = "/", path.split("/")[::-1], 0
        while left:
            here = self.spelt(os.path.normpath(os.path.join(real, left.pop())))
            if hops < _MAX_LINKS and (target := self.link_at(here)):
                left += target.split("/")[::-1]
                hops += 1
                if target.startswith("/"):
                    real = "/"
            else:
                real = here
        return real

    def link_at(self, path: str) -> str:
        if path in self.relinked:
            return self.relinked[path]
        if any(within(path, gone) for gone in self.relinked):
            return ""
        try:
            return os.readlink(path)
        except (OSError, ValueError):
            return ""

    def unsaved(self, path: str) -> bool:
        path = absolute(self.root, path)
        if not os.path.lexists(path):
            return False
        if within(self.root, path):
            return True
        if ".git" in self.named(path).split("/"):
            return not os.path.isdir(path) or any(files for _, _, files in os.walk(path))
        if any(within(tree, path) and only_in_worktree(tree, self) for tree in self.worktrees):
            return True
        if not within(path, self.root) and os.path.isdir(f"{path}/.git"):
            return True  # Of a repo's worktrees, one holds the history of all.
        if tree := self.other_worktree(path):
            return self._is_work_in(tree, path)
        name = os.fsencode(self.named(path))
        for gap, why in self.gaps.items():
            if why in _HARMLESS and os.fsdecode(gap) not in project_settings():
                continue
            if gap == name or gap.startswith(name + b"/"):
                if self._is_irreplaceable(gap, gap, why):
                    return True
            elif name.startswith(gap + b"/"):
                return self._is_irreplaceable(name, gap, why)
        return False

    def _is_work_in(self, tree: str, path: str) -> bool:
        """Whether a path of another worktree is, or holds, something that git has no copy of."""
        if tree not in self.work:
            names = only_in_worktree(tree, self)
            if names is None:
                names = ["."]
            self.work[tree] = frozenset(absolute(tree, name) for name in names)
        for work in self.work[tree]:
            if within(work, path):
                return True
            if within(path, work):
                return not any(map(is_rebuildable, path.removeprefix(work).split("/")))
        return False

    def _is_irreplaceable(self, name: bytes, gap: bytes, why: Gap) -> bool:
        """Whether a path in a gap holds data that no build makes.

        Only names from the gap down count: `lib/data` is not built because `lib` may be.
        """
        root = os.fsencode(self.root)
        parts = os.fsdecode(name).split("/")[gap.count(b"/") :]
        if any(map(is_rebuildable, parts)):
            return False
        if any(os.path.lexists(os.path.join(root, gap, marker)) for marker in CACHE_MARKERS):
            return False
        path = os.fsdecode(os.path.join(root, name))
        if why in (Gap.GIT, Gap.UNREADABLE):
            return os.path.lexists(path)
        if os.path.isdir(path) and not os.path.islink(path):
            return any(map(_holds_data, self._below(path)))
        return _holds_data(path)

    def is_old(self, path: str) -> bool:
        if not os.path.isfile(path):
            return False
        written = os.path.getmtime(path)
        if written >= self.since:
            return False
        is_small = os.path.getsize(path) <= _MAX_OUTPUT_BYTES
        return not (is_small and any(start <= written <= end for start, end in self.earlier_runs()))

    def is_folder(self, path: str) -> bool:
        real = self.resolve(path) if self.relinked else self.spelt(path)
        return os.path.isdir(real) and not (real in self.relinked and os.path.islink(real))

    def expand(self, pattern: str) -> list[str]:
        is_plain = not glob.has_magic(self.named(pattern))  # The root's own name is no pattern.
        if UNKNOWN in pattern or is_plain or os.path.lexists(pattern):
            return [pattern]
        top, deep, name = pattern.partition("/**/")
        if deep and not self.is_ours(top):
            return [pattern]
        if deep:
            return [path for path in self._below(top) if fnmatchcase(path, f"*/{name}")]
        if within(pattern, self.root):
            pattern = glob.escape(self.root) + pattern[len(self.root) :]
        return sorted(islice(glob.iglob(pattern), _MAX_PATHS))

    def fitting(self, path: str) -> list[str]:
        folder = os.path.dirname(path.partition(UNKNOWN)[0])
        while glob.has_magic(self.named(folder)) and not os.path.isdir(folder):
            folder = os.path.dirname(folder)
        # An unknown part may have slashes in it, or be empty, and `*` matches both here.
        pattern = re.sub(rf"(?:\*\*/|{UNKNOWN}/?)+", "*", path.removeprefix(folder))
        gaps = (os.path.join(self.root, os.fsdecode(gap)) for gap in self.gaps)
        unsaved = [gap for gap in gaps if within(gap, folder)]
        entered = [folder, *filter(self._is_entered, unsaved)]
        paths = chain(unsaved, *map(self._below, entered))
        return [each for each in paths if fnmatchcase(each.removeprefix(folder), pattern)]

    def lines_of(self, path: str) -> list[str] | None:
        data = _first_bytes(self.resolve(path))
        if data is None:
            return None
        lines = re.findall(r"[^\r\n\0]+", os.fsdecode(data).removeprefix("\ufeff"))
        if len(data) > _MAX_LIST_BYTES or len(lines) > _MAX_PATHS:
            return None
        return lines

    def start_of(self, path: str) -> tuple[str, bool]:
        data = _first_bytes(self.resolve(path))
        if data is None:
            return "", not os.path.exists(path) or os.path.isdir(path)
        return decode_unicode(data), len(data) <= _MAX_LIST_BYTES

    def is_absent(self, path: str) -> bool:
        return UNKNOWN not in path and not os.path.lexists(path)

    def files_in(self, folder: str) -> list[str]:
        if os.path.islink(folder) or not within(folder, self.root):
            return []
        return [path for path in self._below(folder) if not os.path.isdir(path)]

    def _below(self, top: str) -> Iterator[str]:
        return islice(self._walk(top), _MAX_PATHS)

    def _walk(self, top: str) -> Iterator[str]:
        for folder, folders, files in os.walk(top):
            yield from (f"{folder}/{name}" for name in sorted(files + folders))
            folders[:] = sorted(name for name in folders if self._is_entered(f"{folder}/{name}"))

    def _is_entered(self, folder: str) -> bool:
        name = os.path.basename(folder)
        is_built = os.fsencode(self.named(folder)) in self.gaps and is_rebuildable(name)
        return not (is_built or is_too_large_to_search(name))

    def ask_git(self, folder: str, *argv: str) -> str | None:
        if not os.path.isdir(folder):
            return ""
        return os.fsdecode(ask_git(Path(folder), *argv) or b"")

    def ask_find(self, folder: str, argv: Sequence[str]) -> list[str] | None:
        key = (folder, *argv)
        if key not in self.found:
            self.found[key] = self._run_find(self.resolve(folder), argv)
        return self.found[key]

    def _run_find(self, folder: str, argv: Sequence[str]) -> list[str] | None:
        try:
            printed = subprocess.check_output(
                ["find", *argv],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_FIND_SECONDS,
            )
        except (OSError, ValueError, subprocess.SubprocessError):
            return None
        return self.costliest(folder, os.fsdecode(printed).split("\0")[:-1])

    def costliest(self, folder: str, paths: Sequence[str]) -> list[str]:
        return sorted(paths, key=lambda path: self._rank(absolute(folder, path)))[:_MAX_PATHS]

    def lost_first(self, folder: str, paths: Sequence[str]) -> list[str]:
        def is_safe(path: str) -> bool:
            whole = absolute(folder, path.replace(MAYBE, ""))
            if UNKNOWN in whole or self.is_outside(whole):
                return False
            return is_cache(whole) or not self.unsaved(whole)

        return sorted(self.costliest(folder, paths), key=is_safe)

    def _rank(self, path: str) -> _LossRank:
        """Orders paths by what their loss would cost, since only the first are looked at."""
        names = self.named(path).split("/")
        if ".git" in names:
            return _LossRank.GIT_OBJECT if "objects" in names else _LossRank.GIT_FILE
        for end, name in enumerate(names, 1):
            if os.fsencode("/".join(names[:end])) in self.gaps:
                return _LossRank.REBUILDABLE if is_rebuildable(name) else _LossRank.UNSAVED
        return _LossRank.SAVED


def _first_bytes(path: str) -> bytes | None:
    if path.startswith(("/dev/", "/proc/")) or not os.path.isfile(path):
        return None  # Reading a pipe would block, or take its lines away.
    try:
        with open(path, "rb") as file:
            return file.read(_MAX_LIST_BYTES + 1)
    except OSError:
        return None


def _holds_data(path: str) -> bool:
    """Whether a path holds data. An empty file, a link and a compiled program do not."""
    if os.path.basename(path) == ".git":
        return True
    if os.path.islink(path) or not os.path.isfile(path) or is_rebuildable(os.path.basename(path)):
        return False
    try:
        with open(path, "rb") as file:
            return file.read(4) not in (b"", b"\x7fELF", b"\xcf\xfa\xed\xfe")
    except OSError:
        return True


def live_places(
    root: Path,
    cwd: str,
    env: Mapping[str, str],
    worktrees: Iterable[Path | str],
    gaps: Mapping[bytes, Gap],
    since: float = 0.0,
    earlier_runs: Callable[[], Sequence[tuple[float, float]]] = tuple,
) -> Places:
    """Gives the places for one call of a live run.

    `gaps` are the latest checkpoint's, those of nested repos included. `since` is its start.

    A file that no checkpoint has may be overwritten unasked if this run has written it before,
    or if it is small and was written between the start and the end of one of the `earlier_runs`.
    """
    folds_case, spelling = system.folds_case(root), _DiskSpelling()

    def real(path: str | Path) -> str:
        resolved = os.path.realpath(os.path.join(root, path))
        return spelling.of_path(resolved) if folds_case else resolved

    home = real(env.get("HOME") or os.path.expanduser("~"))
    variables = [(name, "") for name in _SCRATCH_VARIABLES]
    variables += [variable for traits in all_traits() for variable in traits.folder_variables]
    named = [f"{env[name]}/{below}" for name, below in variables if env.get(name)]
    folders = map(real, filter(os.path.isabs, (*usual_folders(home), *named)))
    inside = tuple(dict.fromkeys(folder for folder in folders if folder not in ("/", home)))
    return LivePlaces(
        root=real("."),
        home=home,
        cwd=real(cwd),
        inside=inside,
        worktrees=tuple(map(real, worktrees)),
        variables=env,
        folds_case=folds_case,
        gaps=gaps,
        since=since,
        earlier_runs=earlier_runs,
        spelling=spelling,
    )


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
