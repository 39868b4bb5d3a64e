"""Remembers digests, so that a session is read again only once it has changed."""

import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.stats.digests.digest import Digest
from stepwatch.store.project import state_home

MIN_AGE_NS = 20_000_000
"""A file's dates are coarse, so one that is younger than this may change and keep them."""
MAX_ENTRIES = 100_000
DECIDING_PACKAGES = "stats/digests", "model", "formats", "shell", "rules", "ecosystems"
"""The code that decides what a digest holds."""

_DigestsOrError = list[Digest] | str
"""A text says why it could not be read."""
_Stamp = list[int]
"""Three numbers for each file: when its inode changed, its size, and when it was written."""


class _Stored(msgspec.Struct):
    code: int
    entries: dict[bytes, tuple[_Stamp, msgspec.Raw]]


class DigestCache:
    """The digests of files that have been read before, kept in one file."""

    def __init__(self) -> None:
        self._file, self._is_changed = state_home() / "digests", False
        self._stored = _Stored(_code_stamp(), {})
        self._decode = msgspec.msgpack.Decoder(_DigestsOrError).decode
        with suppress(OSError, msgspec.MsgspecError, zlib.error):
            data = zlib.decompress(self._file.read_bytes())
            stored = msgspec.msgpack.decode(data, type=_Stored)
            if stored.code == self._stored.code:
                self._stored = stored

    def get(self, path: str, read: Callable[[Path], list[Digest]]) -> _DigestsOrError:
        """Returns a file's digests, and calls `read` only if the file is new or has changed."""
        key, stamp = os.fsencode(path), _stamp(path)
        entry = self._stored.entries.get(key)
        if stamp and entry and entry[0] == stamp:
            known: _DigestsOrError = self._decode(entry[1])
            return known
        is_settled = stamp and time.time_ns() - max(stamp[::3]) > MIN_AGE_NS
        try:
            found: _DigestsOrError = read(Path(path))
        except StepwatchError as error:
            found = error.message.encode(errors="replace").decode()
        if is_settled:
            self._stored.entries.pop(key, None)
            self._stored.entries[key] = stamp, msgspec.Raw(msgspec.msgpack.encode(found))
            self._is_changed = True
        return found

    def save(self) -> None:
        """Stores the newest entries whose files still exist."""
        if self._is_changed:
            newest = [*self._stored.entries.items()][-MAX_ENTRIES:]
            kept = {path: entry for path, entry in newest if os.path.lexists(path)}
            with suppress(OSError):  # It is only a cache.
                self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                data = msgspec.msgpack.encode(_Stored(self._stored.code, kept))
                replace_file(self._file, zlib.compress(data, 1))


def _stamp(path: str) -> _Stamp:
    """Returns what changes with a file, its database log, or its folder of subagents."""
    try:
        infos = [os.stat(path)]
    except OSError:
        return []
    if path.endswith(".db"):
        with suppress(OSError):
            log = os.stat(f"{path}-wal")
            if log.st_size:
                infos.append(log)
    else:
        for folder, _, names in os.walk(path.removesuffix(".jsonl")):
            with suppress(OSError):
                infos += [os.stat(os.path.join(folder, name)) for name in sorted(names)]
    return [n for info in infos for n in (info.st_ctime_ns, info.st_size, info.st_mtime_ns)]


def _code_stamp() -> int:
    """Returns a number that changes with stepwatch's code, since a digest holds what that said."""
    package, marks = Path(__file__).parents[2], []
    for part in DECIDING_PACKAGES:
        for folder, inner, names in os.walk(package / part):
            inner[:] = sorted(name for name in inner if name != "__pycache__")
            infos = (os.stat(os.path.join(folder, name)) for name in sorted(names))
            marks += [(info.st_size, info.st_mtime_ns) for info in infos]
    return zlib.crc32(repr(marks).encode())
