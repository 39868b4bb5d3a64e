"""A private view of the file system on Linux, in which the copy stands at the project's path."""

import ctypes
import os
import sys
import tempfile
from pathlib import Path

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_BIND, _MS_REC, _MS_PRIVATE = 0x1000, 0x4000, 0x40000


def _check(result: int) -> None:
    if result:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))


def _mount(source: bytes, target: Path, kind: bytes | None, flags: int, data: str = "") -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    _check(libc.mount(source, os.fsencode(target), kind, ctypes.c_ulong(flags), data.encode()))


def _unshare(probe: Path) -> None:
    libc, user, group = ctypes.CDLL(None, use_errno=True), os.geteuid(), os.getegid()
    if libc.unshare(_CLONE_NEWNS):
        _check(libc.unshare(_CLONE_NEWNS | _CLONE_NEWUSER))
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")  # Checks stay who they were.
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _mount(b"none", Path("/"), None, _MS_REC | _MS_PRIVATE)
    bind(probe, probe)


def enter(scratch: Path) -> bool:
    """Moves this process, which must have no threads, into a namespace if the host allows it."""
    if sys.platform != "linux" or os.environ.get("STEPWATCH_ISOLATION") == "copy":
        return False
    probe = Path(tempfile.mkdtemp(dir=scratch))
    # Some hosts allow the first call and refuse the next, and there is no way back: try in a child.
    if (child := os.fork()) == 0:
        try:
            _unshare(probe)
        except OSError:
            os._exit(1)
        os._exit(0)
    if os.waitpid(child, 0)[1]:
        return False
    _unshare(probe)
    return True


def bind(source: Path, target: Path) -> None:
    _mount(os.fsencode(source), target, None, _MS_BIND | _MS_REC)


def overlay(source: Path, target: Path, scratch: Path) -> bool:
    """Shows `source` at `target`. What a check writes there goes to scratch."""
    layers = [source, *(Path(tempfile.mkdtemp(dir=scratch)) for _ in range(2))]
    # By descriptor, since a comma or a colon in a path would split the options.
    handles = [os.open(layer, os.O_RDONLY | os.O_DIRECTORY) for layer in layers]
    options = "lowerdir={},upperdir={},workdir={}".format(*(f"/proc/self/fd/{h}" for h in handles))
    try:
        target.mkdir(exist_ok=True)
        for extra in (",userxattr", "") if os.geteuid() else ("", ",userxattr"):
            try:
                _mount(b"overlay", target, b"overlay", 0, options + extra)
            except OSError:
                continue
            return True
        return False
    finally:
        for handle in handles:
            os.close(handle)
