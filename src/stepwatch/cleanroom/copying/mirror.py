"""Keeps a true copy of a folder as it is now. A link, soft or hard, would write through."""

import os
import shutil
import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from stepwatch.cleanroom.copying.records import lstat_if_there, mark
from stepwatch.cleanroom.room import remove
from stepwatch.ecosystems.path_map import PathMap
from stepwatch.ecosystems.registry import ROOM_SUPPORT
from stepwatch.store.file_index import is_settled

Marks = dict[bytes, int]
_MAX_SCRIPT_SIZE = 1_000_000


@dataclass
class FolderMirror:
    """Brings a copy up to date with its source."""

    paths: PathMap
    known: Marks
    """For each copy, one number for it and its source as they last were."""
    skips: Callable[[bytes, os.stat_result], bool] = lambda source, info: False
    spared: bytes = b""
    """A copy that is someone else's to keep."""
    keeps_dates: bool = True
    """Caches go stale without them. With them, an old build may pass for a new one."""
    marks: Marks = field(default_factory=dict)
    size: int = 0

    def copy(self, source: bytes, copy: bytes) -> None:
        info = os.lstat(source)
        if copy == self.spared:
            return
        if self.skips(source, info):
            remove(copy)
            return
        self.size += info.st_blocks * 512
        there = lstat_if_there(copy)
        if stat.S_ISDIR(info.st_mode):
            self._folder(source, copy, there)
            return
        if not (there and self.known.get(copy) == hash((mark(info), mark(there)))):
            remove(copy)
            if stat.S_ISLNK(info.st_mode):
                os.symlink(self.paths.link(os.readlink(source), source, copy), copy)
            elif stat.S_ISREG(info.st_mode):
                self._file(source, copy, info)
            else:
                return
            there = os.lstat(copy)
            if not is_settled(info):
                return
        self.marks[copy] = hash((mark(info), mark(there)))

    def _folder(self, source: bytes, copy: bytes, there: os.stat_result | None) -> None:
        if not (there and stat.S_ISDIR(there.st_mode)):
            remove(copy)
            os.mkdir(copy)
        elif there.st_mode & stat.S_IRWXU != stat.S_IRWXU:
            os.chmod(copy, 0o755)
        names = os.listdir(source)
        for name in set(os.listdir(copy)).difference(names):
            remove(copy + b"/" + name)
        for name in names:
            try:
                self.copy(source + b"/" + name, copy + b"/" + name)
            except (FileNotFoundError, PermissionError):
                remove(copy + b"/" + name)

    def _file(self, source: bytes, copy: bytes, info: os.stat_result) -> None:
        shutil.copyfile(source, copy)
        is_rewritten = info.st_size < _MAX_SCRIPT_SIZE and self._repoint(copy)
        os.chmod(copy, stat.S_IMODE(info.st_mode))
        if self.keeps_dates and not is_rewritten:
            os.utime(copy, ns=(info.st_atime_ns, info.st_mtime_ns))

    def _repoint(self, copy: bytes) -> bool:
        """Turns the paths in an installed file to the copies. Says whether it had any."""
        for support in ROOM_SUPPORT:
            if self.paths.folders and support.may_name_project(copy):
                file = Path(os.fsdecode(copy))
                old = file.read_bytes()
                new = support.repoint(old, copy, self.paths)
                if new != old:
                    file.write_bytes(new)
                    return True
        return False
