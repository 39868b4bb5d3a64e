"""The rest of the repo, as it is now, for a project that is one folder of a larger one."""

import os
import stat

from stepwatch.cleanroom.copying.lent import NAMES
from stepwatch.cleanroom.copying.mirror import Marks, Mirror
from stepwatch.cleanroom.copying.records import load, save
from stepwatch.cleanroom.copying.repoint import Moves
from stepwatch.cleanroom.room import Room
from stepwatch.store.git import ask_project

_INSTALLED = {name.encode() for name in NAMES}
_BUILT = {b"dist", b"build", b"lib", b"out", b"generated"}
"""A sibling package is often imported from these."""
_LARGEST = 50_000_000


def copy_surroundings(room: Room, moves: Moves, lent: set[bytes], *, fresh: bool) -> int:
    """Gives their size. Of ignored folders it takes only those that an import may lead to."""
    top, project = os.fsencode(room.original_top) + b"/", os.fsencode(room.original)
    options = "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    listed = (ask_project(room.original_top, "ls-files", *options) or b"").split(b"\0")
    ignored = {top + path[:-1] for path in listed if path.endswith(b"/")}
    wanted = set() if fresh else _INSTALLED | _BUILT
    left_out = {top + b".git", os.fsencode(room.state.parent), *lent}

    def skips(source: bytes, info: os.stat_result) -> bool:
        if source in left_out or source.endswith(b"/.git"):
            return True
        if not stat.S_ISDIR(info.st_mode):
            return info.st_size > _LARGEST
        name = source.rpartition(b"/")[2]
        if project.startswith(source + b"/") or name in wanted:
            return False
        return source in ignored or name in (b"node_modules", b".venv")

    record = room.folder / "surroundings"
    mirror = Mirror(moves, load(record, Marks), skips, os.fsencode(room.tree), keeps_dates=False)
    mirror.copy(top[:-1], os.fsencode(room.top))
    save(record, mirror.marks)
    return mirror.size
