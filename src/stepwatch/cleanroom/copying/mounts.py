"""Puts the dependencies, the history and the rest of the repo around a filled tree."""

import os
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from stepwatch.cleanroom import namespace
from stepwatch.cleanroom.copying import history
from stepwatch.cleanroom.copying.builds import is_small_enough_to_copy
from stepwatch.cleanroom.copying.environments import add_hook, shared_installs
from stepwatch.cleanroom.copying.lent import Lent
from stepwatch.cleanroom.copying.linked import database_files
from stepwatch.cleanroom.copying.repoint import Moves
from stepwatch.cleanroom.copying.shelf import Shelf
from stepwatch.cleanroom.copying.surroundings import copy_surroundings
from stepwatch.cleanroom.room import Room
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.ecosystems.dependencies.places import active_environments, managed_environments
from stepwatch.store.repo import Repo


@dataclass
class Furnishing:
    room: Room
    layout: RoomSpec
    shelf: Shelf
    moves: Moves
    private: bool
    """In a namespace."""
    size: int = 0

    def __post_init__(self) -> None:
        self.top = self.room.top
        """What is to stand for the top of the repo."""

    def _at(self, place: Path) -> Path:
        if place.is_relative_to(self.room.original):
            return self.room.inside(place)
        return self.top / place.relative_to(self.room.original_top)

    def surround(self, lent: list[Lent]) -> None:
        room, fresh = self.room, self.layout.fresh
        if room.top == room.tree:
            return
        view = Path(tempfile.mkdtemp(dir=room.scratch))
        may_overlay = self.private and not fresh
        if may_overlay and namespace.overlay(room.original_top, view, room.scratch, [".git"]):
            self.top = view
            return
        places = {os.fsencode(each.place) for each in lent}
        self.size += copy_surroundings(room, self.moves, places, fresh=fresh)

    def lend(self, lent: Lent) -> None:
        target = self._at(lent.place)
        is_in_view = target.is_relative_to(self.top) and self.top != self.room.top
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_symlink():
            target.unlink()
        if lent.source != lent.place and not lent.is_far(self.room):
            target.symlink_to(os.path.relpath(lent.source, lent.place.parent))
            return
        if lent.source != lent.place and self.private:
            # Its scripts may name the real place, so that is the one to shield.
            target.symlink_to(lent.source)
            return
        target.mkdir(exist_ok=True)
        if not (
            self.private and namespace.overlay(lent.source, target, self.room.scratch, lent.caches)
        ):
            if is_in_view:
                copy = self.room.inside(lent.place)
                self.copy(lent, copy)
                namespace.bind(copy, target)
            else:
                self.copy(lent, target)
        add_hook(target)

    def copy(self, lent: Lent, target: Path) -> None:
        caches = {os.fsencode(lent.source / name) for name in lent.caches}
        self.shelf.mirror(lent.source, target, self.moves, lambda source, _: source in caches)

    def put_beside(self, places: dict[Path, Path]) -> list[Path]:
        """Copies what lies beside the project. Gives what is too large, and only linked to."""
        linked = []
        for source, copy in places.items():
            if is_small_enough_to_copy(source := source.resolve()):
                self.shelf.mirror(source, copy, self.moves, lambda p, _: p.endswith(b"/.git"))
            else:
                copy.symlink_to(source)
                linked.append(source)
        return linked

    def copy_database(self, file: Path, copy: Path) -> None:
        """Copies a SQLite file with its journals, into a folder that holds nothing else."""
        wanted = {os.fsencode(each) for each in (file.parent, *database_files(file))}
        self.shelf.mirror(file.parent, copy.parent, Moves(()), lambda path, _: path not in wanted)

    def lend_history(self, repo: Repo, *, is_nested: bool = False) -> None:
        top = self._at(repo.top)
        history.lay_history(repo, top, None if is_nested else self.layout.checkpoint)
        if self.private:
            history.borrow_read_only(repo, top, self.room.scratch)
        elif self.layout.for_container:
            history.copy_objects(repo, top, self.shelf)

    def cover(self, lent: list[Lent], linked: tuple[Path, ...]) -> list[Path]:
        """Puts the copy at the project's path, so that the original is out of reach.

        Gives those of the `linked` places that could only be made read-only.
        """
        room = self.room
        with namespace.held(room.state) as state, namespace.held(room.tree) as tree:
            with namespace.held(self.top) as top:
                read_only = self._shield_what_is_outside(lent, linked)
                if room.top != room.tree:
                    namespace.bind(top, room.original_top)
            namespace.bind(tree, room.original)
            if room.state.is_relative_to(room.original_top):
                room.state.mkdir(parents=True, exist_ok=True)
                namespace.bind(state, room.state)
        return read_only

    def _shield_what_is_outside(self, lent: list[Lent], linked: tuple[Path, ...]) -> list[Path]:
        room = self.room
        caches = {each.source: each.caches for each in lent}
        unseen = {f.resolve() for f in managed_environments(room.original) if self.layout.fresh}
        with ExitStack() as stack:
            # One may lie in a linked place, and the kernel stacks only so many overlays.
            sources = {
                folder: stack.enter_context(namespace.held(folder))
                for folder in self._installs_outside(lent)
            }
            read_only = [it for it in linked if not namespace.shield(it, it, room.scratch)]
            for folder, source in sources.items():
                if folder in unseen:
                    namespace.bind(Path(tempfile.mkdtemp(dir=room.scratch)), folder)
                else:
                    namespace.shield(source, folder, room.scratch, caches.get(folder, ()))
                    add_hook(folder)
        return read_only

    def _installs_outside(self, lent: list[Lent]) -> list[Path]:
        """Gives the outermost folders of dependencies and of history that lie outside the repo."""
        room, found = self.room, list[Path]()
        folders = {each.source for each in lent}
        folders.update(active_environments(room.original), shared_installs())
        if room.repo:
            folders.add(room.repo.common_dir)
        for folder in sorted({folder.resolve() for folder in folders}):
            is_covered = any(folder.is_relative_to(other) for other in (room.original_top, *found))
            # An overlay cannot keep its writes inside the folder that it covers.
            if not (is_covered or room.scratch.is_relative_to(folder)):
                found.append(folder)
        return found
