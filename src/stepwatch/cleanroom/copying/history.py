"""Gives the copy a `.git` of its own, for tools that ask git for a version or a list of files."""

import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from stepwatch.cleanroom import namespace
from stepwatch.cleanroom.copying.build_cache import BuildCache
from stepwatch.cleanroom.room import remove
from stepwatch.ecosystems.path_map import PathMap
from stepwatch.files import read_small
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.repo.git import ask_git
from stepwatch.repo.repository import Repo

_SHARED = ("refs", "packed-refs", "reftable", "shallow", "info/exclude", "info/attributes")
_ABOUT_THE_PLACE = re.compile(rb"(?im)^\s*(worktree|bare|fsmonitor|hookspath)\s*=.*$")
_NO_HOOKS = "-c", f"core.hooksPath={os.devnull}"
_OWN_SETTINGS = b"\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"


def make_git_folder(repo: Repo, top: Path, checkpoint: Checkpoint | None = None) -> None:
    """Makes a `.git` that reads the user's objects, and has the checkpoint's commit as its HEAD."""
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
    _set_alternate(top, (repo.common_dir / "objects").resolve())
    (git / "HEAD").write_bytes(read_small(repo.git_dir / "HEAD"))
    _check_out(repo, top, checkpoint)


def _check_out(repo: Repo, top: Path, checkpoint: Checkpoint | None) -> None:
    """Sets the HEAD and the index of a new `.git`."""
    git = top / ".git"
    head, branch = now = repo.head()
    if checkpoint and checkpoint.head:
        head, branch = checkpoint.head, checkpoint.branch
    if head and ((head, branch) != now or (git / "reftable").exists()):
        _move_head(top, head, branch)
    if head == now[0]:
        for index in (repo.git_dir / "index", *repo.git_dir.glob("sharedindex.*")):
            with suppress(OSError):
                shutil.copyfile(index, git / index.name)
    else:
        ask_git(top, *_NO_HOOKS, "read-tree", "HEAD")


def _move_head(top: Path, head: str, branch: str | None) -> None:
    ref = f"refs/heads/{branch}"
    if branch and ask_git(top, *_NO_HOOKS, "update-ref", ref, head) is not None:
        ask_git(top, *_NO_HOOKS, "symbolic-ref", "HEAD", ref)
    else:
        ask_git(top, *_NO_HOOKS, "update-ref", "--no-deref", "HEAD", head)


def _set_alternate(top: Path, objects: Path) -> None:
    (top / ".git/objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")


def mount_objects(repo: Repo, top: Path, scratch: Path) -> None:
    """Mounts the user's objects read-only elsewhere, since their own path will be covered."""
    mounted = Path(tempfile.mkdtemp(dir=scratch))
    with suppress(FileNotFoundError):
        namespace.bind_read_only(repo.common_dir / "objects", mounted)
    _set_alternate(top, mounted)


def copy_objects(repo: Repo, top: Path, cache: BuildCache) -> None:
    """Copies the user's objects for a container, which sees nothing outside the copy."""
    with suppress(FileNotFoundError):
        cache.mirror((repo.common_dir / "objects").resolve(), top / ".git/objects", PathMap())
