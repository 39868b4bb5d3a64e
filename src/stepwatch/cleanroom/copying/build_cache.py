"""What is worth keeping beside a checkpoint: copies of dependencies, and the room's own builds.

All of it is put away before a room is filled and brought out only if wanted, so a fresh run sees
none of it and destroys none of it.
"""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from stepwatch.cleanroom.copying.mirror import Marks, Mirror
from stepwatch.cleanroom.copying.records import load, save
from stepwatch.cleanroom.copying.repoint import Moves
from stepwatch.cleanroom.room import make_folders, remove

_KEPT_FOR = 7 * 24 * 3600


class _Item(msgspec.Struct):
    place: bytes
    is_out: bool
    used: float
    size: int = 0


class Shelf:
    def __init__(self, room: Path) -> None:
        self._room, self._folder = room, room / "shelf"
        self._folder.mkdir(exist_ok=True)
        self._items = load(self._folder / "items", dict[str, _Item])
        self.use = ""
        """What is made for one use, such as a build at one path, is not fit for another."""

    def put_away(self) -> None:
        for key, item in reversed([*self._items.items()]):
            place = self._room.resolve() / os.fsdecode(item.place)
            with suppress(OSError):
                # Through a link that a check left, this would move the user's own folder.
                if item.is_out and place.resolve() == place:
                    place.rename(self._folder / key)
            item.is_out = False
            if time.time() - item.used > _KEPT_FOR:
                del self._items[key]
                remove(self._folder / key)
                remove(self._folder / f"{key}.marks")
        save(self._folder / "items", self._items)

    def bring_out(self, place: Path) -> str:
        """Puts there what was there last time, if anything."""
        relative = os.fsencode(place.relative_to(self._room))
        key = hashlib.sha256(self.use.encode() + b"\0" + relative).hexdigest()[:16]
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
        moves: Moves,
        skips: Callable[[bytes, os.stat_result], bool] = lambda source, info: False,
    ) -> None:
        key = self.bring_out(place)
        record = self._folder / f"{key}.marks"
        mirror = Mirror(moves, load(record, Marks), skips)
        mirror.copy(os.fsencode(source), os.fsencode(place))
        if mirror.marks != mirror.known:
            save(record, mirror.marks)
        self._items[key].size = mirror.size
        save(self._folder / "items", self._items)

    @property
    def size(self) -> int:
        return sum(item.size for item in self._items.values())
