"""A log of which file on disk each saved entry was read from.

A checkpoint has paths and bytes, so it cannot tell a saved file that was renamed and then edited
from one that was moved in and never saved. The inode does, since it stays with a file.
"""

import hashlib
import struct
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_RECORD = struct.Struct("<Qd8s")


class FileRead(NamedTuple):
    """That an inode was read at some time, and the `entry_mark` of what it held."""

    inode: int
    at: float
    mark: bytes


def entry_mark(path: bytes, id: str) -> bytes:
    """Gives a short digest of a path together with its content's id."""
    return hashlib.blake2b(path + id.encode(), digest_size=8).digest()


class ReadLog:
    """The log in one state folder. Records are only ever appended."""

    def __init__(self, state: Path) -> None:
        self._file = state / "readings"
        self._unwritten = bytearray()
        self.is_new = not self._file.exists()
        """Whether it lacks even the files that the index has."""

    def add(self, inode: int, path: bytes, id: str) -> None:
        self._unwritten += _RECORD.pack(inode, time.time(), entry_mark(path, id))

    def write(self) -> None:
        """Appends what was added. If the disk is full, that waits for the next time."""
        if not self._unwritten:
            return
        with suppress(OSError), self._file.open("ab") as file:
            torn = file.tell() % _RECORD.size
            if torn:
                file.truncate(file.tell() - torn)
            file.write(self._unwritten)
            file.flush()
            self._unwritten.clear()
            self.is_new = False

    def of(self, inodes: Collection[int]) -> tuple[dict[int, list[FileRead]], float]:
        """Gives the reads of these inodes, and the time at which the log begins."""
        try:
            data = self._file.read_bytes()
        except FileNotFoundError:
            data = b""
        found: dict[int, list[FileRead]] = {inode: [] for inode in inodes}
        for record in _RECORD.iter_unpack(data[: len(data) - len(data) % _RECORD.size]):
            if record[0] in found:
                found[record[0]].append(FileRead(*record))
        if len(data) < _RECORD.size:
            return found, time.time()
        return found, FileRead(*_RECORD.unpack_from(data)).at
