"""What the project has in place beside its source: builds, and other ignored files and folders.

A compiled extension that is missing from the copy makes its tests skip, and an old one passes them
for code that has since been broken. So a build is in the copy only if it is of the copy's own
source: each source file is as it is in the project now, and none is newer than the build.
"""

import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

from stepwatch.cleanroom.copying.plan import Plan
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.ecosystems.builds import (
    COMPILER_INPUT,
    GENERATOR,
    SAYS_GENERATED,
    build_stem,
    is_code_or_build,
)
from stepwatch.ecosystems.roles import CODE, FileRole, role_by_name
from stepwatch.files import read_small
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.ignore import CACHES
from stepwatch.store.inputs import COMPILED
from stepwatch.store.objects import Objects, object_id
from stepwatch.store.plan import is_within
from stepwatch.store.trees import Entry, Gap, differences, parents, walk

_EXECUTABLE = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_GENERATED_FROM = {
    rb"\.(?:[cm]?js|d\.[cm]?ts)": (b".ts", b".tsx", b".mts", b".cts", b".jsx", b".coffee", b".res"),
    rb"\.css": (b".scss", b".sass", b".less"),
    rb"\.(?:c|cpp)": (b".pyx", b".y", b".l"),
    rb"_pb2(?:_grpc)?\.pyi?|(?:_grpc)?\.pb\.(?:go|cc|h)|_pb\.[jt]s": (b".proto",),
    rb"\.mo": (b".po",),
    rb"\.class": (b".java",),
}
"""By a generated file's ending, those of a file of the same stem that it is made from."""
_NO_INPUT = re.compile(
    rb"(?i)\.(?:md|rst|txt|adoc)\Z|(?:\A|/)(?:\.|docs?/|licen[sc]e|readme|stepwatch\.toml\Z)"
)
"""What no build is taken to read."""
_FILE_NAME = re.compile(rb"[\w+-]+(?:\.[\w+-]+)+")
_OBJECT_FILES = (b".o", b".obj", b".pyo", b".swp", b".tsbuildinfo", b".DS_Store")
_MAX_FILES, _MAX_SIZE = 50_000, 500_000_000


class Kind(Enum):
    COMPILED = auto()
    GENERATED = auto()
    OTHER = auto()
    """An ignored folder, or a file that was not saved. It is lent only if the tests need it."""


@dataclass(frozen=True)
class InPlace:
    path: bytes
    kind: Kind
    is_folder: bool
    is_saved: bool
    is_current: bool
    """It is of the copy's own source. So is data, which has no source."""


class Survey:
    """Looks at what one project has in place, for one plan of a room."""

    def __init__(self, root: Path, plan: Plan, objects: Objects, layout: RoomSpec) -> None:
        self._root, self._plan, self._objects = os.fsencode(root) + b"/", plan, objects
        self._layout = layout
        # A baseline from before the first build has no sign of it, and its tests need it no less.
        self._judged = _ignored_files(objects, layout.judged or layout.checkpoint)
        at_start = _ignored_files(objects, layout.start or layout.checkpoint)
        self._ignored = {path: e for path, e in at_start.items() if e.gap and COMPILED.search(path)}
        self._ignored |= self._judged | _ignored_files(objects, layout.checkpoint)
        self._is_as_in_project = cache(self._compare_with_project)

    def found(self, lent: Collection[bytes]) -> list[InPlace]:
        """Gives all that is in place, but for the `lent` folders of dependencies."""
        kinds = {
            path: kind
            for path, entry in self._ignored.items()
            if not self._is_replaced(path) and not is_within(path, [*lent])
            if (kind := self._kind(path, entry))
        }
        return [self._described(path, kind) for path, kind in kinds.items()]

    def _is_replaced(self, path: bytes) -> bool:
        """Whether an edit puts something else there than the judged tree's own file."""
        if path not in self._layout.edits:
            return False
        return path not in self._judged or self._plan.file(path) != self._judged[path]

    @cached_property
    def _compiler_inputs(self) -> list[bytes]:
        """The files that a compiler reads, with those that they name, as an `#include` does."""
        read = [
            each for each in self._sources if COMPILER_INPUT.search(each) and not _is_test(each)
        ]
        return [*read, *self._data_named_in(self._plan.data(self._sources[each]) for each in read)]

    @cached_property
    def _possible_inputs(self) -> list[bytes]:
        return [each for each in self._sources if not (_NO_INPUT.search(each) or _is_test(each))]

    @cached_property
    def _sources(self) -> dict[bytes, Entry]:
        listings = self._plan.listings.items()
        files = ((folder + name, e) for folder, it in listings for name, e in it.files.items())
        return {path: entry for path, entry in files if path not in self._ignored}

    @cached_property
    def _removed(self) -> list[bytes]:
        """The possible inputs that the run began with, and that this tree lacks."""
        start = self._layout.start or self._layout.checkpoint
        found = differences(self._objects, start.tree, self._layout.checkpoint.tree)
        gone = (path for path, old, new in found if old and not (new or old.is_folder))
        return [path for path in gone if not (_NO_INPUT.search(path) or _is_test(path))]

    def _is_older_than_removal(self, build: bytes, removed: list[bytes]) -> bool:
        """Whether a source may have been removed after a build. Its folder's date tells when."""
        for path in removed:
            folder = next(f for f in (*parents(path), b"") if os.path.isdir(self._root + f))
            with suppress(OSError):
                if (
                    os.stat(self._root + folder).st_mtime_ns
                    > os.stat(self._root + build).st_mtime_ns
                ):
                    return True
        return False

    def _kind(self, path: bytes, entry: Entry) -> Kind | None:
        if path.endswith((*CACHES, *_OBJECT_FILES)) or entry.is_link:
            return None
        if entry.gap not in (None, Gap.IGNORED_FOLDER, Gap.IGNORED_FILE, Gap.TOO_LARGE):
            return None
        if entry.gap and not self._plan.is_free(path):
            return None
        if entry.gap and not os.path.exists(self._root + path):  # It has been cleaned away since.
            is_built = COMPILED.search(path) and self._compiler_inputs
            return Kind.COMPILED if is_built else None
        if entry.gap == Gap.IGNORED_FOLDER:
            is_cargos = path.endswith(b"target") and path[:-6] in self._plan.crates()
            return None if is_cargos else Kind.OTHER
        if COMPILED.search(path) or self._head(path, entry).startswith(_EXECUTABLE):
            return Kind.COMPILED
        if self._generated_from(path):
            return Kind.GENERATED
        return Kind.OTHER if entry.gap == Gap.IGNORED_FILE else None

    def _head(self, path: bytes, entry: Entry) -> bytes:
        """Gives the first bytes of a file that is marked as a program."""
        if not entry.gap:
            return self._objects.read(entry.id)[:4] if entry.mode & stat.S_IXUSR else b""
        file = Path(os.fsdecode(self._root + path))
        return read_small(file, 4) if os.access(file, os.X_OK) else b""

    def _generated_from(self, path: bytes) -> list[bytes]:
        for ending, sources in _GENERATED_FROM.items():
            if match := re.search(rb"(?:%s)\Z" % ending, path):
                base = path[: match.start()]
                if b".proto" in sources:  # Those often lie in a folder of their own.
                    name = b"/" + base.rpartition(b"/")[2] + b".proto"
                    return [each for each in self._sources if (b"/" + each).endswith(name)]
                if beside := [base + each for each in sources if base + each in self._sources]:
                    return beside
        return self._named_as_sources(path)

    def _named_as_sources(self, path: bytes) -> list[bytes]:
        """Gives the files that a saved file's header, its Makefile rule or its generator names."""
        saved = self._ignored[path]
        if saved.gap or not is_code_or_build(path):
            return []
        head = self._objects.read(saved.id)[:500]
        text = b" ".join(line for line in head.splitlines() if SAYS_GENERATED.search(line))
        if makefile := self._plan.file(b"Makefile"):
            rule = rb"(?m)^%s[ \t]*:([^=\n]*)$" % re.escape(path)
            text += b" ".join([b"", *re.findall(rule, self._plan.data(makefile))])
        sources = self._named_in([text])
        name = path.rpartition(b"/")[2]
        # A version file is made from the repo's tags, whatever else its generator names.
        if SAYS_GENERATED.search(head) and build_stem(name) != b"version":
            scripts = (script for script in self._generators if name in script)
            sources += self._data_named_in(scripts)
        return sources

    @cached_property
    def _generators(self) -> list[bytes]:
        """The text of each script that is named as one that generates or builds."""
        return [self._plan.data(e) for path, e in self._sources.items() if GENERATOR.search(path)]

    def _data_named_in(self, texts: Iterable[bytes]) -> list[bytes]:
        return [each for each in self._named_in(texts) if not CODE.search(os.fsdecode(each))]

    def _named_in(self, texts: Iterable[bytes]) -> list[bytes]:
        names = {name for text in texts for name in _FILE_NAME.findall(text)}
        inputs = self._possible_inputs if names else ()
        return [each for each in inputs if each.rpartition(b"/")[2] in names]

    def _compiled_from(self, path: bytes) -> list[bytes]:
        module = path.partition(b".")[0] + b".py"  # mypyc and Cython compile Python too.
        return [*self._compiler_inputs, *([module] if module in self._sources else [])]

    def _described(self, path: bytes, kind: Kind) -> InPlace:
        entry = self._ignored[path]
        is_folder, is_saved = entry.gap == Gap.IGNORED_FOLDER, bool(self._plan.file(path))
        if kind == Kind.OTHER:
            is_current = path in self._layout.needed and self._is_current_folder(path)
        elif kind == Kind.GENERATED:
            is_current = self._is_current_file(path, self._generated_from(path))
        else:
            removed = [each for each in self._removed if COMPILER_INPUT.search(each)]
            is_current = self._is_current_file(path, self._compiled_from(path))
            is_current = is_current and not self._is_older_than_removal(path, removed)
        return InPlace(path, kind, is_folder, is_saved, is_current)

    def _is_current_file(self, path: bytes, sources: list[bytes]) -> bool:
        saved = self._plan.file(path)
        if saved and (not sources or saved != self._judged.get(path, saved)):
            return True  # An earlier tree, such as the baseline, keeps the build of its own time.
        if saved and not self._is_as_in_project(path, saved):
            return False
        try:
            return self._is_built_from(sources, os.stat(self._root + path).st_mtime_ns)
        except OSError:
            return False

    def _is_current_folder(self, path: bytes) -> bool:
        """Whether a folder may be lent. A build is taken to be of all the project's files.

        One new file there does not make the rest new, so each source is set against its namesake.
        """
        if path in self._layout.written_by_agent:
            return False
        if path not in self._layout.needed_builds:
            return True
        dates: dict[bytes, int] = {}
        for file in _files_in(self._root + path):
            if is_code_or_build(file.path):
                dates[build_stem(file.name)] = max(
                    dates.get(build_stem(file.name), 0), file.stat().st_mtime_ns
                )
        if not dates:
            return True
        newest, sources = max(dates.values()), self._possible_inputs
        left_over = {
            build_stem(each) for each in self._removed if is_code_or_build(each)
        } & dates.keys()
        if left_over - {build_stem(each) for each in sources}:
            return False
        return all(
            self._is_built_from(
                [each], dates.get(build_stem(each), newest) if is_code_or_build(each) else newest
            )
            for each in sources
        )

    def _is_built_from(self, sources: list[bytes], built: int) -> bool:
        try:
            if any(os.lstat(self._root + path).st_mtime_ns > built for path in sources):
                return False
        except OSError:
            return False
        return all(self._is_as_in_project(path, self._sources[path]) for path in sources)

    def _compare_with_project(self, path: bytes, entry: Entry) -> bool:
        data = read_small(Path(os.fsdecode(self._root + path)), 1 << 30)
        return entry.is_link or object_id(b"blob", data) == entry.id


def _ignored_files(objects: Objects, checkpoint: Checkpoint) -> dict[bytes, Entry]:
    return {path: entry for path, entry in walk(objects, checkpoint.ignored) if not entry.is_folder}


def _is_test(path: bytes) -> bool:
    return role_by_name(os.fsdecode(path)) == FileRole.TEST


def _files_in(folder: bytes) -> Iterator[os.DirEntry[bytes]]:
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from () if entry.name.endswith(CACHES) else _files_in(entry.path)
        elif entry.is_file(follow_symlinks=False):
            yield entry


def first_files_in(folder: bytes) -> list[os.DirEntry[bytes]]:
    """Gives a folder's files, or as many of them as a plain copy would take."""
    return list(islice(_files_in(folder), _MAX_FILES))


def is_small_enough_to_copy(folder: Path) -> bool:
    size = 0
    for count, file in enumerate(_files_in(os.fsencode(folder))):
        size += file.stat().st_size
        if count > _MAX_FILES or size > _MAX_SIZE:
            return False
    return True
