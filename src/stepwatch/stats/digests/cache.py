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

_SETTLED_NS = 20_000_000
"""A file's dates are coarse, so one that is younger than this may change and keep them."""
_MOST = 100_000
_DECIDING = "insight/digests", "model", "readers", "rules"

Read = list[Digest] | str
"""A text says why it could not be read."""
_Stamp = list[int]


class _Stored(msgspec.Struct):
    code: int
    entries: dict[bytes, tuple[_Stamp, msgspec.Raw]]


class DigestCache:
    def __init__(self) -> None:
        self._file, self._is_changed = state_home() / "digests", False
        self._stored = _Stored(_code_stamp(), {})
        self._decode = msgspec.msgpack.Decoder(Read).decode
        with suppress(OSError, msgspec.MsgspecError, zlib.error):
            data = zlib.decompress(self._file.read_bytes())
            if (stored := msgspec.msgpack.decode(data, type=_Stored)).code == self._stored.code:
                self._stored = stored

    def get(self, path: str, read: Callable[[Path], list[Digest]]) -> Read:
        key, stamp = os.fsencode(path), _stamp(path)
        if stamp and (entry := self._stored.entries.get(key)) and entry[0] == stamp:
            known: Read = self._decode(entry[1])
            return known
        is_settled = stamp and time.time_ns() - max(stamp[::3]) > _SETTLED_NS
        try:
            found: Read = read(Path(path))
        except StepwatchError as error:
            found = error.message.encode(errors="replace").decode()
        if is_settled:
            self._stored.entries.pop(key, None)
            self._stored.entries[key] = stamp, msgspec.Raw(msgspec.msgpack.encode(found))
            self._is_changed = True
        return found

    def save(self) -> None:
        if self._is_changed:
            newest = [*self._stored.entries.items()][-_MOST:]
            kept = {path: entry for path, entry in newest if os.path.lexists(path)}
            with suppress(OSError):  # It is only a cache.
                self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                data = msgspec.msgpack.encode(_Stored(self._stored.code, kept))
                replace_file(self._file, zlib.compress(data, 1))


def _stamp(path: str) -> _Stamp:
    """Of a file, and of what is read with it: a database's log, a session's folder of subagents."""
    try:
        infos = [os.stat(path)]
    except OSError:
        return []
    if path.endswith(".db"):
        with suppress(OSError):
            log = os.stat(f"{path}-wal")
            infos += [log] if log.st_size else []
    elif os.path.isdir(beside := path.removesuffix(".jsonl")):
        for folder, _, names in os.walk(beside):
            with suppress(OSError):
                infos += [os.stat(os.path.join(folder, name)) for name in sorted(names)]
    return [n for info in infos for n in (info.st_ctime_ns, info.st_size, info.st_mtime_ns)]


def _code_stamp() -> int:
    """A digest holds what the rules said, so another stepwatch makes its own."""
    package, marks = Path(__file__).parents[2], []
    for part in _DECIDING:
        for folder, inner, names in os.walk(package / part):
            inner[:] = sorted(name for name in inner if name != "__pycache__")
            infos = (os.stat(os.path.join(folder, name)) for name in sorted(names))
            marks += [(info.st_size, info.st_mtime_ns) for info in infos]
    return zlib.crc32(repr(marks).encode())
