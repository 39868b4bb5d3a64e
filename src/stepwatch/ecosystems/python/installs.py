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

from stepwatch.ecosystems.builds import SAYS_GENERATED, build_stem, is_code_or_build
from stepwatch.ecosystems.file_names import COMPILED
from stepwatch.ecosystems.project_copy import ProjectCopy
from stepwatch.ecosystems.python.environments import (
    active_environments,
    environments_in,
    shared_installs,
    site_folders,
)
from stepwatch.ecosystems.reading import entries, text_of
from stepwatch.ecosystems.roles import belongs_to_tests
from stepwatch.files import read_small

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

    @property
    def is_editable(self) -> bool:
        return self.dir_info is not None and self.dir_info.editable


@dataclass(frozen=True)
class Install:
    """One installed copy of a package of the project's."""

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


def find_installs(copy: ProjectCopy) -> list[Install]:
    """Looks in the environments that a check may use. A package there costs one `stat`."""
    own_names = _declared_names(b"", copy)
    packages = (entry.path for site in _sites(copy) for entry in entries(site))
    found = (
        _own_install(path, own_names, copy) for path in packages if path.endswith(".dist-info")
    )
    return [install for install in found if install]


def _own_install(dist_info: str, own_names: set[str], copy: ProjectCopy) -> Install | None:
    """Describes an installed package, if it is a copy of one of the project's own."""
    name = _plain_name(os.path.basename(dist_info).partition("-")[0])
    direct = _direct_url(dist_info)
    if direct is None and name not in own_names:
        return None
    record = Path(dist_info, "RECORD")
    if not record.is_file() or (direct and direct.is_editable):
        return None
    origin = _origin(direct) if direct else None
    if origin:
        for checkout in filter(origin.is_relative_to, _checkouts(copy)):
            home = _home(origin.relative_to(checkout), name, copy)
            if home is None:
                return None
            return _Comparison(record, checkout, home, copy).install()
    if name not in own_names:
        return None
    # It came from an index, or from another clone.
    install = _Comparison(record, copy.project, b"", copy).install()
    return install if install.source_folders else None


def _plain_name(package: str) -> str:
    """Gives the one spelling of a package's name."""
    return re.sub(r"[-_.]+", "-", package).lower()


def _sites(copy: ProjectCopy) -> list[Path]:
    """Gives the `site-packages` folders that a check may import from."""
    environments = [one for folder in copy.dependency_folders for one in environments_in(folder)]
    environments += active_environments(copy.project)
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


def _checkouts(copy: ProjectCopy) -> list[Path]:
    """Gives the project, and its twins in the repo's other checkouts."""
    below_top = copy.project.relative_to(copy.repo_top)
    return [copy.project, *(top / below_top for top in copy.other_checkouts())]


def _home(origin: Path, name: str, copy: ProjectCopy) -> bytes | None:
    """Gives the copy's folder that a package is made from, if it is the project's own."""
    if not origin.name.endswith((".whl", ".tar.gz")):
        home = _as_folder(origin)
        return home if home in copy.folders() else None
    # An archive that the project keeps may be anyone's, so a manifest has to declare its name.
    for home in map(_as_folder, origin.parents):
        if name in _declared_names(home, copy):
            return home
    return None


def _declared_names(home: bytes, copy: ProjectCopy) -> set[str]:
    """Gives the names that the manifests in a folder may give to its package."""
    texts = (copy.read(home + manifest) for manifest in _MANIFESTS)
    return {_plain_name(name.decode()) for text in texts for name in _DECLARATION.findall(text)}


def _as_folder(path: Path) -> bytes:
    """Gives a relative path as a copy spells its folders."""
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

    def __init__(self, record: Path, project: Path, home: bytes, copy: ProjectCopy) -> None:
        """`project` is the checkout that it was installed from, and `home` its folder there."""
        self._record = record
        self._project = project
        self._home = home
        self._copy = copy
        self._site = record.parent.parent
        self._date = record.stat().st_mtime_ns
        self._folders = [
            folder
            for folder in copy.folders()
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
            return sum(
                len(names.intersection(self._copy.names_in(root + sub)))
                for sub, names in wanted.items()
            )

        roots = (
            each
            for each in self._folders
            if each == self._home or not belongs_to_tests(each + b"x")
        )
        best = max(roots, key=count, default=None)
        return best if best is not None and count(best) else None

    def _built(self, folder: bytes, name: str, files: list[bytes]) -> list[bytes]:
        """Gives the installed files that the source lacks and never had."""
        lacking = [file for file in files if not self._copy.has_file(folder + file)]
        lacking = [
            file for file in lacking if not file.endswith(b".py") or self._is_generated(file)
        ]
        if not lacking:
            return []
        committed = self._copy.ever_committed(self._project, folder + os.fsencode(name))
        return [
            file
            for file in lacking
            if folder + file not in committed
            if COMPILED.search(file) or not self._copy.was_at_start(folder + file)
        ]

    def _is_generated(self, file: bytes) -> bool:
        head = read_small(self._site / os.fsdecode(file), 500)
        return build_stem(file) == b"version" or bool(SAYS_GENERATED.search(head))

    def _is_shared(self, name: str, files: list[bytes]) -> bool:
        """Whether a module is a namespace that other packages have parts in."""
        own = {os.fsdecode(file.split(b"/")[1]) for file in files if b"/" in file}
        there = {entry.name for entry in entries(self._site / name)} - {"__pycache__"}
        return "__init__.py" not in own and not own.issuperset(there)

    def _needs_building(
        self, modules: dict[str, list[bytes]], built: list[bytes], unplaced: list[bytes]
    ) -> bool:
        """Whether what the build made has a source that has changed since."""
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
        """Whether one of the built libraries is compiled from this module."""
        sources = (
            b"/" + file.partition(b".")[0] + b".py" for file in made if COMPILED.search(file)
        )
        return (b"/" + path).endswith(tuple(sources))

    def _code(self) -> Iterator[bytes]:
        """Yields the copy's source files that the package may be built from."""
        for path in (
            folder + name for folder in self._folders for name in self._copy.names_in(folder)
        ):
            if belongs_to_tests(path) or COMPILED.search(path) or self._copy.is_link(path):
                continue
            if is_code_or_build(path) or path.endswith(b".proto"):
                yield path

    def _has_changed(self, path: bytes) -> bool:
        """Whether the copy's file is another than the one that the install was made from."""
        live = self._project / os.fsdecode(path)
        if not live.is_file() or live.stat().st_mtime_ns > self._date:
            return True
        return read_small(live, 1 << 30) != self._copy.read(path)
