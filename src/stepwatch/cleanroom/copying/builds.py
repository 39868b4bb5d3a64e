"""Finds a project's builds and its other ignored files, and tells which are current.

A compiled extension that is missing from the copy makes its tests skip, and an old one passes them
for code that has since been broken. So a build is in the copy only if it is of the copy's own
source: each source file is as it is in the project now, and none is newer than the build.
"""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

from stepwatch.cleanroom.copying.plan import CopyPlan
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.ecosystems.builds import (
    COMPILABLE_ENDINGS,
    COMPILER_INPUT,
    GENERATED_FROM,
    GENERATOR,
    SAYS_GENERATED,
    SCHEMA_ENDINGS,
    build_stem,
    is_code_or_build,
)
from stepwatch.ecosystems.file_names import CACHE_ENDINGS, COMPILED, INTERMEDIATE_ENDINGS
from stepwatch.ecosystems.registry import ROOM_SUPPORT
from stepwatch.ecosystems.roles import CODE, belongs_to_tests
from stepwatch.files import read_small
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.objects import Objects, object_id
from stepwatch.store.plan import is_within
from stepwatch.store.trees import Gap, TreeEntry, differences, parents, walk

_EXECUTABLE = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_NO_INPUT = re.compile(
    rb"(?i)\.(?:md|rst|txt|adoc)\Z|(?:\A|/)(?:\.|docs?/|licen[sc]e|readme|stepwatch\.toml\Z)"
)
"""What no build is taken to read."""
_FILE_NAME = re.compile(rb"[\w+-]+(?:\.[\w+-]+)+")
_NEVER_NEEDED = (*CACHE_ENDINGS, *INTERMEDIATE_ENDINGS, b".swp", b".DS_Store")
_MAX_FILES, _MAX_SIZE = 50_000, 500_000_000


class BuildKind(Enum):
    COMPILED = auto()
    GENERATED = auto()
    OTHER = auto()
    """An ignored folder, or a file that was not saved. A room has it only if tests need it."""


@dataclass(frozen=True)
class IgnoredPath:
    """A build, or another file or folder that the project ignores."""

    path: bytes
    kind: BuildKind
    is_folder: bool
    is_saved: bool
    is_current: bool
    """It is of the copy's own source. So is data, which has no source."""


class BuildSurvey:
    """Sets a project's ignored paths against the source that one room is to hold."""

    def __init__(self, root: Path, plan: CopyPlan, objects: Objects, spec: RoomSpec) -> None:
        self._root = os.fsencode(root) + b"/"
        self._plan = plan
        self._objects = objects
        self._spec = spec
        self._start = spec.start or spec.checkpoint
        # A baseline from before the first build has no sign of it, and its tests need it no less.
        self._judged = _ignored_files(objects, spec.judged or spec.checkpoint)
        self._ignored = {
            path: entry
            for path, entry in _ignored_files(objects, self._start).items()
            if entry.gap and COMPILED.search(path)
        }
        self._ignored |= self._judged | _ignored_files(objects, spec.checkpoint)
        self._is_as_in_project = cache(self._compare_with_project)

    def ignored_paths(self, dependencies: list[bytes]) -> list[IgnoredPath]:
        """Gives all that a check may need, but for what lies in these folders."""
        found = []
        for path, entry in self._ignored.items():
            if self._is_replaced(path) or is_within(path, dependencies):
                continue
            kind = self._kind(path, entry)
            if kind:
                is_folder, is_saved = entry.gap == Gap.IGNORED_FOLDER, bool(self._plan.file(path))
                is_current = self._is_current(path, kind)
                found.append(IgnoredPath(path, kind, is_folder, is_saved, is_current))
        return found

    def _is_replaced(self, path: bytes) -> bool:
        """Whether an edit puts something else there than the judged tree's own file."""
        if path not in self._spec.edits:
            return False
        return path not in self._judged or self._plan.file(path) != self._judged[path]

    @cached_property
    def _compiler_inputs(self) -> list[bytes]:
        """The files that a compiler reads, with those that they name, as an `#include` does."""
        inputs = [path for path in self._sources if COMPILER_INPUT.search(path)]
        inputs = [path for path in inputs if not belongs_to_tests(path)]
        return inputs + self._data_named_in(self._plan.data(self._sources[each]) for each in inputs)

    @cached_property
    def _possible_inputs(self) -> list[bytes]:
        return list(filter(_may_be_input, self._sources))

    @cached_property
    def _sources(self) -> dict[bytes, TreeEntry]:
        """The plan's files that are not ignored."""
        return {
            folder + name: entry
            for folder, listing in self._plan.listings.items()
            for name, entry in listing.files.items()
            if folder + name not in self._ignored
        }

    @cached_property
    def _removed(self) -> list[bytes]:
        """The possible inputs that the run began with, and that this tree lacks."""
        found = differences(self._objects, self._start.tree, self._spec.checkpoint.tree)
        gone = (path for path, old, new in found if old and not (new or old.is_folder))
        return list(filter(_may_be_input, gone))

    def _date(self, path: bytes) -> int:
        return os.stat(self._root + path).st_mtime_ns

    def _is_older_than_removal(self, build: bytes) -> bool:
        """Whether a source may have been removed after a build. Its folder's date tells when."""
        for path in filter(COMPILER_INPUT.search, self._removed):
            folder = next(
                each for each in (*parents(path), b"") if os.path.isdir(self._root + each)
            )
            with suppress(OSError):
                if self._date(folder) > self._date(build):
                    return True
        return False

    def _kind(self, path: bytes, entry: TreeEntry) -> BuildKind | None:
        """Tells what an ignored path is. None if there is nothing to decide about it."""
        if path.endswith(_NEVER_NEEDED) or entry.is_link:
            return None
        if entry.gap is None:
            return self._kind_of_build(path, entry)
        is_unsaved = entry.gap in (Gap.IGNORED_FOLDER, Gap.IGNORED_FILE, Gap.TOO_LARGE)
        if not (is_unsaved and self._plan.is_free(path)):
            return None
        if not os.path.exists(self._root + path):  # It has been cleaned away since.
            is_built = COMPILED.search(path) and self._compiler_inputs
            return BuildKind.COMPILED if is_built else None
        if entry.gap == Gap.IGNORED_FOLDER:
            return None if path in self._build_folders else BuildKind.OTHER
        kind = self._kind_of_build(path, entry)
        if kind is None and entry.gap == Gap.IGNORED_FILE:
            return BuildKind.OTHER
        return kind

    @cached_property
    def _build_folders(self) -> list[bytes]:
        return self._plan.build_folders()

    def _kind_of_build(self, path: bytes, entry: TreeEntry) -> BuildKind | None:
        if COMPILED.search(path) or self._head(path, entry).startswith(_EXECUTABLE):
            return BuildKind.COMPILED
        return BuildKind.GENERATED if self._generated_from(path) else None

    def _head(self, path: bytes, entry: TreeEntry) -> bytes:
        """Gives the first bytes of a file that is marked as a program."""
        if not entry.gap:
            return self._objects.read(entry.id)[:4] if entry.mode & stat.S_IXUSR else b""
        file = Path(os.fsdecode(self._root + path))
        return read_small(file, 4) if os.access(file, os.X_OK) else b""

    def _generated_from(self, path: bytes) -> list[bytes]:
        """Gives the files that a file seems to be generated from."""
        for pattern, endings in GENERATED_FROM:
            match = pattern.search(path)
            if not match:
                continue
            stem = path[: match.start()]
            if endings[0] in SCHEMA_ENDINGS:
                name = b"/" + os.path.basename(stem) + endings[0]
                return [each for each in self._sources if (b"/" + each).endswith(name)]
            beside = [stem + ending for ending in endings if stem + ending in self._sources]
            if beside:
                return beside
        return self._named_as_sources(path)

    def _named_as_sources(self, path: bytes) -> list[bytes]:
        """Gives the files that a saved file's header, its rule or its generator names."""
        saved = self._ignored[path]
        if saved.gap or not is_code_or_build(path):
            return []
        head = self._objects.read(saved.id)[:500]
        texts = [line for line in head.splitlines() if SAYS_GENERATED.search(line)]
        texts += [support.sources_by_rule(path, self._plan.read) for support in ROOM_SUPPORT]
        sources = self._named_in(texts)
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
        if not names:
            return []
        return [each for each in self._possible_inputs if os.path.basename(each) in names]

    def _compiled_from(self, path: bytes) -> list[bytes]:
        namesakes = (path.partition(b".")[0] + ending for ending in COMPILABLE_ENDINGS)
        return self._compiler_inputs + [each for each in namesakes if each in self._sources]

    def _is_current(self, path: bytes, kind: BuildKind) -> bool:
        if kind == BuildKind.OTHER:
            return path in self._spec.needed and self._is_current_folder(path)
        if kind == BuildKind.GENERATED:
            return self._is_current_file(path, self._generated_from(path))
        is_current = self._is_current_file(path, self._compiled_from(path))
        return is_current and not self._is_older_than_removal(path)

    def _is_current_file(self, path: bytes, sources: list[bytes]) -> bool:
        saved = self._plan.file(path)
        if saved and (not sources or saved != self._judged.get(path, saved)):
            return True  # An earlier tree, such as the baseline, keeps the build of its own time.
        if saved and not self._is_as_in_project(path, saved):
            return False
        try:
            return self._is_built_from(sources, self._date(path))
        except OSError:
            return False

    def _is_current_folder(self, path: bytes) -> bool:
        """Whether a room may have a folder. A build is taken to be of all the project's files.

        One new file there does not make the rest new, so each source is set against its namesake.
        """
        if path in self._spec.written_by_agent:
            return False
        if path not in self._spec.needed_builds:
            return True
        dates = _dates_by_stem(self._root + path)
        if not dates:
            return True
        removed = {build_stem(each) for each in self._removed if is_code_or_build(each)}
        if removed.intersection(dates).difference(map(build_stem, self._possible_inputs)):
            return False  # It still holds what was built from a source that has gone.
        newest = max(dates.values())
        for source in self._possible_inputs:
            built = dates.get(build_stem(source), newest) if is_code_or_build(source) else newest
            if not self._is_built_from([source], built):
                return False
        return True

    def _is_built_from(self, sources: list[bytes], built: int) -> bool:
        """Whether the project has these sources as planned, and none is newer than the build."""
        try:
            if any(os.lstat(self._root + path).st_mtime_ns > built for path in sources):
                return False
        except OSError:
            return False
        return all(self._is_as_in_project(path, self._sources[path]) for path in sources)

    def _compare_with_project(self, path: bytes, entry: TreeEntry) -> bool:
        data = read_small(Path(os.fsdecode(self._root + path)), 1 << 30)
        return entry.is_link or object_id(b"blob", data) == entry.id


def _ignored_files(objects: Objects, checkpoint: Checkpoint) -> dict[bytes, TreeEntry]:
    return {path: entry for path, entry in walk(objects, checkpoint.ignored) if not entry.is_folder}


def _may_be_input(path: bytes) -> bool:
    return not (_NO_INPUT.search(path) or belongs_to_tests(path))


def _dates_by_stem(folder: bytes) -> dict[bytes, int]:
    """Gives the newest date of the code of each name in a folder."""
    dates: dict[bytes, int] = {}
    for file in _files_in(folder):
        if is_code_or_build(file.path):
            stem = build_stem(file.name)
            dates[stem] = max(dates.get(stem, 0), file.stat().st_mtime_ns)
    return dates


def _files_in(folder: bytes) -> Iterator[os.DirEntry[bytes]]:
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            if not entry.name.endswith(CACHE_ENDINGS):
                yield from _files_in(entry.path)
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
