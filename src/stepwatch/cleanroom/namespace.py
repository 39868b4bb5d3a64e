"""A private view of the file system on Linux, in which the copy stands at the project's path."""

import ctypes
import os
import re
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from stepwatch import system
from stepwatch.cleanroom.room import remove

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_RDONLY, _MS_REMOUNT, _MS_BIND, _MS_REC, _MS_PRIVATE = 0x1, 0x20, 0x1000, 0x4000, 0x40000
_LOCKED = 0x2 | 0x4 | 0x8
"""nosuid, nodev and noexec, which an ordinary user has to repeat in a remount."""
# Only root may rename a lower folder. Without `volatile`, the end of a check waits for the disk.
_OVERLAY_OPTIONS = (",redirect_dir=on,volatile", ",userxattr,volatile", ",userxattr", "")


def _libc() -> ctypes.CDLL:
    libc = system.linux_libc()
    assert libc
    return libc


def _check(result: int, path: Path | None = None) -> None:
    if result:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number), path and str(path))


def _mount(source: bytes, target: Path, kind: bytes | None, flags: int, data: str = "") -> None:
    arguments = source, os.fsencode(target), kind, ctypes.c_ulong(flags), data.encode()
    _check(_libc().mount(*arguments), target)


def _unshare(probe: Path) -> None:
    user, group = os.geteuid(), os.getegid()
    if _libc().unshare(_CLONE_NEWNS):
        _check(_libc().unshare(_CLONE_NEWNS | _CLONE_NEWUSER))
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")  # Checks stay who they were.
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _mount(b"none", Path("/"), None, _MS_REC | _MS_PRIVATE)
    bind(probe, probe)
    _check(_libc().umount(os.fsencode(probe)))


def is_wanted() -> bool:
    """Whether the copy is to stand at the project's path, where the host allows that."""
    return os.environ.get("STEPWATCH_ISOLATION") != "copy"


def enter(scratch: Path) -> bool:
    """Moves this process, which must have no threads, into a namespace if the host allows it."""
    if not system.IS_LINUX:
        return False
    probe = Path(tempfile.mkdtemp(dir=scratch))
    # Some hosts allow the first call and refuse the next, and there is no way back: try in a child.
    child = os.fork()
    if child == 0:
        failed = 1
        try:
            _unshare(probe)
            failed = 0
        finally:
            os._exit(failed)
    if os.waitpid(child, 0)[1]:
        return False
    _unshare(probe)
    return True


def bind(source: Path, target: Path) -> None:
    _mount(os.fsencode(source), target, None, _MS_BIND | _MS_REC)


def bind_read_only(source: Path, target: Path) -> None:
    bind(source, target)
    locked = os.statvfs(target).f_flag & _LOCKED
    _mount(b"none", target, None, _MS_REMOUNT | _MS_BIND | _MS_RDONLY | locked)


@contextmanager
def pinned(folder: Path) -> Iterator[Path]:
    """Gives a path that still leads to the folder once its own is covered. It has no odd sign."""
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield Path(f"/proc/self/fd/{handle}")
    finally:
        os.close(handle)


def _has_mounts(folder: Path) -> bool:
    """Whether there are mounts below a folder. An overlay would show empty folders for them."""
    below = re.sub(rb"[ \t\n\\]", lambda m: b"\\%03o" % m[0][0], os.fsencode(folder.resolve()))
    lines = Path("/proc/self/mountinfo").read_bytes().splitlines()
    return any(line.split(b" ")[4].startswith(below + b"/") for line in lines)


def overlay(source: Path, target: Path, scratch: Path, hidden: Iterable[str] = ()) -> bool:
    """Shows `source` at `target`, less some names. What a check writes there goes to scratch."""
    if _has_mounts(source):
        return False
    upper = Path(tempfile.mkdtemp(dir=scratch))
    upper.chmod(stat.S_IMODE(source.stat().st_mode) | stat.S_IRWXU)
    hidden = [name for name in hidden if os.path.lexists(source / name)]
    for name in hidden:
        with suppress(OSError):  # It hides a whole folder at once.
            os.mknod(upper / name, stat.S_IFCHR, 0)
    is_root = os.geteuid() == 0
    for options in _OVERLAY_OPTIONS if is_root else _OVERLAY_OPTIONS[1:]:
        with ExitStack() as stack:
            work = Path(tempfile.mkdtemp(dir=scratch))
            try:
                layers = [stack.enter_context(pinned(layer)) for layer in (source, upper, work)]
                data = "lowerdir={},upperdir={},workdir={}".format(*layers) + options
                _mount(b"overlay", target, b"overlay", 0, data)
            except OSError:
                continue
        for name in hidden:
            remove(target / name)
        return True
    return False


def protect(source: Path, place: Path, scratch: Path, hidden: Iterable[str] = ()) -> bool:
    """Shows a folder or a file at `place`, and keeps checks from altering it.

    Says whether their writes seem to work. If not, they are denied.
    """
    if source.is_dir() and overlay(source, place, scratch, hidden):
        return True
    bind_read_only(place, place)
    return False
