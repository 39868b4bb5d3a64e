"""Tells what an ignored folder is: a build, the user's own files, or the agent's own work.

No checkpoint has such a folder's files, so it goes by what they look like and when they changed.
"""

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from stepwatch.cleanroom.copying.builds import first_files_in
from stepwatch.cleanroom.ignored_source import typed_paths
from stepwatch.cleanroom.rebuilding import can_be_built
from stepwatch.ecosystems.builds import (
    BUILD_SETTINGS,
    GENERATOR,
    SAYS_GENERATED,
    TOOL_OUTPUT,
    build_stem,
    is_code_or_build,
)
from stepwatch.ecosystems.file_names import COMPILED
from stepwatch.ecosystems.roles import FileRole, role_by_name
from stepwatch.files import read_small
from stepwatch.store.plan import is_within
from stepwatch.store.project import Project
from stepwatch.store.snapshot import REGULAR, Edits, File, Snapshot
from stepwatch.store.trees import find
from stepwatch.verify.baseline.spec import BaselineSpec
from stepwatch.verify.needs import Needs

_OUTPUT_FOLDER = re.compile(
    rb"(?:\A|/)_?(?:build|dist|out|output|target|bin|site)(?:[._-][^/]*)?\Z"
)
_MAX_TYPED_LINE = 1000
_MAX_GARBLED_FILES = 200


def has_needed_code_changed(project: Project, since: float) -> bool:
    """Whether code in an ignored folder that the checks need has been written after a time."""
    folders = (os.fsencode(project.root) + b"/" + each for each in Needs(project.state).needed)
    files = (file for folder in folders for file in first_files_in(folder))
    with suppress(OSError):
        return any(is_code_or_build(file.path) and file.stat().st_ctime > since for file in files)
    return True


class IgnoredFolders:
    """Answers questions about the ignored folders beside a tree, and its large ignored files."""

    def __init__(
        self, root: Path, tree: Snapshot, spec: BaselineSpec | None, accepted: float
    ) -> None:
        """`accepted`: when the user last accepted the project's files as they were."""
        self._root, self._tree, self._accepted = os.fsencode(root) + b"/", tree, accepted
        self._spec = spec if spec and spec.run else None

    def is_a_build(self, folder: bytes) -> bool:
        """Whether anything says that a folder's code is made from the project's other files."""
        code = self._code_in(folder)
        if not code:
            return False
        if _OUTPUT_FOLDER.search(folder) or os.path.basename(folder).startswith(b"."):
            return True
        if any(map(self._looks_generated, code)):
            return True
        if any(build_stem(file.name) in self._endings_by_stem for file in code):
            return True
        return self._is_named_by_build_settings(folder)

    def has_agents_code(self, folder: bytes) -> bool:
        """Whether the agent wrote code there, unless that is generated and cannot be made anew."""
        if any(is_within(path, [folder]) for path in self._typed):
            return True
        written = [file for file in self._code_in(folder) if self._is_agents(file)]
        if written and self._can_be_built(folder):
            return True  # It may have been patched since, or hold what an older build left.
        if all(map(self._looks_generated, written)):
            return False
        # A build that was there before has been run again, though a bundle resembles no source.
        return not (self._was_there(folder) and self.is_a_build(folder))

    def has_agents_data(self, folder: bytes) -> bool:
        """Whether it holds no code, and the agent has made it or written to it."""
        if self._code_in(folder):
            return False
        files = first_files_in(self._root + folder)
        return not self._was_there(folder) or any(map(self._is_agents, files))

    def has_agents_test_data(self, folder: bytes) -> bool:
        """Whether it is named as what tests compare with, and the agent has changed it."""
        is_for_tests = role_by_name(os.fsdecode(folder) + "/data") == FileRole.TEST
        return is_for_tests and self._was_there(folder) and self.has_agents_data(folder)

    def garbled_data(self, folder: bytes) -> Edits:
        """Gives some of a folder's files with nonsense in them. Empty if it holds no plain data."""
        if os.path.basename(folder).startswith(b".") or self._code_in(folder):
            return {}
        files = first_files_in(self._root + folder)[:_MAX_GARBLED_FILES]
        return {file.path.removeprefix(self._root): File(REGULAR, b"\xff\0") for file in files}

    def step_that_wrote(self, folder: bytes) -> int | None:
        """Gives the step of this run that last wrote there, if any did."""
        files = filter(self._is_agents, first_files_in(self._root + folder))
        latest = max((file.stat().st_ctime for file in files), default=None)
        return self._spec.step_at(latest) if self._spec and latest else None

    def _can_be_built(self, folder: bytes) -> bool:
        root = Path(os.fsdecode(self._root))
        is_output = _OUTPUT_FOLDER.search(folder) or self._is_named_by_build_settings(folder)
        return bool(is_output) and can_be_built(root / os.fsdecode(folder), root)

    def _is_named_by_build_settings(self, folder: bytes) -> bool:
        named = re.compile(rf"(?<![\w-]){re.escape(os.fsdecode(os.path.basename(folder)))}\b")
        return any(map(named.search, self._build_settings))

    def _was_there(self, folder: bytes) -> bool:
        """Whether it was there at the run's start, or when the user last accepted the work."""
        if self._spec is None:
            return True
        accepted = (move.after for move in self._spec.moves if move.accepted)
        points = (self._spec.start, *accepted)
        return any(find(self._tree.objects, point.ignored, folder) for point in points)

    def _is_agents(self, file: os.DirEntry[bytes]) -> bool:
        """Whether a file was last written in the agent's turn, and has not been accepted since."""
        spec = self._spec
        at = file.stat().st_ctime
        if spec is None or at <= max(spec.since, self._accepted):
            return False
        if spec.until and at > spec.until:
            return False
        return spec.step_at(at) != 0

    def _code_in(self, folder: bytes) -> list[os.DirEntry[bytes]]:
        files = first_files_in(self._root + folder)
        return [file for file in files if is_code_or_build(file.path) and file.stat().st_size]

    def _looks_generated(self, file: os.DirEntry[bytes]) -> bool:
        if COMPILED.search(file.name) or TOOL_OUTPUT.search(file.name):
            return True
        source_endings = self._endings_by_stem.get(build_stem(file.name), set())
        if source_endings - {os.path.splitext(file.name)[1]}:  # As `a.js` from `a.ts`.
            return True
        head = read_small(Path(os.fsdecode(file.path)), 2 * _MAX_TYPED_LINE)
        is_minified = any(len(line) > _MAX_TYPED_LINE for line in head.splitlines())
        return is_minified or bool(SAYS_GENERATED.search(head))

    @cached_property
    def _endings_by_stem(self) -> dict[bytes, set[bytes]]:
        """The endings of the project's own files of code, by the rest of their names."""
        endings: dict[bytes, set[bytes]] = {}
        for path in filter(is_code_or_build, self._tree.paths()):
            endings.setdefault(build_stem(path), set()).add(os.path.splitext(path)[1])
        return endings

    @cached_property
    def _build_settings(self) -> list[str]:
        paths = (p for p in self._tree.paths() if BUILD_SETTINGS.search(p) or GENERATOR.search(p))
        return [self._tree.text(path) for path in paths]

    @cached_property
    def _typed(self) -> list[bytes]:
        """The files that steps have plainly written since the user last accepted the work."""
        if self._spec is None:
            return []
        last_accepted = max((n for at, n in self._spec.writers if at < self._accepted), default=0)
        calls = (call for step, call in self._spec.calls if step > last_accepted)
        return [os.fsencode(path) for call in calls for path in typed_paths(call)]
