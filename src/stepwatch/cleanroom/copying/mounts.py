"""Puts the dependencies, the history and the rest of the repo around a filled tree."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from stepwatch.cleanroom import namespace
from stepwatch.cleanroom.copying import history
from stepwatch.cleanroom.copying.build_cache import BuildCache
from stepwatch.cleanroom.copying.builds import is_small_enough_to_copy
from stepwatch.cleanroom.copying.dependencies import DependencyFolder
from stepwatch.cleanroom.copying.linked import database_files
from stepwatch.cleanroom.copying.plan import CopyPlan
from stepwatch.cleanroom.copying.surroundings import copy_surroundings
from stepwatch.cleanroom.room import Room
from stepwatch.cleanroom.spec import Isolation, RoomSpec
from stepwatch.ecosystems.path_map import PathMap
from stepwatch.ecosystems.registry import ROOM_SUPPORT, installs_elsewhere
from stepwatch.repo.repository import Repo
from stepwatch.store.trees import Gap


class Mounts:
    """Adds to a room by an overlay where a namespace allows one, and else by a copy."""

    def __init__(
        self, room: Room, spec: RoomSpec, cache: BuildCache, paths: PathMap, isolation: Isolation
    ) -> None:
        self._room = room
        self._spec = spec
        self._cache = cache
        self._paths = paths
        self._in_namespace = isolation == Isolation.NAMESPACE
        self._top = room.top
        """What is to stand for the top of the repo: the room's own folder, or an overlay."""
        self.size = 0
        """Of what has been copied of the rest of the repo."""

    def add_rest_of_repo(self, dependencies: list[DependencyFolder]) -> None:
        """Adds what lies around a project that is one folder of a larger repo."""
        room, fresh = self._room, self._spec.fresh
        if room.top == room.tree:
            return
        view = Path(tempfile.mkdtemp(dir=room.scratch))
        may_overlay = self._in_namespace and not fresh
        if may_overlay and namespace.overlay(room.original_top, view, room.scratch, [".git"]):
            self._top = view
        else:
            places = {os.fsencode(each.place) for each in dependencies}
            self.size = copy_surroundings(room, self._paths, places, fresh=fresh)

    def add_dependencies(self, folder: DependencyFolder) -> None:
        """Shows a folder of dependencies at its place in the room."""
        target = self._in_room(folder.place)
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_symlink():
            target.unlink()
        is_link = folder.source != folder.place
        if is_link and not folder.is_outside_repo(self._room):
            target.symlink_to(os.path.relpath(folder.source, folder.place.parent))
        elif is_link and self._in_namespace:
            # Its scripts may name the real place, so that is the one to protect.
            target.symlink_to(folder.source)
        else:
            target.mkdir(exist_ok=True)
            self._overlay_or_copy(folder, target)
            _add_probes(target)

    def copy_outside_folder(self, source: Path, target: Path) -> None:
        """Copies a folder of dependencies that has no place in the repo."""
        self._copy(DependencyFolder(source, source.resolve()), target)
        _add_probes(target)

    def copy_files(self, paths: Iterable[bytes]) -> None:
        """Copies files of the project that no checkpoint holds, as they are now."""
        for path in paths:
            file = self._room.original / os.fsdecode(path)
            self._cache.mirror(file, self._room.inside(file), PathMap())

    def copy_beside(self, copies: dict[Path, Path]) -> list[Path]:
        """Copies what lies beside the project. Gives what is too large, and only linked to."""
        linked = []
        for spelling, copy in copies.items():
            source = spelling.resolve()
            if is_small_enough_to_copy(source):
                self._cache.mirror(source, copy, self._paths, lambda p, _: p.endswith(b"/.git"))
            else:
                copy.symlink_to(source)
                linked.append(source)
        return linked

    def copy_database(self, file: Path, copy: Path) -> None:
        """Copies a SQLite file with its journals, into a folder that holds nothing else."""
        wanted = {os.fsencode(each) for each in (file.parent, *database_files(file))}
        self._cache.mirror(file.parent, copy.parent, PathMap(), lambda path, _: path not in wanted)

    def add_histories(self, plan: CopyPlan) -> None:
        """Gives a `.git` to the project's repo, and to each repo inside the project."""
        room = self._room
        if room.repo:
            history.make_git_folder(room.repo, self._in_room(room.repo.top), self._spec.checkpoint)
            self._add_objects(room.repo)
        markers = (path for path, gap in plan.gaps().items() if gap == Gap.GIT)
        tops = ((room.original / os.fsdecode(marker)).parent for marker in markers)
        for repo in filter(None, map(Repo.at, tops)):
            history.make_git_folder(repo, self._in_room(repo.top))
            self._add_objects(repo)

    def cover_project(
        self, dependencies: list[DependencyFolder], linked: tuple[Path, ...]
    ) -> list[Path]:
        """Puts the copy at the project's path, so that the original is out of reach.

        Gives those of the `linked` places that could only be made read-only.
        """
        room = self._room
        with namespace.pinned(room.state) as state, namespace.pinned(room.tree) as tree:
            with namespace.pinned(self._top) as top:
                read_only = self._protect_what_is_outside(dependencies, linked)
                if room.top != room.tree:
                    namespace.bind(top, room.original_top)
            namespace.bind(tree, room.original)
            if room.state.is_relative_to(room.original_top):
                room.state.mkdir(parents=True, exist_ok=True)
                namespace.bind(state, room.state)
        return read_only

    def _in_room(self, place: Path) -> Path:
        if place.is_relative_to(self._room.original):
            return self._room.inside(place)
        return self._top / place.relative_to(self._room.original_top)

    def _overlay_or_copy(self, folder: DependencyFolder, target: Path) -> None:
        room = self._room
        if self._in_namespace and namespace.overlay(
            folder.source, target, room.scratch, folder.caches
        ):
            return
        if self._top != room.top and target.is_relative_to(self._top):
            # What is written to the overlay of the repo would not last until the next check.
            copy = room.inside(folder.place)
            self._copy(folder, copy)
            namespace.bind(copy, target)
        else:
            self._copy(folder, target)

    def _copy(self, folder: DependencyFolder, target: Path) -> None:
        caches = {os.fsencode(folder.source / name) for name in folder.caches}
        self._cache.mirror(folder.source, target, self._paths, lambda source, _: source in caches)

    def _add_objects(self, repo: Repo) -> None:
        """Keeps a repo's objects in reach, where the path of the user's own will lead nowhere."""
        top = self._in_room(repo.top)
        if self._in_namespace:
            history.mount_objects(repo, top, self._room.scratch)
        elif self._spec.for_container:
            history.copy_objects(repo, top, self._cache)

    def _protect_what_is_outside(
        self, dependencies: list[DependencyFolder], linked: tuple[Path, ...]
    ) -> list[Path]:
        """Keeps checks from altering these places. Gives the linked ones that deny their writes."""
        room = self._room
        caches = {each.source: each.caches for each in dependencies}
        hidden: set[Path] = set()
        if self._spec.fresh:
            for support in ROOM_SUPPORT:
                hidden.update(map(Path.resolve, support.managed_folders(room.original)))
        with ExitStack() as stack:
            # One may lie in a linked place, and the kernel stacks only so many overlays.
            sources = {
                folder: stack.enter_context(namespace.pinned(folder))
                for folder in self._folders_outside(dependencies)
            }
            read_only = [each for each in linked if not namespace.protect(each, each, room.scratch)]
            for folder, source in sources.items():
                if folder in hidden:
                    namespace.bind(Path(tempfile.mkdtemp(dir=room.scratch)), folder)
                else:
                    namespace.protect(source, folder, room.scratch, caches.get(folder, ()))
                    _add_probes(folder)
        return read_only

    def _folders_outside(self, dependencies: list[DependencyFolder]) -> list[Path]:
        """Gives the outermost folders of dependencies and of history that lie outside the repo."""
        room = self._room
        folders = [*(each.source for each in dependencies), *installs_elsewhere(room.original)]
        if room.repo:
            folders.append(room.repo.common_dir)
        found: list[Path] = []
        for folder in sorted({folder.resolve() for folder in folders}):
            is_covered = any(folder.is_relative_to(other) for other in (room.original_top, *found))
            # An overlay cannot keep its writes inside the folder that it covers.
            if not (is_covered or room.scratch.is_relative_to(folder)):
                found.append(folder)
        return found


def _add_probes(folder: Path) -> None:
    for support in ROOM_SUPPORT:
        support.add_probe(folder)
