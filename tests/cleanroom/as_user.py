"""`as_user.py FOLDER… -- COMMAND…`: as root, runs a command as an ordinary user.

The named folders hold the programs that it needs. One that lies in a folder closed to others, such
as root's home, is shown at the same path in a private mount namespace. The host is left as it is.
"""

import ctypes
import os
import sys
from pathlib import Path

USER = 54321
_CLONE_NEWNS, _MS_BIND, _MS_REC, _MS_PRIVATE = 0x20000, 0x1000, 0x4000, 0x40000


def _closed_parent(folder):
    return next((p for p in reversed(folder.parents) if not p.stat().st_mode & 0o001), None)


def _show(folders):
    libc = ctypes.CDLL(None, use_errno=True)

    def mount(source, target, kind, flags):
        if libc.mount(source, os.fsencode(target), kind, ctypes.c_ulong(flags), None):
            raise OSError(ctypes.get_errno(), "cannot mount", str(target))

    if libc.unshare(_CLONE_NEWNS):
        raise OSError(ctypes.get_errno(), "cannot make a mount namespace")
    mount(b"none", "/", None, _MS_REC | _MS_PRIVATE)
    handles = {folder: os.open(folder, os.O_RDONLY) for folder in folders}
    for parent in set(map(_closed_parent, folders)):
        mount(b"tmpfs", parent, b"tmpfs", 0)
    for folder, handle in handles.items():
        folder.mkdir(parents=True, exist_ok=True)
        mount(b"/proc/self/fd/%d" % handle, folder, None, _MS_BIND | _MS_REC)


def main(words):
    split = words.index("--")
    folders = sorted({Path(word) for word in words[:split] if os.path.isdir(word)})
    os.umask(0o022)
    if closed := [folder for folder in folders if _closed_parent(folder)]:
        _show(closed)
    os.setgroups([])
    os.setgid(USER)
    os.setuid(USER)
    os.execv(words[split + 1], words[split + 1 :])


if __name__ == "__main__":
    main(sys.argv[1:])
