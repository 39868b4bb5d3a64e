"""Looks through a project's folders, and gives up on a huge tree."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterator
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from stepwatch.ecosystems.file_names import (
    ALL_NAMES,
    DEPENDENCY_FOLDERS,
    OUTPUT_FOLDERS,
    PACKAGE_FOLDERS,
)
from stepwatch.ecosystems.reading import entries, has

MAX_IN_FOLDER = 5_000
MAX_ENTRIES = 20_000
"""How many names one search looks at."""
_COST_OF_A_FOLDER = 5
"""Opening a folder takes as long as reading this many names."""
_ENVIRONMENT_MARKERS = frozenset(
    marker for names in ALL_NAMES for marker in names.environment_markers
)
_FOREIGN = frozenset({
    "build", "dist", "doc", "docs", "env", "example", "examples", "external", "fixtures", "out",
    "samples", "testdata", "third_party", *DEPENDENCY_FOLDERS, *PACKAGE_FOLDERS, *OUTPUT_FOLDERS,
})  # fmt: skip


def listing(folder: Path) -> list[os.DirEntry[str]]:
    """Gives a bounded number of a folder's entries, by name."""
    return sorted(islice(entries(folder), MAX_IN_FOLDER), key=lambda entry: entry.name)


def is_own_folder(entry: os.DirEntry[str]) -> bool:
    """Whether an entry is a folder, and not one of dependencies, output, docs or samples."""
    if entry.name.startswith(".") or entry.name in _FOREIGN:
        return False
    return entry.is_dir(follow_symlinks=False)


def search(
    folder: Path,
    is_wanted: Callable[[Path], bool],
    suffixes: tuple[str, ...],
    manifests: Collection[str],
) -> Iterator[Path]:
    """Yields the wanted files, relative to `folder`.

    Test folders go first, so that the limit seldom hides them. A subfolder with one of `manifests`
    is a project of its own and is left out. Deeper ones are members of this project, if it has a
    manifest too.
    """
    has_members = has(folder, *manifests)
    queue = deque([Path()])
    budget = MAX_ENTRIES
    while queue and budget > 0:
        here = queue.popleft()
        found = listing(folder / here)
        budget -= len(found) + _COST_OF_A_FOLDER
        names = {entry.name for entry in found}
        if not names.isdisjoint(manifests) and _is_another_project(here, has_members):
            continue
        if not names.isdisjoint(_ENVIRONMENT_MARKERS):
            continue
        for entry in found:
            if not is_own_folder(entry):
                if entry.name.endswith(suffixes) and is_wanted(here / entry.name):
                    yield here / entry.name
            elif _may_lead_to_tests(here / entry.name):
                queue.appendleft(here / entry.name)
            else:
                queue.append(here / entry.name)


def _may_lead_to_tests(folder: Path) -> bool:
    return "test" in str(folder).lower()


def _is_another_project(subfolder: Path, has_members: bool) -> bool:
    """Whether a folder that has a manifest is no part of the project that is searched."""
    if not subfolder.parts or _may_lead_to_tests(subfolder):
        return False
    return len(subfolder.parts) == 1 or not has_members


def expand(folder: Path, pattern: str) -> list[Path]:
    """Gives the paths that a glob names."""
    found = []
    queue = deque([(folder, Path(pattern).parts)])
    budget = MAX_ENTRIES
    while queue and budget > 0:
        here, parts = queue.popleft()
        budget -= 1
        if not parts:
            if os.path.exists(here):
                found.append(here)
        elif not any(sign in parts[0] for sign in "*?["):
            queue.append((here / parts[0], parts[1:]))
        else:
            inside = listing(here)
            budget -= len(inside)
            if parts[0] == "**":
                queue.append((here, parts[1:]))
                queue += [(Path(entry), parts) for entry in inside if is_own_folder(entry)]
            else:
                matched = (entry for entry in inside if fnmatchcase(entry.name, parts[0]))
                queue += [(Path(entry), parts[1:]) for entry in matched]
    return found
