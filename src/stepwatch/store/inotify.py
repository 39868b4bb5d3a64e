"""Linux's file events, read directly.

The kernel queues an event before the write that caused it returns. So draining the queue gives
all that a finished step did, with no thread, no wait and no cookie file in the user's tree.
"""

import ctypes
import errno
import os
import select
import struct
from collections.abc import Iterator

from stepwatch import system

_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVED, _CREATE, _DELETE = 0x2, 0x4, 0x8, 0xC0, 0x100, 0x200
_SELF_GONE, _UNMOUNT, _OVERFLOW = 0xC00, 0x2000, 0x4000
_OPTIONS = 0x01000000 | 0x02000000 | 0x04000000  # Only folders, no links, no unlinked files.
_REPLACED = _MOVED | _CREATE | _DELETE
_MASK = _MODIFY | _ATTRIB | _CLOSE_WRITE | _REPLACED | _SELF_GONE | _OPTIONS
_HEADER = struct.Struct("iIII")


def _events_in(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Yields the watch, the mask and the name of each event that one read gave."""
    at = 0
    while at < len(data):
        number, mask, _cookie, size = _HEADER.unpack_from(data, at)
        at += _HEADER.size + size
        yield number, mask, data[at - size : at].rstrip(b"\0")


class Inotify:
    """One queue of events, for the folders that were added to it."""

    def __init__(self, libc: ctypes.CDLL, handle: int) -> None:
        self._libc = libc
        self.handle = handle
        self.complete = True
        """False once a folder could not be watched, as when the kernel's limit is reached."""

    @classmethod
    def open(cls) -> "Inotify | None":
        """Makes a queue. None if the system gives none."""
        libc = system.linux_libc()
        if libc is None:
            return None
        handle = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        return cls(libc, handle) if handle >= 0 else None

    def add(self, folder: bytes) -> int:
        """Watches a folder, and gives its number, which is the same under any name."""
        number: int = self._libc.inotify_add_watch(self.handle, folder, _MASK)
        if number < 0 and ctypes.get_errno() not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES):
            self.complete = False
        return number

    def after_new_folders(self) -> None:
        """Does nothing: `add` has begun to watch each of them."""

    @property
    def has_events(self) -> bool:
        return bool(select.select([self.handle], [], [], 0)[0])

    def remove(self, number: int) -> None:
        self._libc.inotify_rm_watch(self.handle, number)

    def drain(self) -> dict[tuple[int, bytes], bool] | None:
        """Gives for each (watch, name) touched whether it was replaced. None if events were lost.

        The name is empty where the watched folder itself was moved or removed.
        """
        touched: dict[tuple[int, bytes], bool] = {}
        lost = False
        for _ in range(256):  # A writer that never rests must not keep us here.
            try:
                data = os.read(self.handle, 1 << 16)
            except BlockingIOError:
                return None if lost else touched
            for number, mask, name in _events_in(data):
                if mask & (_OVERFLOW | _UNMOUNT):
                    lost = True
                if name or mask & _SELF_GONE:
                    key = number, name
                    touched[key] = touched.get(key, False) or bool(mask & _REPLACED)
        return None

    def close(self) -> None:
        os.close(self.handle)
