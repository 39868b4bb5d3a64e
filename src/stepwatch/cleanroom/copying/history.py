"""Gives the copy a `.git` of its own, for tools that ask git for a version or a list of files."""

import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from stepwatch.cleanroom import namespace
from stepwatch.cleanroom.copying.repoint import Moves
from stepwatch.cleanroom.copying.shelf import Shelf
from stepwatch.cleanroom.room import remove
from stepwatch.files import read_small
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.git import ask_project
from stepwatch.store.repo import Repo

_SHARED = ("refs", "packed-refs", "reftable", "shallow", "info/exclude", "info/attributes")
_ABOUT_THE_PLACE = re.compile(rb"(?im)^\s*(worktree|bare|fsmonitor|hookspath)\s*=.*$")
_QUIETLY = "-c", f"core.hooksPath={os.devnull}"
_OWN_SETTINGS = b"\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"


def lay_history(repo: Repo, top: Path, checkpoint: Checkpoint | None = None) -> None:
    """It reads the user's objects where they are, and stands where the checkpoint stood."""
    git = top / ".git"
    remove(git)
    (git / "objects/info").mkdir(parents=True)
    (git / "info").mkdir()
    for name in _SHARED:
        with suppress(OSError):
            source = repo.common_dir / name
            if source.is_dir():
                shutil.copytree(source, git / name, copy_function=shutil.copyfile)
            else:
                shutil.copyfile(source, git / name)
    config = _ABOUT_THE_PLACE.sub(b"", read_small(repo.common_dir / "config"))
    (git / "config").write_bytes(config + _OWN_SETTINGS)
    _borrow(top, (repo.common_dir / "objects").resolve())
    (git / "HEAD").write_bytes(read_small(repo.git_dir / "HEAD"))
    now = repo.head()
    head, branch = (checkpoint.head, checkpoint.branch) if checkpoint and checkpoint.head else now
    if head and ((head, branch) != now or (git / "reftable").exists()):
        _move_head(top, head, branch)
    if head == now[0]:
        for index in (repo.git_dir / "index", *repo.git_dir.glob("sharedindex.*")):
            with suppress(OSError):
                shutil.copyfile(index, git / index.name)
    else:
        ask_project(top, *_QUIETLY, "read-tree", "HEAD")


def _move_head(top: Path, head: str, branch: str | None) -> None:
    ref = f"refs/heads/{branch}"
    if branch and ask_project(top, *_QUIETLY, "update-ref", ref, head) is not None:
        ask_project(top, *_QUIETLY, "symbolic-ref", "HEAD", ref)
    else:
        ask_project(top, *_QUIETLY, "update-ref", "--no-deref", "HEAD", head)


def _borrow(top: Path, objects: Path) -> None:
    (top / ".git/objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")


def borrow_read_only(repo: Repo, top: Path, scratch: Path) -> None:
    """For a namespace, in which the path of the user's objects is about to be covered."""
    borrowed = Path(tempfile.mkdtemp(dir=scratch))
    with suppress(FileNotFoundError):
        namespace.bind_read_only(repo.common_dir / "objects", borrowed)
    _borrow(top, borrowed)


def copy_objects(repo: Repo, top: Path, shelf: Shelf) -> None:
    """For a container, which sees nothing outside the copy."""
    with suppress(FileNotFoundError):
        shelf.mirror((repo.common_dir / "objects").resolve(), top / ".git/objects", Moves(()))
