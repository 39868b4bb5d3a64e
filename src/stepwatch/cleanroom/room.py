"""A folder that holds exactly one checkpoint. It is reused, so a check costs what changed."""

import itertools
import os
import re
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from stepwatch import system
from stepwatch.repo.repository import Repo
from stepwatch.store.locks import Lock
from stepwatch.store.project import Project

BUILD_CACHE = "shelf"
"""The name of a room's folder for its `BuildCache`."""
_NEEDS_NO_QUOTES = re.compile(r"[\w./+@-]+")


def remove(path: Path | bytes) -> None:
    """Removes anything, also folders that a check left read-only."""
    try:
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
            return
    except (FileNotFoundError, NotADirectoryError):
        return
    os.chmod(path, 0o700)
    folder = os.fsencode(path)
    for name in os.listdir(folder):
        remove(folder + b"/" + name)
    os.rmdir(path)


def make_folders(base: Path, folder: Path) -> None:
    """Makes real, writable folders from `base` down, whatever a check has put in their place."""
    for name in folder.relative_to(base).parts:
        base /= name
        if base.is_symlink() or not base.is_dir():
            remove(base)
            base.mkdir()
        elif base.stat().st_mode & stat.S_IRWXU != stat.S_IRWXU:
            base.chmod(stat.S_IMODE(base.stat().st_mode) | stat.S_IRWXU)


def folders_above(root: Path) -> list[Path]:
    """Gives the folders above a project that belong to the same repo, nearest first."""
    repo = Repo.around(root)
    return [home for home in root.parents if repo and home.is_relative_to(repo.top)]


def clear_rooms(project: Project) -> None:
    """Empties the rooms that are not in use. They are only a cache."""
    for folder in project.state.glob("rooms/*"):
        lock = Lock(folder / "lock")
        if lock.acquire():
            try:
                for part in folder.iterdir():
                    if part.name != "lock":
                        with suppress(PermissionError):  # A container's root wrote it.
                            remove(part)
            finally:
                lock.release()


def _rooms_folder(project: Project) -> Path:
    """Gives the folder for a project's rooms, at a path that no Makefile or script needs to quote.

    That is `rooms` in its state folder. Where that path has a space, as on every Mac, `rooms` is a
    link to a folder elsewhere.
    """
    link = project.state / "rooms"
    if _NEEDS_NO_QUOTES.fullmatch(str(link)):
        return link
    if not (link.is_symlink() and link.is_dir()):
        base = _folder_with_a_plain_path()
        _remove_unowned_rooms(base)
        folder = Path(tempfile.mkdtemp(dir=base))
        project.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        remove(link)
        with suppress(FileExistsError):  # Another verification was quicker.
            link.symlink_to(folder)
        folder.with_suffix(".owner").symlink_to(link)
    return link.resolve()


def _folder_with_a_plain_path() -> Path:
    base = (system.cache_folder() / "stepwatch/rooms").resolve()
    if not _NEEDS_NO_QUOTES.fullmatch(str(base)):
        base = Path("/tmp").resolve() / f"stepwatch-rooms-{os.geteuid()}"
    base.mkdir(mode=0o700, parents=True, exist_ok=True)
    if base.lstat().st_uid != os.geteuid():
        raise PermissionError(f"{base} belongs to someone else")
    return base


def _remove_unowned_rooms(base: Path) -> None:
    """Removes the rooms of state folders that have gone."""
    for owner in base.glob("*.owner"):
        if owner.resolve() != owner.with_suffix(""):
            with suppress(OSError):
                remove(owner.with_suffix(""))
                owner.unlink()


class Room:
    """A locked folder for one copy. Verifications that run at once each get their own."""

    def __init__(self, project: Project) -> None:
        rooms = _rooms_folder(project)
        for number in itertools.count():
            self.folder = rooms / str(number)
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = Lock(self.folder / "lock")
            if self._lock.acquire():
                break
        self.state = project.state
        self.original = project.root
        """The user's own folder. `tree` is its copy, as `top` is that of `original_top`."""
        self.repo = Repo.around(project.root)
        self.original_top = self.repo.top if self.repo else project.root
        """Above the project, if that is one folder of a larger repo."""
        self.top = self.folder / "tree" / (self.original_top.name or "top")
        self.tree = self.inside(project.root)
        self.scratch = self.folder / "scratch"
        """Emptied for every verification."""
        self.compiled = self.folder / "compiled"
        """Code that the probes keep, each piece with the source that it was made of."""

    def inside(self, path: Path) -> Path:
        """Gives the path in the room for one in the project or its repo."""
        return self.top / path.relative_to(self.original_top)

    def start_over(self) -> None:
        """Moves aside what may hold files that this user cannot remove."""
        aside = Path(tempfile.mkdtemp(prefix="spoilt-", dir=self.folder))
        for name in ("tree", BUILD_CACHE):
            with suppress(FileNotFoundError):
                (self.folder / name).rename(aside / name)

    def tidy(self) -> None:
        """Removes what earlier checks left around the copy."""
        make_folders(self.folder, self.tree)
        for other in self.top.parent.iterdir():
            if other != self.top:
                remove(other)
