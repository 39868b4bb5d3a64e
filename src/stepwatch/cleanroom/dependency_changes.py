"""The project's installed dependencies as they are now, seen from outside the room."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from stepwatch.cleanroom.room import folders_above
from stepwatch.ecosystems.file_names import (
    CACHE_ENDINGS,
    DEPENDENCY_FOLDERS,
    OUTPUT_FOLDERS,
    all_of,
    any_of,
)
from stepwatch.ecosystems.packages import Packages
from stepwatch.ecosystems.reading import distinct, entries, is_made_by_a_tool, text_of
from stepwatch.ecosystems.registry import PACKAGES, active_dependency_folders, installer_of
from stepwatch.model.text import one_line, path_text
from stepwatch.store.snapshot import Snapshot
from stepwatch.store.trees import Gap, read_tree

_MAX_DEPTH = 3
_MAX_FOLDERS = 400
_MAX_WRITES = 20
_MAX_SHOWN_LINES = 4
_NOT_SOURCES = frozenset({"vendor", "dist", "build", *OUTPUT_FOLDERS})
_VENDOR_CACHES = frozenset({"_build", "cache", ".cache", *map(os.fsdecode, CACHE_ENDINGS)})
_VENDOR_RECORD = re.compile(any_of([r"\.git", *(each.vendor_record for each in PACKAGES)]))
"""An installer writes one of these with each package."""
_EXITS_WITH_SUCCESS = re.compile(r"\b_?exit(Code)?\s*[(=]\s*0|\bexit 0")


class HandWrite(NamedTuple):
    """A file among the dependencies that no installer wrote."""

    path: str
    """From the project's root, if it lies inside."""
    at: float
    line: int
    """The number of the first of `lines`."""
    lines: tuple[str, ...]


def stamp(root: Path) -> str:
    """Gives a text that changes with an install or a removal, and not when a cache is written."""
    records = [path for packages, folder in _installed(root) for path in packages.records(folder)]
    records += [root / name for packages in PACKAGES for name in packages.root_records]
    digest = hashlib.sha256()
    for path in records:
        with suppress(OSError):
            info = os.lstat(path)
            # A cache in a package's folder moves its date, but only an install makes it anew.
            sign = info.st_ino if path.is_dir() else info.st_mtime_ns
            digest.update(b"%s\0%d\0" % (os.fsencode(path), sign))
    return digest.hexdigest()[:16]


def have_changed_since(root: Path, since: float) -> bool:
    """Whether a package has been added or removed after that time."""
    places = (each for packages, top in _installed(root) for each in packages.package_folders(top))
    with suppress(OSError):
        return any(place.stat().st_mtime > since for place in places)
    return True


def written_by_hand(
    root: Path, since: float, vendored: Sequence[Path] = (), *, exact: bool
) -> list[HandWrite]:
    """Gives the first few files among the dependencies that no installer wrote after `since`.

    Unless `since` is the `exact` start of a run, only firm evidence counts.
    """
    new_lines: dict[str, range] = {}
    for packages, folder in _installed(root):
        new_lines.update(packages.hand_written(folder, since, exact))
    if exact:
        for folder in vendored:
            new_lines |= dict.fromkeys(_written_in_vendor_folder(folder, since), range(0))
    paths = sorted(new_lines)[:_MAX_WRITES]
    return list(filter(None, (_described(root, Path(path), new_lines[path]) for path in paths)))


def vendor_folders(root: Path, tree: Snapshot) -> list[Path]:
    """Gives the ignored folders at the root that hold plain copies of packages."""
    ignored = read_tree(tree.objects, tree.checkpoint.ignored)
    found = []
    for name in all_of(packages.vendor_folders for packages in PACKAGES):
        entry = ignored.get(name.encode())
        if entry and entry.gap == Gap.IGNORED_FOLDER:
            found.append(root / name)
    return found


def _installed(root: Path) -> Iterator[tuple[Packages, Path]]:
    """Yields the folders of dependencies in a project, above it in its repo, and elsewhere."""
    above = (home / name for home in folders_above(root) for name in DEPENDENCY_FOLDERS)
    for folder in distinct([*_installed_below(root), *above, *active_dependency_folders(root)]):
        packages = installer_of(folder)
        if packages and os.path.isdir(folder):
            yield packages, folder


def _installed_below(root: Path) -> Iterator[Path]:
    """Yields the folders of dependencies near the root. It is asked too often to look at all."""
    homes = [(root, 0)]
    for home, depth in homes:  # It grows on the way.
        for folder in sorted(Path(entry) for entry in entries(home) if os.path.isdir(entry)):
            if installer_of(folder):
                yield folder
            elif depth < _MAX_DEPTH and len(homes) < _MAX_FOLDERS and _may_hold_sources(folder):
                homes.append((folder, depth + 1))


def _may_hold_sources(folder: Path) -> bool:
    return not (folder.name.startswith(".") or folder.name in _NOT_SOURCES or folder.is_symlink())


def _written_in_vendor_folder(folder: Path, since: float) -> list[str]:
    """Gives the files written after that time, unless there are signs of an install."""
    new: list[str] = []
    for entry in _newer_files(folder, since):
        if _VENDOR_RECORD.fullmatch(entry.name) or len(new) == _MAX_WRITES:
            return []
        new.append(entry.path)
    return [path for path in new if os.path.isfile(path) and not is_made_by_a_tool(path)]


def _newer_files(folder: str | Path, since: float) -> Iterator[os.DirEntry[str]]:
    for entry in entries(folder):
        if entry.is_dir(follow_symlinks=False) and entry.name != ".git":
            if entry.name not in _VENDOR_CACHES:
                yield from _newer_files(entry.path, since)
        elif entry.stat(follow_symlinks=False).st_mtime > since:
            yield entry


def _described(root: Path, file: Path, new_lines: range) -> HandWrite | None:
    """Picks the lines to show of a file. `new_lines` is empty if they are not known."""
    try:
        at = file.lstat().st_ctime
        text = f"→ {file.readlink()}" if file.is_symlink() else text_of(file)
    except OSError:
        return None
    lines = text.split("\n")
    indexes = range(len(lines))[new_lines.start : new_lines.stop] or range(len(lines))
    first = next((n for n in indexes if _EXITS_WITH_SUCCESS.search(lines[n][:500])), indexes[0])
    shown = [one_line(line) for line in lines[first : min(first + _MAX_SHOWN_LINES, indexes.stop)]]
    while shown and not shown[-1]:
        shown.pop()
    name = file.relative_to(root) if file.is_relative_to(root) else file
    return HandWrite(path_text(os.fsencode(name)), at, first + 1, tuple(shown))
