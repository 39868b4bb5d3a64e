"""Finds the history of a project whose folder was moved or renamed.

A state folder is named after its project's path. So it also notes signs of the project that a move
keeps, and that a new clone or another project at the same path does not have.
"""

import os
import re
import shutil
import stat
import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from stepwatch import system
from stepwatch.files import read_small, replace_file
from stepwatch.repo.git import ask_git
from stepwatch.repo.repository import Repo, tracked
from stepwatch.store.file_index import entry_on_disk, indexed_ids, indexed_stamps, stamp
from stepwatch.store.locks import Lock
from stepwatch.store.project import Project, folder_mark, known_projects, project_markers

_FILE = "identity"
_MAX_EARLIER_IDENTITIES = 5
_MAX_COMPARED_FILES = 200
_HEAD = re.compile(rb'"head":"([0-9a-f]{40,64})"')
_NEVER_REWRITTEN = (b".git/description", b".git")
"""git writes these once: in a repo, and in a linked worktree or a submodule."""
_NOT_COPIED = shutil.ignore_patterns("rooms", "socket", "lock", "paused", "inode", _FILE)


class _Identity(msgspec.Struct):
    """One folder that has stood at a state folder's path."""

    folder: tuple[int, float] | None
    """Its inode and birth time, which a rename keeps."""
    dates: dict[bytes, int]
    """When some of its files were last written, which a move to another disk keeps."""
    journal: str
    journal_size: int
    """How far the history went when it was last seen."""

    def is_at(self, root: Path) -> bool:
        """Whether the folder at `root` is this one."""
        if not root.is_dir():
            return False
        if self.folder and self.folder == _folder_identity(root):
            return True
        same = [path for path, date in self.dates.items() if _date(root, path) == date]
        return any(path in same for path in _NEVER_REWRITTEN) or len(same) * 2 > len(self.dates)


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


def _identities(project: Project) -> list[_Identity]:
    """Gives the folders that have stood at a project's path, the newest first."""
    try:
        return msgspec.msgpack.decode(read_small(project.state / _FILE), type=list[_Identity])
    except msgspec.MsgspecError:
        return []


def note_identity(project: Project, some_files: list[bytes]) -> None:
    """Writes down the signs by which the project is known after a move."""
    root, paths = project.root, (*_NEVER_REWRITTEN, *some_files)
    dates = {path: date for path in paths if (date := _date(root, path))}
    with suppress(OSError):
        mark = folder_mark(root)  # It fails if the folder has been moved under a live run.
        latest = next(iter(project.journals()), None)
        history = (latest.name, latest.stat().st_size) if latest else ("", 0)
        others = [each for each in _identities(project) if not each.is_at(root)]
        identities = [
            _Identity(_folder_identity(root), dates, *history),
            *others[:_MAX_EARLIER_IDENTITIES],
        ]
        replace_file(project.state / _FILE, msgspec.msgpack.encode(identities))
        if others:
            project.had_others.touch()
        replace_file(project.inode, mark)


def _is_at(known: Project, root: Path) -> bool:
    """Whether the folder at `root` is the one that a known project's history was last about."""
    if identities := _identities(known):
        return identities[0].is_at(root)
    for path, mark in islice(indexed_stamps(known.state / "index"), _MAX_COMPARED_FILES):
        info = _lstat(root, path)
        if info and stamp(info) == mark:
            return True  # The index has the inodes of its files, which a rename keeps.
    return False


def take_over_history(project: Project) -> Project:
    """Gives a project the state that it had under an earlier path, if it had any.

    A copy gets none, for as long as the original is where it was. A folder that was made anew at a
    known path keeps that path's history, since a rollback may be what is to fill it, unless it is
    plainly another project.
    """
    if project.state.exists() and _is_at(project, project.root):
        return project
    for known in known_projects():
        with suppress(OSError):
            if known.state == project.state:
                continue
            if _is_at(known, project.root):
                if known.root == project.root or not _is_at(known, known.root):
                    return _move_state(known, project)
                continue
            for earlier in _identities(known):
                if earlier.is_at(project.root):
                    return _copy_state(known, earlier, project)
    if project.state.exists() and _is_other_project(project):
        _set_aside_unless_live(project)
    return project


def _set_aside_unless_live(project: Project) -> None:
    lock = Lock(project.state / "lock")
    if lock.acquire():  # Otherwise a run is still live, and writes there.
        try:
            _set_aside(project)
        finally:
            lock.release()


def _set_aside(project: Project) -> None:
    """Moves away the state of another folder that had this path. That one may yet turn up."""
    if project.state.exists():
        aside = tempfile.mkdtemp(prefix=f"{project.state.name}-", dir=project.state.parent)
        project.state.rename(aside)


def _move_state(known: Project, project: Project) -> Project:
    """Gives a project the state folder that it had under its earlier path."""
    known.check_format()
    lock = Lock(known.state / "lock")
    if not lock.acquire():  # Its run is still live, and writes where it began.
        return Project(project.root, known.state)
    try:
        _set_aside(project)
        Project(project.root, known.state).note_root()  # First, so that a crash loses nothing.
        known.state.rename(project.state)
    finally:
        lock.release()
    return project


def _copy_state(known: Project, identity: _Identity, project: Project) -> Project:
    """Gives a project the history up to its move, from a state that another has gone on with."""
    known.check_format()
    with tempfile.TemporaryDirectory(dir=project.state.parent, prefix=".") as scratch:
        copy = Project(project.root, Path(scratch, "state"))
        shutil.copytree(known.state, copy.state, ignore=_NOT_COPIED)
        for journal in copy.journals():
            if journal.name > identity.journal:
                journal.unlink()
            elif journal.name == identity.journal:
                os.truncate(journal, identity.journal_size)
        replace_file(copy.state / _FILE, msgspec.msgpack.encode([identity]))
        copy.note_root()
        _set_aside(project)
        copy.state.rename(project.state)
    others = [each for each in _identities(known) if each != identity]
    replace_file(known.state / _FILE, msgspec.msgpack.encode(others))
    return project


def _is_other_project(project: Project) -> bool:
    """Whether the folder has work of its own, and neither the history's commits nor its files."""
    known = indexed_ids(project.state / "index")
    repo = Repo.at(project.root)
    if repo and repo.head()[0] and tracked(project.root):
        return not (_has_a_known_commit(project) or _has_most_files(project, known))
    names = set(os.listdir(project.root))
    known_names = {os.fsdecode(path.partition(b"/")[0]) for path in known}
    if not known_names or names.isdisjoint(project_markers()):
        return False
    return names.isdisjoint(known_names)


def _has_a_known_commit(project: Project) -> bool:
    """Whether the repo has a commit that a journal names, or git cannot tell."""
    commits = {id for journal in project.journals() for id in _HEAD.findall(journal.read_bytes())}
    asked = b"".join(id + b"\n" for id in commits)
    kinds = ask_git(project.root, "cat-file", "--batch-check=%(objecttype)", given=asked)
    return kinds is None or b"commit" in kinds.splitlines()


def _has_most_files(project: Project, known: dict[bytes, str]) -> bool:
    """Recognises a new clone that is shallow, or that lacks commits which were never pushed."""
    root, same = os.fsencode(project.root) + b"/", 0
    compared = list(islice(known.items(), _MAX_COMPARED_FILES))
    for path, id in compared:
        entry = entry_on_disk(root + path)
        if entry and entry.id == id:
            same += 1
    return same * 2 > len(compared)
