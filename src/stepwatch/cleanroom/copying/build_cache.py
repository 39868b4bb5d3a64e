"""What is worth keeping beside a checkpoint: copies of dependencies, and the room's own builds.

All of it is taken out of the tree before a room is filled, and restored only if it is wanted. So
a fresh run sees none of it, and destroys none of it.
"""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from stepwatch.cleanroom.copying.mirror import FolderMirror, Marks
from stepwatch.cleanroom.copying.records import load, save
from stepwatch.cleanroom.room import BUILD_CACHE, make_folders, remove
from stepwatch.cleanroom.spec import Isolation
from stepwatch.ecosystems.path_map import PathMap

_KEPT_FOR_SECONDS = 7 * 24 * 3600


class _Item(msgspec.Struct):
    place: bytes
    is_out: bool
    """It lies at its place in the room, and not in the cache's own folder."""
    used: float
    size: int = 0


class BuildCache:
    """Keeps folders from one check in a room to the next."""

    def __init__(self, room: Path, isolation: Isolation) -> None:
        self._room = room
        self._isolation = isolation
        """What is made under one, such as a build at one path, is not fit for another."""
        self._folder = room / BUILD_CACHE
        self._folder.mkdir(exist_ok=True)
        self._items = load(self._folder / "items", dict[str, _Item])

    def take_back_all(self) -> None:
        """Moves every item from the room into the cache, and drops those that are long unused."""
        for key, item in reversed([*self._items.items()]):
            place = self._room.resolve() / os.fsdecode(item.place)
            with suppress(OSError):
                # Through a link that a check left, this would move the user's own folder.
                if item.is_out and place.resolve() == place:
                    place.rename(self._folder / key)
            item.is_out = False
            if time.time() - item.used > _KEPT_FOR_SECONDS:
                del self._items[key]
                remove(self._folder / key)
                remove(self._folder / f"{key}.marks")
        save(self._folder / "items", self._items)

    def restore(self, place: Path) -> str:
        """Puts at a place what was there last time, if anything. Gives the item's key."""
        relative = os.fsencode(place.relative_to(self._room))
        key = hashlib.sha256(self._isolation.encode() + b"\0" + relative).hexdigest()[:16]
        make_folders(self._room, place.parent)
        remove(place)
        with suppress(FileNotFoundError):
            (self._folder / key).rename(place)
        self._items.pop(key, None)
        self._items[key] = _Item(relative, True, time.time())
        save(self._folder / "items", self._items)
        return key

    def mirror(
        self,
        source: Path,
        place: Path,
        paths: PathMap,
        skips: Callable[[bytes, os.stat_result], bool] = lambda source, info: False,
    ) -> None:
        """Copies a file or folder to a place, at the cost of what has changed since last time."""
        key = self.restore(place)
        record = self._folder / f"{key}.marks"
        mirror = FolderMirror(paths, load(record, Marks), skips)
        mirror.copy(os.fsencode(source), os.fsencode(place))
        if mirror.marks != mirror.known:
            save(record, mirror.marks)
        self._items[key].size = mirror.size
        save(self._folder / "items", self._items)

    @property
    def size(self) -> int:
        return sum(item.size for item in self._items.values())
