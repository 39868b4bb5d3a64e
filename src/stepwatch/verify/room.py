"""A folder that holds exactly one checkpoint. It is reused, so a check costs what changed."""

import itertools
import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from stepwatch.store.locks import Lock
from stepwatch.store.project import Project
from stepwatch.store.repo import Repo


def remove(path: Path | bytes) -> None:
    """Removes anything, also folders that a check left read-only."""
    try:
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
            return
    except (FileNotFoundError, NotADirectoryError):
        return
    os.chmod(path, 0o700)
    for name in os.listdir(folder := os.fsencode(path)):
        remove(folder + b"/" + name)
    os.rmdir(path)


def make_folders(base: Path, folder: Path) -> None:
    """Real and writable ones from `base` down, whatever a check has put in their place."""
    for name in folder.relative_to(base).parts:
        base /= name
        if base.is_symlink() or not base.is_dir():
            remove(base)
            base.mkdir()
        elif (mode := base.stat().st_mode) & stat.S_IRWXU != stat.S_IRWXU:
            base.chmod(stat.S_IMODE(mode) | stat.S_IRWXU)


def clear_rooms(project: Project) -> None:
    """Rooms are only a cache. One that is in use stays."""
    for folder in project.state.glob("rooms/*"):
        if (lock := Lock(folder / "lock")).acquire():
            try:
                for part in folder.iterdir():
                    if part.name != "lock":
                        with suppress(PermissionError):  # A container's root wrote it.
                            remove(part)
            finally:
                lock.release()


class Room:
    """Verifications that run at once each get a room of their own."""

    def __init__(self, project: Project) -> None:
        for number in itertools.count():
            self.folder = project.state / "rooms" / str(number)
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = Lock(self.folder / "lock")
            if self._lock.acquire():
                break
        self.state, self.original = project.state, project.root
        self.repo = Repo.around(project.root)
        self.original_top = self.repo.top if self.repo else project.root
        """Above the project, if that is one folder of a larger repo."""
        self.top = self.folder / "tree" / (self.original_top.name or "top")
        self.tree = self.inside(project.root)
        self.scratch = self.folder / "scratch"
        """Emptied for every verification."""

    def inside(self, path: Path) -> Path:
        """A path in the project or its repo, as the same path in the room."""
        return self.top / path.relative_to(self.original_top)

    def start_over(self) -> None:
        """Moves aside what may hold files that this user cannot remove."""
        aside = Path(tempfile.mkdtemp(prefix="spoilt-", dir=self.folder))
        for name in ("tree", "shelf"):
            with suppress(FileNotFoundError):
                (self.folder / name).rename(aside / name)

    def tidy(self) -> None:
        """Removes what earlier checks left around the copy."""
        make_folders(self.folder, self.tree)
        for other in self.top.parent.iterdir():
            if other != self.top:
                remove(other)
