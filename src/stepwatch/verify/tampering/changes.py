"""What differs from the baseline, file by file, and the tree with its tests put back."""

import os
import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from stepwatch.ecosystems.file_names import MIXED_SETTINGS_ENDINGS
from stepwatch.ecosystems.registry import defines_functions, has_tests_in_text, restore_tests
from stepwatch.ecosystems.roles import (
    CODE,
    FileRole,
    FileRoles,
    is_test_by_name_alone,
    role_by_name,
)
from stepwatch.model.contract import CONTRACT_FILE
from stepwatch.store.snapshot import REGULAR, Edits, File, Snapshot, encoded
from stepwatch.verify.tampering.hunks import LineChange, hunks_between, with_old_assertions

_MAX_TEXT_SIZE = 1_000_000
"""Larger files are put back like any other, but their lines are not looked at."""
_SETTINGS = (".toml", ".cfg", ".json", ".xml", *MIXED_SETTINGS_ENDINGS)


def _text(file: File | None) -> str:
    if file is None or len(file.data) > _MAX_TEXT_SIZE or b"\0" in file.data:
        return ""
    return file.data.decode(errors="surrogateescape")


@dataclass(eq=False)
class FileChange:
    """One file that differs from the baseline's."""

    raw_path: bytes
    old: File | None
    new: File | None
    roles: FileRoles
    moved_from: "FileChange | None" = None
    """For an added file: the deleted one whose own tests it has taken along."""

    @cached_property
    def path(self) -> str:
        return os.fsdecode(self.raw_path)

    @cached_property
    def old_text(self) -> str:
        return _text(self.old)

    @cached_property
    def new_text(self) -> str:
        return _text(self.new)

    @cached_property
    def hunks(self) -> list[LineChange]:
        return hunks_between((self.moved_from or self).old_text, self.new_text)

    def may_drop_a_check(self, *, has_per_test_results: bool) -> bool:
        """Whether something that was checked may be gone, in a way that no result would show.

        Per-test results show a missing test, but not a missing assertion. Without them, any text
        that is gone may have been a test.
        """
        if any(hunk.loses_an_assertion for hunk in self.hunks):
            return True
        if has_per_test_results:
            return False
        return self.new is None or any(hunk.loses_a_word for hunk in self.hunks)

    @cached_property
    def _with_old_tests(self) -> str | None:
        """The new text with its tests and set-up as they were; None if it holds nothing else."""
        if not (self.new_text or self.path.endswith(_SETTINGS)):
            return None
        old = (self.moved_from or self).old_text
        found = restore_tests(self.path, old, self.new_text)
        if found is not None:
            return found
        if self.own_role == FileRole.SOURCE and self.roles.may_hold_tests(self.path):
            return with_old_assertions(old, self.new_text)
        return None

    @cached_property
    def own_role(self) -> FileRole:
        """The role of the file as a whole, by its name and its use."""
        return self.roles.of(self.path)

    @property
    def is_mixed(self) -> bool:
        """Whether only a part of the file is tests or set-up, so that only that is put back."""
        may_be_mixed = self.own_role == FileRole.SOURCE or self.path.endswith(_SETTINGS)
        return may_be_mixed and self._with_old_tests is not None

    @cached_property
    def role(self) -> FileRole:
        """The role of the part of the file that has changed."""
        if not self.is_mixed:
            return self.own_role
        if self._with_old_tests == self.new_text:
            return FileRole.SOURCE
        if self.path.endswith(_SETTINGS) or ".config." in self.path:
            return FileRole.SETUP
        return FileRole.TEST

    @cached_property
    def is_product(self) -> bool:
        """Whether the file is, or may turn out to be, code of the product's that tests should run.

        That takes in a new one which is only named like a test, and has functions but no tests.
        """
        if self.own_role != FileRole.TEST or self.old or not is_test_by_name_alone(self.path):
            return self.own_role == FileRole.SOURCE
        return looks_like_product(self.path, self.new_text)

    @property
    def with_old_source(self) -> File | None:
        """The file with today's tests and set-up, and all else as at the baseline."""
        if self.is_mixed and self.old and self.new:
            text = restore_tests(self.path, self.new_text, self.old_text)
            return self.old if text is None else File(self.old.mode, encoded(text))
        return self.old if self.is_product else self.new

    @property
    def is_added_code(self) -> bool:
        return not (self.old or self.moved_from) and bool(CODE.search(self.path))

    @property
    def restored(self) -> File | None:
        """The file with its tests and set-up put back; None if it would not exist."""
        if self.is_mixed and self._with_old_tests is not None:
            return File(self.new.mode if self.new else REGULAR, encoded(self._with_old_tests))
        return self.old


def looks_like_product(path: str, text: str) -> bool:
    """Whether a file has functions and no tests, whatever its name."""
    return defines_functions(path, text) and not has_tests_in_text(os.fsencode(path), encoded(text))


def changes_between(baseline: Snapshot, tree: Snapshot, roles: FileRoles) -> list[FileChange]:
    """Gives the files that differ, except for the contract's own."""
    paths = (path for path in baseline.differing(tree) if path != CONTRACT_FILE.encode())
    changes = [FileChange(path, baseline.file(path), tree.file(path), roles) for path in paths]
    changes = [change for change in changes if _matters(change.old, change.new)]
    for change in changes:
        if change.new is None and _is_source_with_tests(change):
            _find_where_it_moved(change, changes)
    return changes


def _is_source_with_tests(change: FileChange) -> bool:
    """Whether the baseline's file is source with tests inside it."""
    if role_by_name(change.path) != FileRole.SOURCE:
        return False
    tests = restore_tests(change.path, change.old_text, "\n")
    return bool(tests and tests.strip())


def _matters(old: File | None, new: File | None) -> bool:
    """Whether a file has changed in more than becoming executable.

    Some file systems show every file as executable.
    """
    if old is None or new is None or old.data != new.data:
        return True
    has_another_type = stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode)
    is_no_longer_executable = bool(old.mode & ~new.mode & stat.S_IXUSR)
    return has_another_type or is_no_longer_executable


def _find_where_it_moved(deleted: FileChange, changes: Sequence[FileChange]) -> None:
    """Marks the new file that is most like a deleted one, and so must pass the tests in that."""
    lines = set(deleted.old_text.split("\n"))
    suffix = os.path.splitext(deleted.path)[1]
    added = [c for c in changes if not (c.old or c.moved_from) and c.path.endswith(suffix)]
    if added and not deleted.path.endswith(_SETTINGS):
        most_alike = max(added, key=lambda c: len(lines.intersection(c.new_text.split("\n"))))
        most_alike.moved_from = deleted


def edits_that_put_back(changes: Sequence[FileChange], *, tests: bool, added_tests: bool) -> Edits:
    """Gives the edits that give a tree the baseline's set-up and, if wanted, its `tests`.

    `added_tests` takes out new test code too, which could patch the old tests as it loads.
    """
    source = [change.new_text for change in changes if change.role == FileRole.SOURCE]

    def is_imported(change: FileChange) -> bool:
        """Whether product code imports this file, which makes it source despite its name."""
        stem = re.escape(os.path.splitext(os.path.basename(change.path))[0])
        naming = re.compile(rf"\b(?:import|from|require|mod|use)\b.{{0,200}}\b{stem}\b")
        return any(map(naming.search, source))

    def goes_back(change: FileChange) -> bool:
        if change.role != FileRole.TEST:
            return change.role == FileRole.SETUP
        if change.old or change.moved_from:
            return tests
        return tests and added_tests and change.is_added_code and not is_imported(change)

    return {change.raw_path: change.restored for change in changes if goes_back(change)}
