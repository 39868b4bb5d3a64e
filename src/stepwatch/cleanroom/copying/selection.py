"""Decides which of a project's builds and other ignored files a room gets."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from stepwatch.cleanroom.copying.builds import (
    BuildKind,
    BuildSurvey,
    IgnoredPath,
    is_small_enough_to_copy,
)
from stepwatch.cleanroom.copying.dependencies import DependencyFolder
from stepwatch.cleanroom.copying.plan import CopyPlan
from stepwatch.cleanroom.room import Room
from stepwatch.cleanroom.spec import Isolation, RoomSpec
from stepwatch.store.objects import Objects


@dataclass
class IgnoredSelection:
    """What becomes of a project's ignored paths."""

    folders: list[DependencyFolder] = field(default_factory=list)
    files: list[bytes] = field(default_factory=list)
    """Both are taken from the project as they are now."""
    left_out: list[IgnoredPath] = field(default_factory=list)
    outdated: list[IgnoredPath] = field(default_factory=list)


def select_ignored(
    room: Room,
    plan: CopyPlan,
    objects: Objects,
    spec: RoomSpec,
    dependencies: list[DependencyFolder],
    isolation: Isolation,
) -> IgnoredSelection:
    """Decides what the room gets, and takes the outdated builds out of the plan."""
    root = room.original
    places = (each.place for each in dependencies if root in each.place.parents)
    installed = [os.fsencode(place.relative_to(root)) for place in places]
    selection = IgnoredSelection()
    for ignored in BuildSurvey(root, plan, objects, spec).ignored_paths(installed):
        place = root / os.fsdecode(ignored.path)
        if not _is_taken(ignored, place, spec, isolation):
            _leave_out(ignored, selection, plan, spec)
        elif ignored.is_folder:
            selection.folders.append(DependencyFolder(place, place))
        elif not ignored.is_saved and place.is_file():
            plan.edit(ignored.path, None)
            plan.add_folder(os.path.dirname(ignored.path))
            selection.files.append(ignored.path)
    return selection


def _is_taken(ignored: IgnoredPath, place: Path, spec: RoomSpec, isolation: Isolation) -> bool:
    if not (ignored.is_current or spec.includes_outdated):
        return False
    if spec.fresh and not ignored.is_saved:
        return False
    if ignored.is_folder and isolation != Isolation.NAMESPACE:
        return is_small_enough_to_copy(place)
    return True


def _leave_out(
    ignored: IgnoredPath, selection: IgnoredSelection, plan: CopyPlan, spec: RoomSpec
) -> None:
    is_a_build = ignored.kind != BuildKind.OTHER
    selection.left_out.append(ignored)
    if not ignored.is_current and (is_a_build or ignored.path in spec.needed):
        selection.outdated.append(ignored)
    if is_a_build:
        plan.edit(ignored.path, None)
