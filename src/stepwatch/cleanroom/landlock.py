"""Denies this process and its children all writes to some folders, with Linux's Landlock.

Landlock can only allow, and what it allows in a folder it allows in all below. So it is given
everything that lies beside the way to a denied folder. That has a cost: nothing new can be made
directly in a folder on that way, such as the home folder.
"""

import ctypes
import os
import stat
import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from stepwatch import system

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH, _PR_SET_NO_NEW_PRIVS = 1, 1, 38
_WRITE_FILE, _REMOVE_AND_MAKE, _REFER, _TRUNCATE = 0x2, 0x1FF0, 0x2000, 0x4000


def _call(number: int, *arguments: int | bytes | None) -> int:
    libc = system.linux_libc()
    if libc is None:
        return -1
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    return int(libc.syscall(ctypes.c_long(number), *words))


def _version() -> int:
    return _call(_CREATE_RULESET, None, 0, _ASK_VERSION)


def is_available() -> bool:
    """Whether the kernel has it. Its first version would deny every move between folders."""
    return _version() >= 2


def _beside(denied: Collection[Path]) -> Iterator[Path]:
    on_the_way = {parent for folder in denied for parent in folder.parents}
    for parent in on_the_way:
        if not any(parent.is_relative_to(folder) for folder in denied):
            with suppress(OSError):
                entries = set(parent.iterdir())
                yield from entries - on_the_way - set(denied)


def deny_writes(denied: Collection[Path], allowed: Path) -> bool:
    """Says whether that worked. `allowed` stays writable, also inside a denied folder."""
    libc = system.linux_libc()
    on_files = _WRITE_FILE | (_TRUNCATE if _version() >= 3 else 0)
    on_folders = on_files | _REMOVE_AND_MAKE | _REFER
    ruleset = _call(_CREATE_RULESET, struct.pack("Q", on_folders), 8, 0)
    if libc is None or ruleset < 0:
        return False
    try:
        for path in (allowed, *_beside(denied)):
            with suppress(OSError):
                handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
                rights = on_folders if stat.S_ISDIR(os.fstat(handle).st_mode) else on_files
                _call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, handle), 0)
                os.close(handle)
        libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        return _call(_RESTRICT_SELF, ruleset, 0) == 0
    finally:
        os.close(ruleset)
