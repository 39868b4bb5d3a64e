"""Shows a room and its plan to the languages, which know nothing of the store."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from stepwatch.cleanroom.copying.build_cache import BuildCache
from stepwatch.cleanroom.copying.dependencies import DependencyFolder
from stepwatch.cleanroom.copying.linked import other_checkouts
from stepwatch.cleanroom.copying.plan import CopyPlan
from stepwatch.cleanroom.room import Room, remove
from stepwatch.cleanroom.spec import Isolation, RoomSpec
from stepwatch.ecosystems.path_map import PathMap
from stepwatch.ecosystems.project_copy import ProjectCopy
from stepwatch.ecosystems.registry import ROOM_SUPPORT
from stepwatch.repo.git import ask_git
from stepwatch.store.objects import Objects
from stepwatch.store.snapshot import Snapshot
from stepwatch.store.trees import find, walk


class PlannedCopy(ProjectCopy):
    """Answers from the plan, so it can be asked before the room is filled."""

    def __init__(
        self,
        room: Room,
        plan: CopyPlan,
        objects: Objects,
        spec: RoomSpec,
        cache: BuildCache,
        isolation: Isolation,
        dependencies: list[DependencyFolder],
        paths: PathMap,
    ) -> None:
        super().__init__(
            project=room.original,
            repo_top=room.original_top,
            tree=room.tree,
            room_folder=room.folder,
            scratch=room.scratch,
            is_fresh=spec.fresh,
            in_namespace=isolation == Isolation.NAMESPACE,
            is_for_container=isolation == Isolation.CONTAINER,
            dependency_folders=[each.source for each in dependencies],
            paths=paths,
        )
        self._room = room
        self._plan = plan
        self._objects = objects
        self._spec = spec
        self._cache = cache

    def folders(self) -> Collection[bytes]:
        return self._plan.listings.keys()

    def names_in(self, folder: bytes) -> Collection[bytes]:
        listing = self._plan.listings.get(folder)
        return listing.files.keys() if listing else ()

    def manifests(self) -> Collection[bytes]:
        return self._plan.manifests().keys()

    def has_file(self, path: bytes) -> bool:
        return self._plan.file(path) is not None

    def is_link(self, path: bytes) -> bool:
        entry = self._plan.file(path)
        return entry is not None and entry.is_link

    def read(self, path: bytes) -> bytes:
        return self._plan.read(path)

    def was_at_start(self, path: bytes) -> bool:
        return bool(Snapshot(self._objects, self._spec.start or self._spec.checkpoint).blob(path))

    def known_files_below(self, folder: bytes) -> set[bytes]:
        inside = (each for each in self.folders() if each.startswith(folder))
        paths = {each[len(folder) :] + name for each in inside for name in self.names_in(each)}
        for point in filter(None, (self._spec.start, self._spec.judged)):
            top = find(self._objects, point.tree, folder.rstrip(b"/"))
            if top and top.is_folder:
                found = walk(self._objects, top.id)
                paths.update(path for path, entry in found if not entry.is_folder)
        return paths

    def ever_committed(self, checkout: Path, below: bytes) -> set[bytes]:
        options = "-z", "--format=", "--name-only", "--relative", "--no-renames"
        log = ask_git(checkout, "log", *options, "--", os.fsdecode(below))
        return set((log or b"").split(b"\0"))

    def other_checkouts(self) -> list[Path]:
        return other_checkouts(self._room)

    def use_build_cache(self, place: Path) -> None:
        self._cache.restore(place)


def refresh_installed_copies(copy: ProjectCopy) -> None:
    """Gives the room's source to those of the project's own packages that are installed as copies.

    It writes only to the room's own copy or overlay of the dependencies.
    """
    for support in ROOM_SUPPORT:
        for source, installed in support.copied_sources(copy):
            remove(installed)
            if source.is_file():
                installed.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, installed)
