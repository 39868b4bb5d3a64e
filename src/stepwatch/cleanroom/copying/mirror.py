"""Keeps a true copy of a folder as it is now. A link, soft or hard, would write through."""

import os
import shutil
import stat
from collections.abc import Callable
from dataclasses import dataclass, field

from stepwatch.cleanroom.copying.records import mark
from stepwatch.cleanroom.copying.repoint import Moves
from stepwatch.cleanroom.room import remove
from stepwatch.store.contents import is_settled

Marks = dict[bytes, int]
_LARGEST_SCRIPT = 1_000_000


@dataclass
class Mirror:
    moves: Moves
    known: Marks
    """For each copy, one number for it and its source as they last were."""
    skips: Callable[[bytes, os.stat_result], bool] = lambda source, info: False
    spared: bytes = b""
    """A copy that is someone else's to keep."""
    keeps_dates: bool = True
    """Bytecode goes stale without them. With them, an old build may pass for a new one."""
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
        try:
            there: os.stat_result | None = os.lstat(copy)
        except FileNotFoundError:
            there = None
        if stat.S_ISDIR(info.st_mode):
            self._folder(source, copy, there)
            return
        if not (there and self.known.get(copy) == hash((mark(info), mark(there)))):
            remove(copy)
            if stat.S_ISLNK(info.st_mode):
                os.symlink(self.moves.link(os.readlink(source), source, copy), copy)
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
        is_same = True
        if info.st_size < _LARGEST_SCRIPT and self.moves.may_rewrite(copy):
            with open(copy, "r+b") as file:
                text = self.moves.text(old := file.read(), copy)
                if not (is_same := text == old):
                    file.seek(0)
                    file.truncate(file.write(text))
        os.chmod(copy, stat.S_IMODE(info.st_mode))
        if self.keeps_dates and is_same:
            os.utime(copy, ns=(info.st_atime_ns, info.st_mtime_ns))
