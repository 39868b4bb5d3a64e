"""Carries out a plan.

Each path is checked just before it is touched, and only bytes that the plan saw saved are ever
replaced. So it is safe beside other writers, and safe to run again after a crash.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.store.file_index import read_entry
from stepwatch.store.objects import Objects, object_id
from stepwatch.store.plan import Plan, Swap
from stepwatch.store.trees import Gap, TreeEntry

_PARTIAL = b".stepwatch-restoring"
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_CHANGED = "changed during the rollback"


def restore(root: Path, objects: Objects, plan: Plan) -> dict[bytes, str]:
    """Gives the paths that it had to leave after all, and why."""
    left: dict[bytes, str] = {}
    steps = [(_clear, swap) for swap in reversed(plan.swaps) if _must_clear(swap)]
    steps += [(_put, swap) for swap in plan.swaps if swap.want]
    top = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for step, swap in steps:
            above, _, name = swap.path.rpartition(b"/")
            try:
                with _folder(top, above) as folder:
                    if above in plan.modes and not os.fstat(folder).st_mode & stat.S_IWUSR:
                        os.fchmod(folder, 0o700)  # Its own mode comes back below.
                    if not step(objects, folder, name, swap):
                        left[swap.path] = _CHANGED
            except (FileNotFoundError, NotADirectoryError):
                if step is _put:
                    left[swap.path] = _CHANGED
            except OSError as error:
                left[swap.path] = error.strerror or str(error)
            except StepwatchError as error:
                left[swap.path] = error.message
        for path in sorted(plan.modes, reverse=True):
            with suppress(OSError), _folder(top, path) as folder:
                if os.fstat(folder).st_mode != plan.modes[path]:
                    os.fchmod(folder, stat.S_IMODE(plan.modes[path]))
    finally:
        os.close(top)
    return left


@contextmanager
def _folder(top: int, path: bytes) -> Iterator[int]:
    """Opens a folder name by name, so that no link can lead out of the project."""
    handle = os.dup(top)
    try:
        for name in filter(None, path.split(b"/")):
            inner = os.open(name, _FOLDER, dir_fd=handle)
            os.close(handle)
            handle = inner
        yield handle
    finally:
        os.close(handle)


def _must_clear(swap: Swap) -> bool:
    return swap.now is not None and (not swap.want or swap.now.is_folder != swap.want.is_folder)


def _on_disk(folder: int, name: bytes) -> TreeEntry | None:
    try:
        info = os.lstat(name, dir_fd=folder)
        if stat.S_ISDIR(info.st_mode):
            return TreeEntry(info.st_mode, "")
        found = read_entry(name, info, 1 << 31, folder)
    except FileNotFoundError:
        return None
    if isinstance(found, Gap):
        return TreeEntry.marker(found)
    return TreeEntry(found[0], object_id(b"blob", found[1]))


def _same(found: TreeEntry, entry: TreeEntry | None) -> bool:
    return entry is not None and (found == entry or (found.is_folder and entry.is_folder))


def _clear(objects: Objects, folder: int, name: bytes, swap: Swap) -> bool:
    found = _on_disk(folder, name)
    if found is None or _same(found, swap.want):
        return True
    if not _same(found, swap.now):
        return False
    (os.rmdir if found.is_folder else os.unlink)(name, dir_fd=folder)
    return True


def _put(objects: Objects, folder: int, name: bytes, swap: Swap) -> bool:
    assert swap.want
    if swap.want.is_folder:
        if (found := _on_disk(folder, name)) is None:
            os.mkdir(name, 0o700, dir_fd=folder)
        return found is None or found.is_folder
    data = objects.read(swap.want.id)
    try:
        with suppress(FileNotFoundError):
            os.unlink(_PARTIAL, dir_fd=folder)
        write_entry(_PARTIAL, swap.want, data, folder)
        _keep_owner(folder, name)
        found = _on_disk(folder, name)
        if found == (None if _must_clear(swap) else swap.now):
            # A rename, so that a file is never seen half written and a hard link is not followed.
            os.rename(_PARTIAL, name, src_dir_fd=folder, dst_dir_fd=folder)
            return True
        return found == swap.want
    finally:
        with suppress(FileNotFoundError):
            os.unlink(_PARTIAL, dir_fd=folder)


def _keep_owner(folder: int, name: bytes) -> None:
    """Gives the new file the owner of the one that it replaces, as far as we are allowed to."""
    with suppress(OSError):
        old = os.lstat(name, dir_fd=folder)
        mode = os.lstat(_PARTIAL, dir_fd=folder).st_mode
        if not mode & (stat.S_ISUID | stat.S_ISGID):  # A change of owner would drop those bits.
            os.chown(_PARTIAL, old.st_uid, old.st_gid, dir_fd=folder, follow_symlinks=False)


def write_entry(name: bytes, entry: TreeEntry, data: bytes, folder: int | None = None) -> None:
    """Makes a new file or link. It is dated now, so that `make` and its like see a change."""
    if entry.is_link:
        os.symlink(data, name, dir_fd=folder)
        return
    handle = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    with os.fdopen(handle, "wb") as file:
        file.write(data)
        file.flush()
        os.fchmod(handle, stat.S_IMODE(entry.mode))
