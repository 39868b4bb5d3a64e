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
from stepwatch.store.file_index import unstored_entry
from stepwatch.store.objects import Objects
from stepwatch.store.plan import Plan, Swap
from stepwatch.store.trees import TreeEntry

_PARTIAL = b".stepwatch-restoring"
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def restore(root: Path, objects: Objects, plan: Plan) -> dict[bytes, str]:
    """Changes the files as a plan says. Gives the paths that it had to leave after all, and why."""
    left: dict[bytes, str] = {}
    top = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for swap in filter(_must_clear, reversed(plan.swaps)):
            with (
                _noting_failure(swap.path, left),
                suppress(FileNotFoundError, NotADirectoryError),  # It has gone already.
                _opened_above(top, swap.path, plan) as (folder, name),
            ):
                _clear(folder, name, swap)
        for swap in plan.swaps:
            if swap.want:
                with (
                    _noting_failure(swap.path, left),
                    _opened_above(top, swap.path, plan) as (folder, name),
                ):
                    _put(objects, folder, name, swap)
        _set_folder_modes(top, plan)
    finally:
        os.close(top)
    return left


class _Changed(Exception):
    """What is at a path is neither what the plan saw, nor what it wants."""


@contextmanager
def _noting_failure(path: bytes, left: dict[bytes, str]) -> Iterator[None]:
    """Notes why a path had to be left, so that the rollback goes on with the others."""
    try:
        yield
    except (_Changed, FileNotFoundError, NotADirectoryError):
        left[path] = "changed during the rollback"
    except OSError as error:
        left[path] = error.strerror or str(error)
    except StepwatchError as error:
        left[path] = error.message


@contextmanager
def _opened_above(top: int, path: bytes, plan: Plan) -> Iterator[tuple[int, bytes]]:
    """Opens the folder that a path lies in, for writing. Gives it with the path's last name."""
    above, _, name = path.rpartition(b"/")
    with _folder(top, above) as folder:
        if above in plan.modes and not os.fstat(folder).st_mode & stat.S_IWUSR:
            os.fchmod(folder, 0o700)  # `_set_folder_modes` gives it its own mode back.
        yield folder, name


def _set_folder_modes(top: int, plan: Plan) -> None:
    """Sets the innermost first, since a folder's mode may shut us out of it."""
    for path in sorted(plan.modes, reverse=True):
        with suppress(OSError), _folder(top, path) as folder:
            if os.fstat(folder).st_mode != plan.modes[path]:
                os.fchmod(folder, stat.S_IMODE(plan.modes[path]))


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
    """Whether what is there has to be removed, since no rename can replace it."""
    if swap.now is None:
        return False
    return swap.want is None or swap.now.is_folder != swap.want.is_folder


def _on_disk(folder: int, name: bytes) -> TreeEntry | None:
    try:
        info = os.lstat(name, dir_fd=folder)
        if stat.S_ISDIR(info.st_mode):
            return TreeEntry(info.st_mode, "")
        return unstored_entry(name, info, folder)
    except FileNotFoundError:
        return None


def _same(found: TreeEntry, entry: TreeEntry | None) -> bool:
    """Whether this is that entry. Any folder is, since its content has swaps of its own."""
    if entry and entry.is_folder:
        return found.is_folder
    return found == entry


def _clear(folder: int, name: bytes, swap: Swap) -> None:
    """Removes a file or an empty folder, if it is what the plan saw."""
    found = _on_disk(folder, name)
    if found is None or _same(found, swap.want):
        return
    if not _same(found, swap.now):
        raise _Changed
    if found.is_folder:
        os.rmdir(name, dir_fd=folder)
    else:
        os.unlink(name, dir_fd=folder)


def _put(objects: Objects, folder: int, name: bytes, swap: Swap) -> None:
    """Makes what the plan wants, if nothing is there but what the plan saw."""
    assert swap.want
    if swap.want.is_folder:
        found = _on_disk(folder, name)
        if found is None:
            os.mkdir(name, 0o700, dir_fd=folder)
        elif not found.is_folder:
            raise _Changed
        return
    data = objects.read(swap.want.id)
    expected = None if _must_clear(swap) else swap.now
    try:
        with suppress(FileNotFoundError):
            os.unlink(_PARTIAL, dir_fd=folder)
        write_entry(_PARTIAL, swap.want, data, folder)
        _keep_owner(folder, name)
        found = _on_disk(folder, name)
        if found == expected:
            # A rename, so that a file is never seen half written and a hard link is not followed.
            os.rename(_PARTIAL, name, src_dir_fd=folder, dst_dir_fd=folder)
        elif found != swap.want:
            raise _Changed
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
