"""The rest of the repo, as it is now, for a project that is one folder of a larger one."""

import os
import stat

from stepwatch.cleanroom.copying.mirror import FolderMirror, Marks
from stepwatch.cleanroom.copying.records import load, save
from stepwatch.cleanroom.room import Room
from stepwatch.ecosystems.file_names import DEPENDENCY_FOLDERS, IGNORED_FOLDERS
from stepwatch.ecosystems.path_map import PathMap
from stepwatch.repo.git import ask_git

_INSTALLED = {name.encode() for name in DEPENDENCY_FOLDERS}
_ALWAYS_INSTALLED = {name.encode() for name in IGNORED_FOLDERS if name in DEPENDENCY_FOLDERS}
_BUILT = {b"dist", b"build", b"lib", b"out", b"generated"}
"""A sibling package is often imported from these."""
_MAX_FILE_SIZE = 50_000_000


def copy_surroundings(room: Room, paths: PathMap, skipped: set[bytes], *, fresh: bool) -> int:
    """Copies them, and gives their size. Of ignored folders it takes those that code may import."""
    top, project = os.fsencode(room.original_top) + b"/", os.fsencode(room.original)
    options = "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    listed = (ask_git(room.original_top, "ls-files", *options) or b"").split(b"\0")
    ignored = {top + path[:-1] for path in listed if path.endswith(b"/")}
    wanted = set() if fresh else _INSTALLED | _BUILT
    left_out = {top + b".git", os.fsencode(room.state.parent), *skipped}

    def skips(source: bytes, info: os.stat_result) -> bool:
        if source in left_out or source.endswith(b"/.git"):
            return True
        if not stat.S_ISDIR(info.st_mode):
            return info.st_size > _MAX_FILE_SIZE
        name = source.rpartition(b"/")[2]
        if project.startswith(source + b"/") or name in wanted:
            return False
        return source in ignored or name in _ALWAYS_INSTALLED

    record = room.folder / "surroundings"
    mirror = FolderMirror(
        paths, load(record, Marks), skips, os.fsencode(room.tree), keeps_dates=False
    )
    mirror.copy(top[:-1], os.fsencode(room.top))
    save(record, mirror.marks)
    return mirror.size
