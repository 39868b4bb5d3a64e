"""Turns one file into a tree entry, and remembers it so that it is not read twice."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from stepwatch.files import replace_file
from stepwatch.store.objects import Objects, object_id
from stepwatch.store.read_log import ReadLog
from stepwatch.store.trees import Gap, TreeEntry

_MAX_HASHED_BYTES = 1 << 31


def stamp(info: os.stat_result) -> int:
    """Gives a number that changes whenever a file does.

    Size and mtime alone miss an edit in the same second; ctime cannot be set back.
    """
    return hash((info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino, info.st_mode))


def is_settled(info: os.stat_result) -> bool:
    """Whether a file's last change is old enough for its `stamp` to be relied on.

    A second write in the same tick of the file system's clock would leave the same stamp.
    """
    tick = 25_000_000 if info.st_ctime_ns % 1_000_000_000 else 2_000_000_000
    return time.time_ns() - info.st_ctime_ns > tick


def read_entry(
    path: bytes, info: os.stat_result, limit: int, folder: int | None = None
) -> tuple[int, bytes] | Gap:
    """Reads the mode and bytes of a file or link. It never follows a link or waits on a pipe."""
    try:
        if stat.S_ISLNK(info.st_mode):
            return stat.S_IFLNK, os.readlink(path, dir_fd=folder)
        if not stat.S_ISREG(info.st_mode):
            return Gap.SPECIAL
        if info.st_size > limit:
            return Gap.TOO_LARGE
        handle = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            data = b""
            while piece := os.read(handle, max(info.st_size - len(data), 4096)):
                data += piece
                if len(data) > limit:
                    return Gap.TOO_LARGE
        finally:
            os.close(handle)
    except FileNotFoundError:
        raise
    except OSError:
        return Gap.UNREADABLE
    return info.st_mode, data


def entry_on_disk(path: bytes) -> TreeEntry | None:
    """Gives the entry that a file of any size would have, and stores nothing."""
    try:
        return unstored_entry(path, os.lstat(path))
    except OSError:
        return None


def unstored_entry(path: bytes, info: os.stat_result, folder: int | None = None) -> TreeEntry:
    """Reads a file of any size, and gives its entry. `path` may be from an open `folder`."""
    found = read_entry(path, info, _MAX_HASHED_BYTES, folder)
    if isinstance(found, Gap):
        return TreeEntry.marker(found)
    mode, data = found
    return TreeEntry(mode, object_id(b"blob", data))


class _StoredIndex(msgspec.Struct):
    files: dict[bytes, tuple[int, str]] = {}
    trees: list[str] = []


def _load(index: Path) -> _StoredIndex:
    try:
        return msgspec.msgpack.decode(index.read_bytes(), type=_StoredIndex)
    except (OSError, msgspec.MsgspecError):
        return _StoredIndex()


def indexed_stamps(index: Path) -> Iterator[tuple[bytes, int]]:
    """Yields each file that was last read, with its `stamp` then."""
    for path, (mark, _) in _load(index).files.items():
        yield path, mark


def indexed_ids(index: Path) -> dict[bytes, str]:
    """Gives each file that was last read, with the id of its content."""
    return {path: id for path, (_, id) in _load(index).files.items()}


def trim_index(index: Path, kept: set[str]) -> None:
    """Drops from the index all objects but these.

    Call it before any object is removed: the index must never name one that is gone.
    """
    loaded = _load(index)
    index.unlink(missing_ok=True)
    files = {path: known for path, known in loaded.files.items() if known[1] in kept}
    with suppress(OSError):
        trimmed = _StoredIndex(files, [tree for tree in loaded.trees if tree in kept])
        replace_file(index, msgspec.msgpack.encode(trimmed))


class FileIndex:
    """Knows the id of each file that was read, for as long as its `stamp` stays.

    The index on disk is only a cache, and names only objects that are safely stored.
    """

    def __init__(self, objects: Objects, index: Path) -> None:
        self._objects, self._path = objects, index
        loaded = _load(index)
        self._files = loaded.files
        self._fresh: dict[bytes, tuple[int, str]] = {}
        self._changed = False
        self._read_log = ReadLog(index.parent)
        objects.assume(id for _, id in loaded.files.values())
        objects.assume(iter(loaded.trees))

    @property
    def is_empty(self) -> bool:
        return not self._files

    def some_paths(self, count: int) -> list[bytes]:
        return list(islice(self._files, count))

    def entry(self, root: bytes, path: bytes, info: os.stat_result, limit: int) -> TreeEntry:
        """Gives a file's entry. It reads and stores the file only if that has changed."""
        mark, known = stamp(info), self._files.get(path)
        if known and known[0] == mark and info.st_size <= limit:
            self._fresh[path] = known
            if self._read_log.is_new:
                self._read_log.add(info.st_ino, path, known[1])
            mode = stat.S_IFLNK if stat.S_ISLNK(info.st_mode) else info.st_mode
            return TreeEntry(mode, known[1])
        settled = is_settled(info)
        found = read_entry(root + path, info, limit)
        if found == Gap.TOO_LARGE:
            return TreeEntry.marker(Gap.TOO_LARGE, mark)
        if isinstance(found, Gap):
            return TreeEntry.marker(found)
        mode, data = found
        id = self._objects.write(b"blob", data)
        if not settled:
            mark = 0  # It matches no stamp, so the file is read again next time.
        self._fresh[path] = mark, id
        self._read_log.add(info.st_ino, path, id)
        self._changed = True
        return TreeEntry(mode, id)

    def forget(self, path: bytes) -> None:
        self._files.pop(path, None)

    def commit(self, *, whole_tree: bool) -> None:
        """Keeps what was learnt during a batch of objects, once that is stored."""
        self._read_log.write()
        if whole_tree:
            self._files = self._fresh
        else:
            self._files.update(self._fresh)
        self._fresh = {}

    def abort(self) -> None:
        """Forgets what was learnt during a batch of objects that failed."""
        self._fresh = {}

    def save(self, trees: list[str]) -> None:
        """Writes the index to disk, with these trees that are known to be stored."""
        if self._changed:
            with suppress(OSError):
                self._objects.sync()
                replace_file(self._path, msgspec.msgpack.encode(_StoredIndex(self._files, trees)))
                self._changed = False
