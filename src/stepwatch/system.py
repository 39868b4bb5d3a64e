"""All that differs between Linux and macOS. No other module asks which system this is.

It loads little, since `stepwatch status` imports it.
"""

from __future__ import annotations

import os
import stat
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

TYPE_CHECKING = False  # `typing` is slow to load.
if TYPE_CHECKING:
    import ctypes
    import socket
    from collections.abc import Collection, Iterator

IS_LINUX = sys.platform == "linux"
IS_MACOS = sys.platform == "darwin"

_RLIMIT_LOCKS = 10
"""Linux has not enforced this limit since 2.4, and still hands it on to every child."""
_AT_FDCWD, _AT_NOFOLLOW, _STATX_BTIME, _STATX_BTIME_OFFSET = -100, 0x100, 0x800, 80
_SOL_LOCAL, _LOCAL_PEERPID = 0, 2


@cache
def linux_libc() -> ctypes.CDLL | None:
    """Gives the C library for calls that only Linux has: prctl, inotify, mounts and Landlock."""
    import ctypes

    return ctypes.CDLL(None, use_errno=True) if IS_LINUX else None


# Folders


def state_folder() -> Path:
    """Gives the folder in which programs keep their state."""
    return _user_folder("XDG_STATE_HOME", ".local/state", "Library/Application Support")


def cache_folder() -> Path:
    """Gives the folder in which programs keep their caches."""
    return _user_folder("XDG_CACHE_HOME", ".cache", "Library/Caches")


def _user_folder(variable: str, on_linux: str, on_macos: str) -> Path:
    """Gives one of the user's folders. platformdirs would too, but loads slower than Python."""
    chosen = os.environ.get(variable, "")
    if os.path.isabs(chosen):
        return Path(chosen)
    return Path(os.path.expanduser("~"), on_macos if IS_MACOS else on_linux)


def managed_settings_folder(on_linux: str, on_macos: str) -> Path:
    """Gives the folder in which an administrator keeps a program's settings."""
    if IS_MACOS:
        return Path("/Library/Application Support", on_macos)
    return Path("/etc", on_linux)


# Files


def folds_case(folder: Path) -> bool:
    """Whether a folder's disk takes `A` and `a` for the same name, as a Mac's does by default.

    It looks up one of the folder's entries under another case, and so writes nothing.
    """
    try:
        names = set(os.listdir(folder))
    except OSError:
        return IS_MACOS
    for name in names:
        if name.isascii() and name.swapcase() not in names:
            return os.path.lexists(folder / name.swapcase())
    return IS_MACOS


def folded(name: str) -> str:
    """Gives the one spelling of all those that a case-folding disk takes for this name."""
    import unicodedata

    return unicodedata.normalize("NFC", name.casefold())


def birth_time(path: Path) -> float | None:
    """Gives the time at which a file or a link was made, if its disk records that."""
    libc = linux_libc()
    if libc is None or not hasattr(libc, "statx"):
        return getattr(os.lstat(path), "st_birthtime", None)
    import ctypes
    import struct

    answer = ctypes.create_string_buffer(256)
    failed = libc.statx(_AT_FDCWD, os.fsencode(path), _AT_NOFOLLOW, _STATX_BTIME, answer)
    if failed or not struct.unpack_from("I", answer)[0] & _STATX_BTIME:
        return None
    seconds, nanoseconds = struct.unpack_from("qI", answer, _STATX_BTIME_OFFSET)
    return float(seconds + nanoseconds / 1e9)


def true_birth_time(path: Path) -> float | None:
    """Gives `birth_time`, unless macOS may have set it back with the file's date, as for `tar`."""
    born = birth_time(path)
    if IS_MACOS and born == os.lstat(path).st_mtime:
        return None
    return born


def open_files(paths: Collection[bytes]) -> Iterator[tuple[bytes, int, bool]]:
    """Yields each use of these files: its path, the process, and whether that may write to it."""
    if not paths:
        return
    if IS_LINUX:
        yield from _open_files_by_proc(paths)
    else:
        yield from _open_files_by_lsof(paths)


def may_be_open_unseen(path: bytes, *, for_writing: bool) -> bool:
    """Whether a process that `open_files` cannot look into, such as root's, may have a file open.

    Linux refuses a lease on a file that is open, whoever has it. It grants none on another user's
    file, so that user may always be writing to it.
    """
    import fcntl
    import signal

    try:
        if os.geteuid() not in (0, os.lstat(path).st_uid):
            return for_writing
        if not IS_LINUX:
            return False
        handle = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        fcntl.fcntl(handle, fcntl.F_SETSIG, signal.SIGURG)  # The usual one would end this process.
        fcntl.fcntl(handle, fcntl.F_SETLEASE, fcntl.F_RDLCK if for_writing else fcntl.F_WRLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    finally:
        os.close(handle)
    return False


def is_locked(path: bytes) -> bool:
    """Whether a program holds a lock on a file. It takes no right to write to that."""
    import fcntl
    import struct

    try:
        handle = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return False
    # The type's place in a `struct flock`, whose zeros stand for the whole file.
    kind_at = 20 if os.uname().sysname == "Darwin" else 0
    question = bytearray(32)
    struct.pack_into("h", question, kind_at, fcntl.F_WRLCK)
    try:
        answer = fcntl.fcntl(handle, fcntl.F_GETLK, bytes(question))
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    finally:
        os.close(handle)
    return bool(struct.unpack_from("h", answer, kind_at)[0] != fcntl.F_UNLCK)


def _open_files_by_proc(paths: Collection[bytes]) -> Iterator[tuple[bytes, int, bool]]:
    """Reads /proc. It goes by inodes, since a container knows a file by another path."""
    by_inode = {}
    for path in paths:
        with suppress(OSError):
            info = os.stat(path)
            by_inode[info.st_dev, info.st_ino] = path
    names = {os.path.basename(path) for path in paths}
    for pid in filter(bytes.isdigit, os.listdir(b"/proc")):
        try:
            links = [entry.path for entry in os.scandir(b"/proc/%s/fd" % pid)]
        except OSError:
            continue
        for link in links:
            with suppress(OSError):
                if os.path.basename(os.readlink(link)) not in names:
                    continue  # To look at every open file could hang on a network disk.
                info = os.stat(link)
                if found := by_inode.get((info.st_dev, info.st_ino)):
                    yield found, int(pid), bool(os.lstat(link).st_mode & stat.S_IWUSR)


def _open_files_by_lsof(paths: Collection[bytes]) -> Iterator[tuple[bytes, int, bool]]:
    """Asks lsof, since psutil does not tell on macOS whether a file is open for writing."""
    import shutil
    import subprocess

    by_inode = {}
    for path in paths:
        with suppress(OSError):
            by_inode[os.stat(path).st_ino] = path
    if not by_inode:
        return
    lsof = shutil.which("lsof") or "/usr/sbin/lsof"
    listing = subprocess.run(
        [lsof, "-w", "-n", "-P", "-F", "pfai", "--", *by_inode.values()],
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    pid, may_write = 0, False
    for line in listing.stdout.splitlines():
        field, value = line[:1], line[1:]
        if field == b"p":
            pid = int(value)
        elif field == b"a":
            may_write = value in (b"w", b"u")
        elif field == b"i" and int(value) in by_inode:
            yield by_inode[int(value)], pid, may_write


# Processes


def mark_this_process(number: int) -> None:
    """Gives this process a number that all its descendants inherit, where the system has a way."""
    if IS_LINUX:
        import resource

        with suppress(OSError, ValueError):
            resource.setrlimit(_RLIMIT_LOCKS, (number, resource.getrlimit(_RLIMIT_LOCKS)[1]))


def process_mark(pid: int) -> int | None:
    """Gives the number that a process has inherited. None where the system does not tell."""
    if not IS_LINUX:
        return None
    import resource

    try:
        return resource.prlimit(pid, _RLIMIT_LOCKS)[0]
    except OSError:
        return None


def process_age(create_time: float) -> float:
    """Gives the seconds since a process's `create_time`, as psutil tells that."""
    if IS_LINUX:  # There it rests on a boot time that is rounded to whole seconds.
        import psutil

        return time.clock_gettime(time.CLOCK_BOOTTIME) - (create_time - psutil.boot_time())
    return time.time() - create_time


def peer_pid(link: socket.socket) -> int | None:
    """Gives the process at the other end of a unix socket."""
    import socket
    import struct

    with suppress(OSError):
        if IS_LINUX:
            credentials = link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            return int(struct.unpack("3i", credentials)[0])
        return link.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
    return None


def lower_session_priority(pid: int) -> None:
    """Puts a session's leader last for the disk, and its session last for the processor."""
    if IS_LINUX:
        import psutil

        psutil.Process(pid).ionice(psutil.IOPRIO_CLASS_BE, 7)
        Path(f"/proc/{pid}/autogroup").write_text("19")  # Sessions share the processor first.


def restore_session_priority(pid: int) -> None:
    """Gives a process's session its usual share of the processor again."""
    if IS_LINUX:
        Path(f"/proc/{pid}/autogroup").write_text("0")
