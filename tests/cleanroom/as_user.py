"""Turns a process of root's into an ordinary user's.

It is told the folders of the programs that it needs. One that lies in a folder closed to others,
such as root's home, is shown at the same path in a private mount namespace.
"""

import ctypes
import os
from pathlib import Path

USER = 54321
_PR_SET_DUMPABLE = 4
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


def become_ordinary(programs):
    folders = sorted({Path(folder) for folder in programs if os.path.isdir(folder)})
    os.umask(0o022)
    closed = [folder for folder in folders if _closed_parent(folder)]
    if closed:
        _show(closed)
    os.setgroups([])
    os.setgid(USER)
    os.setuid(USER)
    # As after an `exec`. Otherwise it could not write its own maps for a user namespace.
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 1, 0, 0, 0)
