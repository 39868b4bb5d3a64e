"""Finds the history of a project whose folder was moved or renamed.

A state folder is named after its project's path. So it also notes signs of the project that a move
keeps, and that a new clone or another project at a similar place does not have.
"""

import os
import stat
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from stepwatch import system
from stepwatch.store.contents import indexed_stamps, stamp
from stepwatch.store.files import read_small, replace_file
from stepwatch.store.locks import Lock
from stepwatch.store.project import Project, known_projects

_FILE = "identity"
_NEVER_REWRITTEN = (b".git/description", b".git")
"""git writes these once: in a repo, and in a linked worktree or a submodule."""


class _Identity(msgspec.Struct):
    folder: tuple[int, float] | None
    """The folder's inode and birth time, which a rename keeps."""
    dates: dict[bytes, int]
    """When some of its files were last written, which a move to another disk keeps."""


def _folder_identity(root: Path) -> tuple[int, float] | None:
    born = system.birth_time(root)
    return None if born is None else (root.stat().st_ino, born)


def _lstat(root: Path, path: bytes) -> os.stat_result | None:
    try:
        return os.lstat(os.fsencode(root) + b"/" + path)
    except OSError:
        return None


def _date(root: Path, path: bytes) -> int | None:
    info = _lstat(root, path)
    return info.st_mtime_ns if info and stat.S_ISREG(info.st_mode) else None


def note_identity(project: Project, some_files: list[bytes]) -> None:
    """Writes down the signs by which the project is known after a move."""
    paths = (*_NEVER_REWRITTEN, *some_files)
    dates = {path: date for path in paths if (date := _date(project.root, path))}
    with suppress(OSError):
        identity = _Identity(_folder_identity(project.root), dates)
        replace_file(project.state / _FILE, msgspec.msgpack.encode(identity))


def _is_at(known: Project, root: Path) -> bool:
    """Whether the folder at `root` is the one that a known project's history is about."""
    if not root.is_dir():
        return False
    try:
        identity = msgspec.msgpack.decode(read_small(known.state / _FILE), type=_Identity)
    except msgspec.MsgspecError:  # Its index has the inodes of its files, which a rename keeps.
        for path, mark in islice(indexed_stamps(known.state / "index"), 200):
            if (info := _lstat(root, path)) and stamp(info) == mark:
                return True
        return False
    if identity.folder and identity.folder == _folder_identity(root):
        return True
    same = [path for path, date in identity.dates.items() if _date(root, path) == date]
    return any(path in same for path in _NEVER_REWRITTEN) or len(same) * 2 > len(identity.dates)


def take_over_history(project: Project) -> Project:
    """Gives a project that has no state yet the state that it had under an earlier path, if any.

    A copy gets none, for as long as the original is where it was.
    """
    for known in known_projects():
        with suppress(OSError):
            if not _is_at(known, project.root):
                continue
            if known.root == project.root or not _is_at(known, known.root):
                return _move_state(known, project)
    return project


def _move_state(known: Project, project: Project) -> Project:
    known.check_format()
    lock = Lock(known.state / "lock")
    if not lock.acquire():  # Its run is still live, and writes where it began.
        return Project(project.root, known.state)
    try:
        Project(project.root, known.state).note_root()  # First, so that a crash loses nothing.
        known.state.rename(project.state)
    finally:
        lock.release()
    return project
