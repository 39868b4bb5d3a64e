"""Finds the user's live files outside the repo that a check can reach from the project.

Those are what the project's links lead to, the databases that its `.env` files name, and the
repo's other checkouts.
"""

import os
import re
import tempfile
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from stepwatch.cleanroom.copying.dependencies import DependencyFolder
from stepwatch.cleanroom.copying.plan import CopyPlan
from stepwatch.cleanroom.room import Room
from stepwatch.ecosystems.reading import entries
from stepwatch.ecosystems.registry import installer_of
from stepwatch.files import read_small
from stepwatch.store.program_data import SQLITE

_NO_DATA = re.compile(r"/(?:dev|proc|sys|run(?!/media)|nix|System|usr/(?:lib\w*|include))(?:/|\Z)")
_PROGRAM_FOLDERS = ("bin", "sbin", "libexec")
_OF_THE_SYSTEM = re.compile(
    r"(?:/private)?/(?:(?:etc|tmp|opt|home|Users|mnt|media|Volumes)"
    r"|usr(?:/local|/share)?|var(?:/(?:tmp|lib|log|cache|run))?)"
)
_IN_HOME = (".cache", ".config", ".local/share", ".local/state", "Library/Caches")
"""Where tools write as they run."""
_NAMED_PATH = re.compile(r"""(?:~|\$HOME|\$\{HOME\}|\.\.)?/[^\n"'=:?#]+""")
_SQLITE_ENDINGS = ("", "-wal", "-shm", "-journal")
_MAX_SEARCHED, _MAX_PLACES = 20_000, 64
_PACKAGE_DEPTH = 3


@dataclass(frozen=True)
class LinkedFiles:
    """The user's files outside the repo that a check can reach."""

    places: tuple[Path, ...]
    """The folders and single files to protect. None is inside another."""
    link_names: tuple[str, ...]
    """The names of the links to them, which is all that a complaint about a write may show."""
    databases: dict[Path, Path]
    """The real SQLite files among them, by each path that a link or a setting gives for one."""


def find_linked(
    room: Room, plan: CopyPlan, ignored: list[DependencyFolder], installed: list[DependencyFolder]
) -> LinkedFiles:
    """Follows every link of the plan and of the `ignored` folders, and the links in their targets.

    The `installed` folders may link to packages that the user works on.
    """
    shared = _SharedFolders(room)
    links = [*_in_plan(room, plan), *_named_databases(room, plan)]
    for folder in ignored:
        links += _links_in(folder.source)
    for name, target in (link for folder in installed for link in _links_out_of(folder.source)):
        if not (target.is_relative_to(room.original_top) or shared.is_a_cache(target)):
            links.append((name, target))
    places = {each for each in other_checkouts(room) if not shared.is_shared(each)}
    names: set[str] = set()
    databases: dict[Path, Path] = {}
    for name, spelling, target in _leaving_the_repo(links, room, shared):
        protecting = _places_for(target, shared)
        if protecting:
            places.update(protecting)
            names.add(name)
        if _is_database(target):
            databases[target] = target
            first_stop = Path(os.path.normpath(spelling))
            if not first_stop.is_relative_to(room.original_top):
                databases[first_stop] = target
    return LinkedFiles(_fewest(places, shared), tuple(sorted(names)), databases)


def other_checkouts(room: Room) -> list[Path]:
    """Gives the repo's main checkout and its worktrees, but for the project's own."""
    if room.repo is None:
        return []
    found = room.repo.worktrees()
    common = room.repo.common_dir.resolve()
    if common.name == ".git":
        found.append(common.parent)
    real = (folder.resolve() for folder in found if os.path.exists(folder / ".git"))
    return [folder for folder in real if not folder.is_relative_to(room.original_top)]


def database_files(file: Path) -> list[Path]:
    """Gives a file, and those that SQLite would keep beside it."""
    return [file.with_name(file.name + ending) for ending in _SQLITE_ENDINGS]


class _SharedFolders:
    """Tells the folders that cannot be protected whole."""

    def __init__(self, room: Room) -> None:
        home = Path(os.path.expanduser("~"))
        written = room.folder, room.state, Path(tempfile.gettempdir())
        self._written = [folder.resolve() for folder in written]
        self._caches = [(home / name).resolve() for name in _IN_HOME]
        self._general = [room.original_top, *self._caches]

    def is_a_cache(self, path: Path) -> bool:
        """Whether it lies where package managers keep their downloads, and have to add to them."""
        return any(path.is_relative_to(folder) for folder in self._caches)

    def is_shared(self, folder: Path) -> bool:
        """Whether it holds a place that every check has to write to."""
        return any(inner.is_relative_to(folder) for inner in self._written)

    def is_too_wide(self, folder: Path) -> bool:
        """Whether it holds much that has nothing to do with a link into it."""
        if self.is_shared(folder) or _OF_THE_SYSTEM.fullmatch(str(folder)):
            return True
        return any(inner.is_relative_to(folder) for inner in self._general)


def _leaving_the_repo(
    links: list[tuple[str, Path]], room: Room, shared: _SharedFolders
) -> Iterator[tuple[str, Path, Path]]:
    """Yields the links that end outside the repo, and those in their targets, with their ends."""
    waiting = deque(links)
    searched: set[Path] = set()
    while waiting:
        name, spelling = waiting.popleft()
        target = Path(os.path.realpath(spelling))
        if target.is_relative_to(room.original) or _NO_DATA.match(str(target)):
            continue
        if os.path.isdir(target) and target not in searched and not shared.is_too_wide(target):
            searched.add(target)
            waiting += _links_in(target, _MAX_SEARCHED)
        if not target.is_relative_to(room.original_top):
            yield name, spelling, target


def _places_for(target: Path, shared: _SharedFolders) -> list[Path]:
    """Gives what to protect so that no write through a link reaches its target."""
    if os.path.isdir(target):
        return [] if shared.is_shared(target) else [target]
    is_program = target.parent.name in _PROGRAM_FOLDERS
    is_socket_or_pipe = os.path.exists(target) and not os.path.isfile(target)
    if is_program or is_socket_or_pipe:
        return []
    # A write also makes files beside its target, or the target itself if the link dangles.
    folder = next(parent for parent in target.parents if os.path.isdir(parent))
    if shared.is_too_wide(folder):
        return [file for file in database_files(target) if os.path.isfile(file)]
    return [folder]


def _fewest(places: set[Path], shared: _SharedFolders) -> tuple[Path, ...]:
    """Gives the outermost places. Each costs a mount, so a crowd gives way to its parents."""
    while True:
        places = {place for place in places if places.isdisjoint(place.parents)}
        if len(places) <= _MAX_PLACES:
            break
        wider = {place if shared.is_too_wide(place.parent) else place.parent for place in places}
        if wider == places:
            break
        places = wider
    return tuple(sorted(places))


def _in_plan(room: Room, plan: CopyPlan) -> Iterator[tuple[str, Path]]:
    """Gives each link's name and target as the checkpoint has it: the live one may have gone."""
    for path, target in plan.links().items():
        link = room.original / os.fsdecode(path)
        yield link.name, link.parent / os.fsdecode(target)


def _links_in(top: Path, limit: int | None = None) -> Iterator[tuple[str, Path]]:
    """Gives the name and target of the links among the `limit` entries nearest to the top."""
    waiting, seen = deque([top]), 0
    while waiting and (limit is None or seen < limit):
        folder = waiting.popleft()
        if folder.name == ".git" or installer_of(folder):
            continue
        for entry in entries(folder):
            seen += 1
            if entry.is_symlink():
                yield entry.name, folder / os.readlink(entry)
            elif entry.is_dir():
                waiting.append(Path(entry))


def _links_out_of(dependencies: Path) -> Iterator[tuple[str, Path]]:
    """Gives the name and target of the links that leave a folder of installed packages.

    It looks where package managers put links: at each package, and at what that holds directly.
    """
    folders = [str(dependencies)]
    packages = installer_of(dependencies)
    if packages:
        folders += map(str, set(packages.package_folders(dependencies)) - {dependencies})
    for _ in range(_PACKAGE_DEPTH):
        listing = [(folder, entry) for folder in folders for entry in entries(folder)]
        for folder, entry in listing:
            if entry.is_symlink():
                target = os.path.normpath(os.path.join(folder, os.readlink(entry)))
                if not target.startswith(f"{dependencies}/"):
                    yield entry.name, Path(target)
        folders = [entry.path for _, entry in listing if entry.is_dir(follow_symlinks=False)]


def _named_databases(room: Room, plan: CopyPlan) -> Iterator[tuple[str, Path]]:
    """Gives the name and path of the SQLite files that the `.env` files at the top name."""
    names = plan.listings[b""].files
    for name in (name for name in names if name.startswith(b".env")):
        for path in _paths_in(os.fsdecode(read_small(room.original / os.fsdecode(name)))):
            if _is_database(room.original / path):
                yield path.name, room.original / path


def _paths_in(text: str) -> Iterator[Path]:
    for spelling in _NAMED_PATH.findall(text.replace("\0", "")):
        spelling = re.sub(r"\A\$\{?HOME\}?", "~", spelling.strip())
        yield Path(os.path.expanduser(re.sub(r"\A/+(?=/|\.\./|~/)", "", spelling)))


def _is_database(file: Path) -> bool:
    return read_small(file, len(SQLITE)) == SQLITE
