"""Finds the installs of the project itself that are copies, as `pip install .` makes them.

Tests import such a copy, so they would pass whatever has become of the source since.
"""

import csv
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec

from stepwatch.cleanroom.copying.environments import shared_installs
from stepwatch.cleanroom.copying.lent import Lent
from stepwatch.cleanroom.copying.linked import other_checkouts
from stepwatch.cleanroom.copying.plan import Plan
from stepwatch.cleanroom.room import Room
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.ecosystems.builds import SAYS_GENERATED, build_stem, is_code_or_build
from stepwatch.ecosystems.dependencies.places import (
    active_environments,
    is_environment,
    site_folders,
)
from stepwatch.ecosystems.dependencies.writes import entries
from stepwatch.ecosystems.reading import text_of
from stepwatch.ecosystems.roles import FileRole, role_by_name
from stepwatch.files import read_small
from stepwatch.store.git import ask_project
from stepwatch.store.inputs import COMPILED
from stepwatch.store.objects import Objects, object_id
from stepwatch.store.snapshot import Snapshot

_MANIFESTS = (b"pyproject.toml", b"setup.py", b"setup.cfg")
_DECLARATION = re.compile(rb"""(?i)\bname\s*=\s*["']?([\w.-]+)""")
_NO_SOURCE = re.compile(rb"(?:\A|/)(?:\.|(?:build|dist|docs?|site-packages)/)")
_NEVER_COMPILED = re.compile(rb"\.(?:\w*sh|[cm]?[jt]sx?|vue|svelte|rb|pyi)\Z")
_BUILD_SCRIPT = re.compile(rb"(?:\A|/)(?:setup|\w*build\w*)\.py\Z")


class _Folder(msgspec.Struct):
    editable: bool = False


class _DirectUrl(msgspec.Struct):
    url: str
    subdirectory: str = ""
    dir_info: _Folder | None = None


@dataclass(frozen=True)
class Install:
    record: Path
    """Its RECORD file."""
    date: int
    home: str
    """The folder that it was installed from. Like all paths in the project, it is relative."""
    modules: tuple[str, ...]
    """The names that it adds to `import`."""
    shared: tuple[str, ...]
    """Those of them that are namespaces with parts of other packages in them."""
    source_folders: dict[str, str]
    """By module, the folder that holds its source."""
    built: dict[str, Path]
    """The installed files that its build made, by the place that they would have in the source."""
    needs_building: bool
    """Its source cannot stand in for it, and has changed since the install."""

    @property
    def name(self) -> str:
        return self.record.parent.name.partition("-")[0]

    @property
    def installer(self) -> str:
        return text_of(self.record.with_name("INSTALLER")).strip()


def find_installs(
    room: Room, plan: Plan, objects: Objects, layout: RoomSpec, lent: list[Lent]
) -> tuple[Install, ...]:
    """Looks in the environments that a check may use. A package there costs one `stat`."""
    found, own_names = [], _declared_names(b"", plan)
    start = Snapshot(objects, layout.start or layout.checkpoint)
    for site in _sites(room, lent):
        for entry in entries(site):
            if not entry.name.endswith(".dist-info"):
                continue
            name, direct = _normal(entry.name.partition("-")[0]), _direct_url(entry.path)
            record = Path(entry, "RECORD")
            if not (direct or name in own_names) or not record.is_file():
                continue
            if direct and direct.dir_info and direct.dir_info.editable:
                continue
            origin = direct and _origin(direct)
            if origin and (project := _project_of(origin, room)):
                if (home := _home(origin.relative_to(project), name, plan)) is not None:
                    found.append(_Comparison(record, project, home, plan, start).install())
            elif name in own_names:  # It came from an index, or from another clone.
                install = _Comparison(record, room.original, b"", plan, start).install()
                if install.source_folders:
                    found.append(install)
    return tuple(found)


def _sites(room: Room, lent: list[Lent]) -> list[Path]:
    environments = [each.source for each in lent if is_environment(each.source)]
    environments += active_environments(room.original)
    sites = [site for environment in environments for site in site_folders(environment)]
    for folder in shared_installs():
        if folder.name.endswith("-packages"):
            sites.append(folder)
        else:  # It holds a version manager's Pythons.
            sites += [site for each in entries(folder) for site in site_folders(Path(each))]
    return sorted({site.resolve() for site in sites})


def _direct_url(dist_info: str) -> _DirectUrl | None:
    """Gives where a package came from, unless that was an index."""
    file = f"{dist_info}/direct_url.json"
    if not os.path.exists(file):
        return None
    try:
        return msgspec.json.decode(read_small(Path(file)), type=_DirectUrl)
    except msgspec.MsgspecError:
        return None


def _origin(direct: _DirectUrl) -> Path | None:
    """Gives the local folder or wheel that a package was copied from."""
    try:
        url = urlsplit(direct.url)
        path = unquote(url.path, errors="surrogateescape")
        origin = Path(os.path.realpath(os.path.join(path, direct.subdirectory)))
    except ValueError:
        return None
    return origin if url.scheme == "file" else None


def _project_of(origin: Path, room: Room) -> Path | None:
    """Gives the project, or its twin in another checkout, if `origin` lies in that."""
    below_top = room.original.relative_to(room.original_top)
    projects = room.original, *(top / below_top for top in other_checkouts(room))
    return next(filter(origin.is_relative_to, projects), None)


def _home(origin: Path, name: str, plan: Plan) -> bytes | None:
    """Gives the plan's folder that a package is made from, if it is the project's own."""
    if not origin.name.endswith((".whl", ".tar.gz")):
        return _as_folder(origin) if _as_folder(origin) in plan.listings else None
    # An archive that the project keeps may be anyone's, so a manifest has to declare its name.
    homes = map(_as_folder, origin.parents)
    return next((home for home in homes if name in _declared_names(home, plan)), None)


def _declared_names(home: bytes, plan: Plan) -> set[str]:
    """Gives the names that the manifests in a folder may give to its package."""
    manifests = filter(None, (plan.file(home + each) for each in _MANIFESTS))
    names = (name for each in manifests for name in _DECLARATION.findall(plan.data(each)))
    return {_normal(name.decode()) for name in names}


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name.lower())


def _as_folder(path: Path) -> bytes:
    """Gives a relative path as a plan spells its folders."""
    return b"".join(os.fsencode(part) + b"/" for part in path.parts)


def _files_by_module(record: Path) -> dict[str, list[bytes]]:
    """Gives the installed files under each name that can be imported."""
    found: dict[str, list[bytes]] = {}
    for row in csv.reader(text_of(record).splitlines()):
        if not row or "__pycache__" in row[0] or ".." in row[0].split("/"):
            continue
        name, is_in_folder, _ = row[0].partition("/")
        if not is_in_folder and name.endswith((".py", ".so")):
            name = name.partition(".")[0]
        if name.isidentifier():
            found.setdefault(name, []).append(os.fsencode(row[0]))
    return {name: files for name, files in found.items() if any(map(is_code_or_build, files))}


class _Comparison:
    """Sets one install against the source that a room is to hold."""

    def __init__(
        self, record: Path, project: Path, home: bytes, plan: Plan, start: Snapshot
    ) -> None:
        self._record, self._project, self._home = record, project, home
        self._plan, self._start = plan, start
        self._site, self._date = record.parent.parent, record.stat().st_mtime_ns
        self._folders = [
            folder
            for folder in plan.listings
            if folder.startswith(home) and not _NO_SOURCE.search(folder[len(home) :])
        ]

    def install(self) -> Install:
        modules = _files_by_module(self._record)
        sources: dict[str, str] = {}
        built: dict[bytes, bytes] = {}
        unplaced: list[bytes] = []
        for name, files in modules.items():
            folder = self._source_folder(files)
            if folder is None:
                unplaced += files
            else:
                sources[name] = os.fsdecode(folder)
                built |= {folder + file: file for file in self._built(folder, name, files)}
        return Install(
            self._record,
            self._date,
            os.fsdecode(self._home),
            tuple(modules),
            tuple(name for name, files in modules.items() if self._is_shared(name, files)),
            sources,
            {os.fsdecode(place): self._site / os.fsdecode(file) for place, file in built.items()},
            self._needs_building(modules, [*built.values()], unplaced),
        )

    def _source_folder(self, files: list[bytes]) -> bytes | None:
        """Gives the folder that has the most of a module's files. Of equals, the highest."""
        in_python = [file for file in files if file.endswith(b".py")]
        wanted: dict[bytes, set[bytes]] = {}
        for file in in_python:
            folder, slash, name = file.rpartition(b"/")
            wanted.setdefault(folder + slash, set()).add(name)

        def count(root: bytes) -> int:
            listings = ((self._plan.listings.get(root + sub), wanted[sub]) for sub in wanted)
            return sum(len(names.intersection(it.files)) for it, names in listings if it)

        roots = (each for each in self._folders if each == self._home or not _is_test(each + b"x"))
        best = max(roots, key=count, default=None)
        return best if best is not None and count(best) else None

    def _built(self, folder: bytes, name: str, files: list[bytes]) -> list[bytes]:
        """Gives the installed files that the source lacks and never had."""
        lacking = [file for file in files if not self._plan.file(folder + file)]
        lacking = [
            file for file in lacking if not file.endswith(b".py") or self._is_generated(file)
        ]
        if not lacking:
            return []
        options = "-z", "--format=", "--name-only", "--relative", "--no-renames"
        log = ask_project(self._project, "log", *options, "--", os.fsdecode(folder) + name)
        committed = set((log or b"").split(b"\0"))
        return [
            file
            for file in lacking
            if folder + file not in committed
            if COMPILED.search(file) or not self._start.file(folder + file)
        ]

    def _is_generated(self, file: bytes) -> bool:
        head = read_small(self._site / os.fsdecode(file), 500)
        return build_stem(file) == b"version" or bool(SAYS_GENERATED.search(head))

    def _is_shared(self, name: str, files: list[bytes]) -> bool:
        own = {os.fsdecode(file.split(b"/")[1]) for file in files if b"/" in file}
        there = {entry.name for entry in entries(self._site / name)} - {"__pycache__"}
        return "__init__.py" not in own and not own.issuperset(there)

    def _needs_building(
        self, modules: dict[str, list[bytes]], built: list[bytes], unplaced: list[bytes]
    ) -> bool:
        made = [
            file
            for file in (*built, *unplaced)
            if build_stem(file) != b"version" and is_code_or_build(file)
        ]
        if not made:
            return False
        if any(file.endswith(b".py") for file in unplaced):
            # The build renames or moves its modules, so any of the code may be their source.
            return any(map(self._has_changed, self._code()))
        is_only_compiled = all(map(COMPILED.search, made))
        installed = tuple(b"/" + file for files in modules.values() for file in files)
        for path in self._code():
            if path.endswith(b".py"):  # mypyc and Cython compile Python too.
                is_input = bool(_BUILD_SCRIPT.search(path)) or self._is_compiled(path, made)
            elif _NEVER_COMPILED.search(path):
                is_input = not (is_only_compiled or (b"/" + path).endswith(installed))
            else:
                is_input = True
            if is_input and self._has_changed(path):
                return True
        return False

    @staticmethod
    def _is_compiled(path: bytes, made: list[bytes]) -> bool:
        sources = (
            b"/" + file.partition(b".")[0] + b".py" for file in made if COMPILED.search(file)
        )
        return (b"/" + path).endswith(tuple(sources))

    def _code(self) -> Iterator[bytes]:
        for folder in self._folders:
            for name, entry in self._plan.listings[folder].files.items():
                path = folder + name
                is_source = is_code_or_build(path) or name.endswith(b".proto")
                if is_source and not (entry.is_link or _is_test(path) or COMPILED.search(path)):
                    yield path

    def _has_changed(self, path: bytes) -> bool:
        """Whether the room's file is another than the one that the install was made from."""
        live, entry = self._project / os.fsdecode(path), self._plan.file(path)
        if entry is None or not live.is_file() or live.stat().st_mtime_ns > self._date:
            return True
        return object_id(b"blob", read_small(live, 1 << 30)) != entry.id


def _is_test(path: bytes) -> bool:
    return role_by_name(os.fsdecode(path)) == FileRole.TEST
