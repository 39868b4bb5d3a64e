"""Where a path lies: in the project, in a folder that counts as inside, or outside."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from stepwatch import system
from stepwatch.shell.command import ShellCommand

UNKNOWN = "\ue000"
"""Stands in a word for a part that only the shell can work out."""
MAYBE = f"{UNKNOWN}\ue001"
"""Follows a path of a list that a filter such as `head` may leave out."""
NEW_PATH = f"/tmp/tmp.{UNKNOWN}"
"""Stands for a path that is nobody's yet: one from `mktemp`, or one from an empty list."""

NO_ROOT, NO_HOME = "/?/?/?/project", "/?home"
"""For a session that does not name them."""

TEMPORARY = (
    *("/tmp", "/var/tmp", "/private/tmp", "/private/var/tmp", "/var/folders"),
    *("/private/var/folders", "/dev/shm", "/run/user"),
)
SCRATCH_IN_HOME = (
    *(".agents", ".cache", ".npm", "Library/Caches", "AppData/Local/Temp"),
    "Library/Developer/Xcode/DerivedData",
)
HOME_FOLDER = re.compile(r"(?:/[a-z]|/mnt/[a-z]|/var)?/(?:Users|home)/[^/]+|/root(?![^/])")
_SYSTEM = re.compile(r"/(?:etc|s?bin|lib|boot|usr/(?!src|local/src)[^/]+|\?home/\.[^/]+)(?:/|$)")
_DRIVE = re.compile(r"([A-Za-z]):[\\/]")


@dataclass(frozen=True)
class Places:
    """The folders that a call is judged by, all absolute. Only `LivePlaces` sees the disk."""

    root: str
    home: str
    cwd: str = ""
    """Where the call starts, if not at the root."""
    inside: tuple[str, ...] = ()
    """Temp folders and the agents' own."""
    worktrees: tuple[str, ...] = ()
    """They count as inside too."""
    variables: Mapping[str, str] | None = field(default=None, compare=False, repr=False)
    """The agent's environment, where it is known."""
    allowed_commands: tuple[Callable[[ShellCommand], bool], ...] = ()
    allowed_paths: tuple[Callable[[str], bool], ...] = ()
    """What the user's gates have allowed. The rest of the call still meets the later ones."""
    relinked: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """The links that the call's earlier commands make, and with no target what they take away."""
    moved: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """By where those commands have moved it to: where each path lies until the call runs."""
    folds_case: bool = False
    """The project's disk takes `A` and `a` for the same name."""

    def allows_command(self, command: ShellCommand) -> bool:
        return any(allows(command) for allows in self.allowed_commands)

    def allows_path(self, path: str) -> bool:
        return any(allows(self.named(path)) for allows in self.allowed_paths)

    def comparable(self, name: str) -> str:
        """Gives one form for all the names that the disk takes for this one."""
        if self.folds_case:
            return system.folded(name)
        return name

    def spelt(self, path: str) -> str:
        """Gives the path with each name that exists spelt as the disk has it."""
        return path

    def resolve(self, path: str) -> str:
        """Gives a path with its links followed."""
        if (
            self.home == NO_HOME
            and not within(path, self.root)
            and (home := HOME_FOLDER.match(path))
        ):
            return NO_HOME + path[home.end() :]
        return path

    def link_at(self, path: str) -> str:
        """Gives a link's target, or nothing if it is no link. Its folder must be resolved."""
        return ""

    def origins(self, path: str) -> list[str]:
        """Gives where all that the call moves to this path, or below it, lies beforehand."""
        return [
            old + path[len(new) :]
            for new, old in self.moved.items()
            if within(path, new) or within(new, path)
        ]

    def unsaved(self, path: str) -> bool:
        """Whether a path is, or holds, something that no checkpoint has and no build makes."""
        path = absolute(self.root, path)
        return within(self.root, path) or ".git" in self.named(path).split("/")

    def is_old(self, path: str) -> bool:
        """Whether it is a file that nothing has written since the run began."""
        return False

    def is_folder(self, path: str) -> bool:
        return path in (self.root, self.home, *self.inside)

    def expand(self, pattern: str) -> list[str]:
        """Gives the paths that a glob stands for, or itself where that is not known."""
        return [pattern]

    def costliest(self, folder: str, paths: Sequence[str]) -> list[str]:
        """Gives as many of the paths as can be looked at, first those whose loss costs most."""
        return list(paths)

    def lost_first(self, folder: str, paths: Sequence[str]) -> list[str]:
        """Orders paths as `costliest` does, with a closer look at which of them are unsaved."""
        return list(paths)

    def fitting(self, path: str) -> list[str]:
        """Gives the paths that one with an unknown part may turn out to be, where they are seen."""
        return [self.root] if path == posixpath.join(self.root, UNKNOWN) else []

    def lines_of(self, path: str) -> list[str] | None:
        """Gives the lines of a file that lists paths. None if it cannot be read whole."""
        return None

    def start_of(self, path: str) -> tuple[str, bool]:
        """Gives as much of a file's text as can be looked at, and False if it has more."""
        return "", True

    def is_absent(self, path: str) -> bool:
        """Whether it is known that nothing lies there."""
        return False

    def files_in(self, folder: str) -> list[str]:
        return []

    def ask_git(self, folder: str, *argv: str) -> str | None:
        """Gives what a reading command prints: nothing if it fails, None if git cannot run."""
        return None

    def ask_find(self, folder: str, argv: Sequence[str]) -> list[str] | None:
        """Gives the paths that `find` prints with `-print0`. None if it cannot run, or fails."""
        return None

    def named(self, path: str) -> str:
        """Gives a path from the root if it lies in the project, and else whole."""
        if path == self.root:
            return "."
        return path.removeprefix(self.root.rstrip("/") + "/")

    def shown(self, path: str) -> str:
        path = self.named(path)
        if within(path, self.home):
            path = "~" + path[len(self.home) :]
        return (
            path.replace(MAYBE, "").replace(UNKNOWN, "…").replace(posixpath.dirname(NO_ROOT), "..")
        )

    def is_ours(self, path: str) -> bool:
        """Whether a path lies in the project, or in another worktree of its repo."""
        return any(within(path, top) for top in (self.root, *self.worktrees))

    def other_worktree(self, path: str) -> str | None:
        """Gives the worktree that holds the path, unless the project's checkpoints cover it."""
        holding = [top for top in (self.root, *self.worktrees) if within(path, top)]
        nearest = max(holding, key=len, default=self.root)
        if nearest == self.root:
            return None
        return nearest

    def is_scratch(self, path: str) -> bool:
        """Whether a path is in a folder that counts as inside. A home in a temp folder is not."""
        if self.is_ours(path):
            return False
        holding = [top for top in self.inside if within(path, top)]
        if within(path, self.home):
            holding = [top for top in holding if not within(self.home, top)]
        return bool(holding)

    def is_outside(self, path: str) -> bool:
        """Whether a path is certain to lie outside the project and the folders that count so."""
        known, unsure, _ = path.partition(UNKNOWN)
        tops = (self.root, *self.worktrees, *self.inside)
        if unsure and any(top.startswith(known) for top in tops):
            return False
        if self.root == NO_ROOT:
            is_top = path.rstrip("/*") in ("", self.home)
            return (is_top or bool(_SYSTEM.match(path))) and not self.is_scratch(path)
        return not (self.is_ours(path) or self.is_scratch(path))


def absolute(folder: str, path: str) -> str:
    """Joins a folder and a path. It gives `UNKNOWN` if there is no telling where that lies."""
    if drive := _DRIVE.match(path):  # As Git for Windows spells it.
        path = f"/{drive[1].lower()}/{path[3:]}".replace("\\", "/")
    whole = path if path.startswith(UNKNOWN) else posixpath.join(folder, path)
    known, unsure, rest = whole.partition(UNKNOWN)
    if unsure and (not known or ".." in rest):
        return UNKNOWN
    return posixpath.normpath("/" + whole.lstrip("/"))


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
