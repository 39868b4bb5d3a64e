"""Finds the folders of installed dependencies that a checkpoint needs."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from stepwatch.cleanroom.copying.plan import CopyPlan
from stepwatch.cleanroom.room import Room, folders_above
from stepwatch.ecosystems.file_names import DEPENDENCY_FOLDERS, METADATA_ENDINGS
from stepwatch.ecosystems.registry import ROOM_SUPPORT, active_dependency_folders, installer_of
from stepwatch.repo.git import ask_git
from stepwatch.store.trees import Gap


class DependencyFolder(NamedTuple):
    """A folder that no checkpoint holds, and that a room takes as it is now."""

    place: Path
    """Where the project, or a folder above it, has it."""
    source: Path
    """The real folder, if that is a link."""

    @property
    def caches(self) -> tuple[str, ...]:
        """The names in it that were made from the working code, and that no room may have."""
        return tuple(name for support in ROOM_SUPPORT for name in support.caches_in(self.place))

    def is_outside_repo(self, room: Room) -> bool:
        return not self.source.is_relative_to(room.original_top)


def find_dependency_folders(room: Room, plan: CopyPlan) -> list[DependencyFolder]:
    """Gives them as they are installed now, also where the checkpoint is older than the install."""
    root = room.original
    active = [each for each in active_dependency_folders(root) if room.original_top in each.parents]
    places = [*_in_project(root, plan, active), *_above_project(root, active)]
    found = {DependencyFolder(place, place.resolve()) for place in places}
    found = {each for each in found if not root.is_relative_to(each.source)}
    # A link within the repo stays a link, so its target is needed too.
    targets = [each.source for each in found if not each.is_outside_repo(room)]
    found.update(DependencyFolder(target, target) for target in targets)
    outermost: list[DependencyFolder] = []
    for folder in sorted(found):
        if not (outermost and outermost[-1].place in folder.place.parents):
            outermost.append(folder)
    return outermost


def _in_project(root: Path, plan: CopyPlan, active: list[Path]) -> Iterator[Path]:
    ignored = {path for path, gap in plan.gaps().items() if gap == Gap.IGNORED_FOLDER}
    homes = {b"", *map(os.path.dirname, plan.manifests())}
    paths = {os.path.join(home, name.encode()) for home in homes for name in DEPENDENCY_FOLDERS}
    for path in (*plan.links(), *ignored):
        if path.endswith(METADATA_ENDINGS) or installer_of(root / os.fsdecode(path)):
            paths.add(path)
    paths.update(os.fsencode(each.relative_to(root)) for each in active if root in each.parents)
    for path in paths:
        if _holds_dependencies(root, plan, path, is_ignored=path in ignored):
            yield root / os.fsdecode(path)


def _above_project(root: Path, active: list[Path]) -> Iterator[Path]:
    yield from (folder for folder in active if root not in folder.parents)
    for place in (home / name for home in folders_above(root) for name in DEPENDENCY_FOLDERS):
        if os.path.isdir(place) and _is_installed(place):
            yield place


def _holds_dependencies(root: Path, plan: CopyPlan, path: bytes, *, is_ignored: bool) -> bool:
    """Whether a path of the project's has dependencies now, and no source in the checkpoint."""
    if not os.path.isdir(os.fsencode(root) + b"/" + path):
        return False
    place = root / os.fsdecode(path)
    if place.is_symlink():
        target = place.resolve()
        if root in target.parents and not plan.is_free(os.fsencode(target.relative_to(root))):
            return False  # It leads to the project's own code.
        entry = plan.file(path)
        if entry:
            return entry.is_link
    return plan.is_free(path) and (is_ignored or _is_installed(place))


def _is_installed(place: Path) -> bool:
    """Whether an installer has made a folder. A later step may have put source in a `vendor`."""
    if installer_of(place):
        return True
    return ask_git(place.parent, "check-ignore", "-q", "--", place.name) is not None
