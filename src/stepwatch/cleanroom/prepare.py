"""Turns a room into a place where checks can run: the checkpoint plus installed dependencies."""

import hashlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path

from stepwatch.cleanroom import namespace
from stepwatch.cleanroom.copying.beside import reached_beside
from stepwatch.cleanroom.copying.build_cache import BuildCache
from stepwatch.cleanroom.copying.builds import IgnoredPath
from stepwatch.cleanroom.copying.dates import date_as_in_project, needs_project_dates
from stepwatch.cleanroom.copying.dependencies import DependencyFolder, find_dependency_folders
from stepwatch.cleanroom.copying.fill import FilledFolder, fill
from stepwatch.cleanroom.copying.linked import LinkedFiles, find_linked
from stepwatch.cleanroom.copying.mounts import Mounts
from stepwatch.cleanroom.copying.notes import room_notes
from stepwatch.cleanroom.copying.plan import CopyPlan
from stepwatch.cleanroom.copying.planned_copy import PlannedCopy, refresh_installed_copies
from stepwatch.cleanroom.copying.records import load, save, wait_for_later_date
from stepwatch.cleanroom.copying.selection import select_ignored
from stepwatch.cleanroom.copying.settings_files import repoint_settings
from stepwatch.cleanroom.copying.variables import check_variables
from stepwatch.cleanroom.room import Room, remove
from stepwatch.cleanroom.spec import Isolation, RoomSpec
from stepwatch.cleanroom.write_guard import MOUNT, WriteGuard
from stepwatch.ecosystems.path_map import PathMap
from stepwatch.ecosystems.project_copy import OwnInstalls, ProjectCopy
from stepwatch.ecosystems.registry import ROOM_SUPPORT, chosen_folders, installs_elsewhere
from stepwatch.store.objects import Objects
from stepwatch.store.snapshot import File, Snapshot

_MAX_DATABASE_SIZE = 500_000_000


@dataclass(frozen=True)
class PreparedRoom:
    """Where and how a check is to start."""

    folder: Path
    env: dict[str, str]
    isolation: str
    notes: tuple[str, ...]
    paths: PathMap
    """Turns a path of the project's into the copy's."""
    users_folders: tuple[Path, ...]
    """The project's repo and its dependencies, which no check may write to."""
    left_out: tuple[IgnoredPath, ...]
    outdated: tuple[IgnoredPath, ...]
    """Those of `left_out` that the copy would have if they were built from its source."""
    link_names: tuple[str, ...]
    """Of the links that lead from the project to the user's files elsewhere."""
    own_installs: tuple[OwnInstalls, ...]
    guard: WriteGuard


def prepare_room(room: Room, objects: Objects, spec: RoomSpec) -> PreparedRoom:
    """Fills a room. A process can do that only once, since it may move into a namespace."""
    remove(room.scratch)
    room.scratch.mkdir()
    isolation = Isolation.COPY
    if spec.for_container:
        isolation = Isolation.CONTAINER
    elif namespace.is_wanted() and namespace.enter(room.scratch):
        isolation = Isolation.NAMESPACE
    try:
        return _Preparation(room, objects, spec, isolation).carry_out()
    except PermissionError:  # A check in a container ran as another user.
        room.start_over()
        return _Preparation(room, objects, spec, isolation).carry_out()


class _Preparation:
    """Works out what a room is to hold, and then puts it there."""

    def __init__(self, room: Room, objects: Objects, spec: RoomSpec, isolation: Isolation) -> None:
        self._room = room
        self._objects = objects
        self._spec = spec
        self._isolation = isolation
        self._cache = BuildCache(room.folder, isolation)
        self._cache.take_back_all()
        room.tidy()

        self._filled = load(room.folder / "made", dict[bytes, FilledFolder])
        known = {path: folder.listing for path, folder in self._filled.items()}
        self._plan = plan = CopyPlan(objects, spec.checkpoint, known)
        for path, file in sorted(spec.edits.items(), key=lambda edit: edit[1] is not None):
            plan.edit(path, file)

        installed = find_dependency_folders(room, plan)
        self._ignored = select_ignored(room, plan, objects, spec, installed, isolation)
        self._dependencies = installed + self._ignored.folders
        self._linked = find_linked(
            room, plan, self._ignored.folders, [] if spec.fresh else installed
        )
        self._outside: dict[Path, Path] = {}
        self._databases: dict[Path, Path] = {}
        if isolation == Isolation.COPY:
            self._databases = _database_copies(room, self._linked)
            if not spec.fresh:
                self._outside = _copies_of_chosen_folders(room, self._dependencies)
        self._paths = self._path_map()

    def carry_out(self) -> PreparedRoom:
        room, plan, spec = self._room, self._plan, self._spec
        copy = PlannedCopy(
            room,
            plan,
            self._objects,
            spec,
            self._cache,
            self._isolation,
            self._dependencies,
            self._paths,
        )
        # Both compare the plan with the project, so they come before its paths are changed.
        own_installs = () if spec.fresh else _own_installs(copy)
        outdated = [each.path for each in self._ignored.outdated]
        notes = room_notes(room, plan, self._dependencies, spec, outdated)

        size = self._fill_tree(copy)
        mounts = Mounts(room, spec, self._cache, self._paths, self._isolation)
        linked_beside = self._add_the_rest(mounts, copy)
        env = check_variables(room, spec, copy)
        (room.folder / "size").write_text(str(size + mounts.size + self._cache.size))
        # Otherwise a check's first write might leave a file's mark as it is.
        wait_for_later_date(room.scratch)

        guard = WriteGuard()
        users_folders: tuple[Path, ...] = ()
        if copy.in_namespace:
            read_only = mounts.cover_project(self._dependencies, self._linked.places)
            if read_only:
                guard = WriteGuard(MOUNT, tuple(read_only), link_names=self._linked.link_names)
        else:
            users_folders = (*_users_folders(room, copy), *self._linked.places, *linked_beside)
        return PreparedRoom(
            folder=copy.start_folder,
            env=env,
            isolation="namespace" if copy.in_namespace else "copy",
            notes=notes,
            paths=self._paths,
            users_folders=users_folders,
            left_out=tuple(self._ignored.left_out),
            outdated=tuple(self._ignored.outdated),
            link_names=self._linked.link_names,
            own_installs=own_installs,
            guard=guard,
        )

    def _path_map(self) -> PathMap:
        """Gives where each folder is copied to. In a namespace, all keep their paths."""
        room = self._room
        if self._isolation == Isolation.NAMESPACE:
            return PathMap()
        pairs = [
            (each.source, room.inside(each.place))
            for each in self._dependencies
            if each.is_outside_repo(room) and not self._spec.fresh
        ]
        pairs += [*(self._databases | self._outside).items(), (room.original_top, room.top)]
        return PathMap(tuple((os.fsencode(source), os.fsencode(copy)) for source, copy in pairs))

    def _fill_tree(self, copy: ProjectCopy) -> int:
        """Writes the checkpoint's own files, and gives their size."""
        room = self._room
        self._clear_places_of_dependencies()
        if not copy.in_namespace:
            self._repoint_links()
        repoint_settings(self._plan, self._objects, self._spec, self._paths)
        # A build tool may take up only a file that is newer than its last build.
        wait_for_later_date(room.scratch)
        filled = fill(room.tree, self._plan, self._filled)
        if needs_project_dates(self._plan, copy):
            date_as_in_project(room.original, room.tree, filled, self._objects, self._spec)
        save(room.folder / "made", filled)
        return sum(folder.size for folder in filled.values())

    def _clear_places_of_dependencies(self) -> None:
        """Takes the links that stand for dependencies out of the plan, and adds their parents."""
        root = self._room.original
        for place in (each.place for each in self._dependencies if root in each.place.parents):
            path = os.fsencode(place.relative_to(root))
            if self._plan.file(path):
                self._plan.edit(path, None)
            if not self._spec.fresh:
                self._plan.add_folder(os.path.dirname(path))

    def _repoint_links(self) -> None:
        """Has the plan's links lead to the copy where they led to the project."""
        original, tree = os.fsencode(self._room.original), os.fsencode(self._room.tree)
        for path, target in self._plan.links().items():
            new_target = self._paths.link(target, original + b"/" + path, tree + b"/" + path)
            if new_target != target:
                self._plan.edit(path, File(stat.S_IFLNK, new_target))

    def _add_the_rest(self, mounts: Mounts, copy: ProjectCopy) -> list[Path]:
        """Adds what no checkpoint holds. Gives what lies beside the project and is linked to."""
        room, plan, spec = self._room, self._plan, self._spec
        mounts.add_rest_of_repo(self._dependencies)
        for source, place in self._outside.items():
            mounts.copy_outside_folder(source, place)
        for database in self._databases.keys() & self._linked.databases.values():
            mounts.copy_database(database, self._databases[database])
        mounts.copy_files([*plan.large_files(room.original), *self._ignored.files])
        if not spec.fresh:
            for folder in self._dependencies:
                mounts.add_dependencies(folder)
            for path in filter(plan.is_free, plan.build_folders()):
                self._cache.restore(room.tree / os.fsdecode(path))
        mounts.add_histories(plan)
        refresh_installed_copies(copy)
        if spec.judged is None or self._isolation != Isolation.COPY:
            return []
        return mounts.copy_beside(reached_beside(room, plan, Snapshot(self._objects, spec.judged)))


def _own_installs(copy: ProjectCopy) -> tuple[OwnInstalls, ...]:
    return tuple(filter(None, (support.own_installs(copy) for support in ROOM_SUPPORT)))


def _users_folders(room: Room, copy: ProjectCopy) -> list[Path]:
    """Gives the repo, which comes first, and all folders of dependencies that a check may reach."""
    folders = [room.original_top]
    if room.repo:
        folders.append(room.repo.common_dir)
    folders += [*copy.dependency_folders, *installs_elsewhere(room.original)]
    return folders + [folder for support in ROOM_SUPPORT for folder in support.named_folders(copy)]


def _copies_of_chosen_folders(room: Room, known: list[DependencyFolder]) -> dict[Path, Path]:
    """Gives where a plain copy keeps the dependencies outside the repo that variables name."""
    copied = room.original_top, *(each.source for each in known)
    copies: dict[Path, Path] = {}
    for folder in chosen_folders(room.original):
        is_copied = any(folder.resolve().is_relative_to(other) for other in copied)
        holds_ours = any(inner.is_relative_to(folder) for inner in (room.original, room.state))
        if not (is_copied or holds_ours):
            copies[folder] = room.folder / "active" / str(len(copies)) / folder.name
    return copies


def _database_copies(room: Room, linked: LinkedFiles) -> dict[Path, Path]:
    """Gives where a plain copy keeps its own copies of linked databases.

    A guard alone would not do, since SQLite may have to write in order to read.
    """
    copies = {}
    for spelling, file in linked.databases.items():
        if file.stat().st_size <= _MAX_DATABASE_SIZE and os.access(file.parent, os.R_OK):
            key = hashlib.sha256(os.fsencode(file)).hexdigest()[:16]
            copies[spelling] = room.folder / "databases" / key / file.name
    return copies
