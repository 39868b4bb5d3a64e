"""What a language needs done for its checks to work in a copy, and what it may know of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from stepwatch.ecosystems.path_map import PathMap


@dataclass
class ProjectCopy(ABC):
    """A copy that the clean room is preparing.

    A path in `bytes` starts at the project's root. That of a folder ends in a slash.
    """

    project: Path
    """The user's own folder."""
    repo_top: Path
    """The top of its repo, or the same folder."""
    tree: Path
    """The folder of the copy."""
    room_folder: Path
    """It holds the copy, and all else that is kept for it."""
    scratch: Path
    """A folder that is emptied for each verification."""
    is_fresh: bool
    """It has no installed dependencies and no build cache."""
    in_namespace: bool
    """It will stand at the project's own path."""
    is_for_container: bool
    dependency_folders: list[Path]
    """The user's own, with their links resolved."""
    paths: PathMap

    @property
    def start_folder(self) -> Path:
        """Where a check finds the copy."""
        return self.project if self.in_namespace else self.tree

    @abstractmethod
    def folders(self) -> Collection[bytes]:
        """Gives all of the copy's folders, each before those in it."""

    @abstractmethod
    def names_in(self, folder: bytes) -> Collection[bytes]:
        """Gives the names of a folder's files and links, if there is such a folder."""

    @abstractmethod
    def manifests(self) -> Collection[bytes]:
        """Gives the paths of the manifests and lockfiles of all languages."""

    @abstractmethod
    def has_file(self, path: bytes) -> bool: ...

    @abstractmethod
    def is_link(self, path: bytes) -> bool: ...

    @abstractmethod
    def read(self, path: bytes) -> bytes:
        """Gives what a file is to hold. Nothing, if there is no such file."""

    @abstractmethod
    def was_at_start(self, path: bytes) -> bool:
        """Whether the run began with this file."""

    @abstractmethod
    def known_files_below(self, folder: bytes) -> set[bytes]:
        """Gives the paths from a folder that the copy has, or has at another point of the run."""

    @abstractmethod
    def ever_committed(self, checkout: Path, below: bytes) -> set[bytes]:
        """Gives the files below a path that any commit of a checkout's has touched."""

    @abstractmethod
    def other_checkouts(self) -> list[Path]:
        """Gives the tops of the repo's other checkouts."""

    @abstractmethod
    def use_build_cache(self, place: Path) -> None:
        """Puts at a place in the room what the last check left there, if anything."""


class OwnInstalls(ABC):
    """Installed copies of the project itself, which a check would import in place of its source."""

    @abstractmethod
    def are_replaced_by(self, command: str) -> bool:
        """Whether a command installs the project anew."""

    @abstractmethod
    def redirect(self, install: Callable[[str], str] | None) -> dict[str, str]:
        """Gives variables that lead imports to the source, to a new install, or to an error.

        `install` runs a command, and gives its last words if it fails. It is None if no check has
        a use for a new install.
        """

    @abstractmethod
    def take_refusal(self) -> str:
        """Says why the last check was refused an import, if it was."""


class RoomSupport:
    """A language overrides what applies to it."""

    variables: Mapping[str, str] = MappingProxyType({})
    """What every check has in its environment."""
    search_paths: tuple[str, ...] = ()
    """Variables like PATH, which may lead into folders of dependencies."""

    def chosen_folders(self, root: Path) -> list[Path]:
        """Gives the folders of dependencies that variables name, so that a copy can stand in."""
        return []

    def managed_folders(self, root: Path) -> Iterable[Path]:
        """Gives the folders of dependencies that a tool finds by the project's path alone."""
        return ()

    def shared_folders(self) -> list[Path]:
        """Gives the folders that an installer writes to when the project has none of its own."""
        return []

    def named_folders(self, copy: ProjectCopy) -> list[Path]:
        """Gives other folders of dependencies that a check may name by their path."""
        return []

    def caches_in(self, folder: Path) -> tuple[str, ...]:
        """Names what a folder of dependencies holds that was made from the working code."""
        return ()

    def add_probe(self, folder: Path) -> None:
        """Puts its probe into a copy or an overlay of a folder of dependencies."""

    def may_name_project(self, file: bytes) -> bool:
        """Whether an installed file may hold a path into the project."""
        return False

    def repoint(self, text: bytes, file: bytes, paths: PathMap) -> bytes:
        """Gives the text for the copy of such a file, with its paths turned to the copies."""
        return text

    def build_folders(self, manifests: Iterable[bytes]) -> list[bytes]:
        """Gives the folders of output that the room keeps for itself, in place of the user's.

        The tool that fills them goes by dates, so a file that changes must be dated now.
        """
        return []

    def needs_project_dates(self, copy: ProjectCopy) -> bool:
        """Whether a tool decides by the dates of the copy's files what to generate again."""
        return False

    def copied_sources(self, copy: ProjectCopy) -> Iterable[tuple[Path, Path]]:
        """Gives each installed copy of one of the project's own files, after that file."""
        return ()

    def own_installs(self, copy: ProjectCopy) -> OwnInstalls | None:
        """Finds the installs of the project that cannot simply be overwritten."""
        return None

    def unset_dependencies(self, env: dict[str, str], leads_in: Callable[[str], bool]) -> None:
        """Takes out the variables that would lead a fresh check to installed dependencies."""

    def set_variables(self, env: dict[str, str], copy: ProjectCopy) -> None:
        """Has the last word on a check's environment, when the copy is complete."""

    def build_command(self, place: Path, home: Path) -> str:
        """Gives the project's own command that makes a file or folder, to run in `home`."""
        return ""

    def extension_command(self, library: Path, home: Path, root: Path, check: str) -> str:
        """Gives a command that builds a library which the tests would do without in silence."""
        return ""

    def sources_by_rule(self, path: bytes, read: Callable[[bytes], bytes]) -> bytes:
        """Gives text that names what the project's build makes a file from.

        `read` gives the content of any of the copy's files.
        """
        return b""
