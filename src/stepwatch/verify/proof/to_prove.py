"""Finds the changes that a proof is about: all to the product since the baseline."""

import os
import stat
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from stepwatch.cleanroom.copying.mentions import code_that_names
from stepwatch.ecosystems.registry import has_tests_in_text
from stepwatch.ecosystems.roles import (
    CODE,
    FileRole,
    FileRoles,
    doubtful_folder_of_tests,
    is_named_as_test,
    is_test_by_name_alone,
)
from stepwatch.ecosystems.watching import WantedLines
from stepwatch.store.snapshot import Snapshot, encoded
from stepwatch.verify.baseline.build import build_baseline
from stepwatch.verify.proof.code_changes import (
    ChangeKind,
    CodeChange,
    as_moved,
    code_change,
    is_among_docs,
    may_be_read_by_code,
)
from stepwatch.verify.tampering.changes import FileChange, changes_between, looks_like_product
from stepwatch.verify.tampering.moves import moved_files
from stepwatch.verify.trees import Trees


class ChangesToProve:
    """It is made before any run has shown what is a test, so it takes in all that may not be."""

    def __init__(self, trees: Trees) -> None:
        self._trees = trees
        self._found: list[tuple[FileChange, CodeChange]] = []
        self._strays: set[str] = set()
        """The files that only their folder's name gives to the tests, where that holds none."""
        start = _unaccepted_baseline(trees)
        if start is None:
            return
        changes = [
            change
            for change in changes_between(start, trees.tree, trees.roles())
            if trees.tree.is_tracked(change.raw_path) or start.is_tracked(change.raw_path)
        ]
        self._strays = _in_folders_with_no_tests(changes, (start, trees.tree))
        changes = [
            change
            for change in changes
            if change.own_role == FileRole.SOURCE
            or is_test_by_name_alone(change.path)
            or change.path in self._strays
        ]
        moved = moved_files(changes)
        for change in changes:
            was = moved.get(change, change)
            old_text = was.old_text if was.old else None
            code = code_change(change.path, old_text, change.new_text if change.new else None)
            if was is not change:
                code = as_moved(code, was.path, change.path, was.old_text)
            elif change.old and change.new and change.old.mode & ~change.new.mode & stat.S_IXUSR:
                code = code or CodeChange(change.path, ChangeKind.DATA, old_text=change.new_text)
            if code and change not in moved.values():
                self._found.append((change, code))

    @property
    def wanted_lines(self) -> WantedLines:
        return {
            change.path: code.lines
            for change, code in self._found
            if code.lines
            and (change.is_product or looks_like_product(change.path, change.new_text))
        }

    def of_the_product(self) -> list[CodeChange]:
        """Gives the changes, less those to what the baseline's runs have shown to be tests."""
        roles = self._trees.roles()
        known = ((replace(change, roles=roles), code) for change, code in self._found)
        changes = [
            code for change, code in known if change.is_product and change.role != FileRole.SETUP
        ]
        changes += self._strays_to_prove(roles, {code.path for code in changes})
        prose = [one for one in changes if may_be_read_by_code(one.path)]
        read = {one.path for one in self._named_by_the_product(prose, roles)}
        return [replace(one, kind=ChangeKind.DATA) if one.path in read else one for one in changes]

    def _strays_to_prove(self, roles: FileRoles, taken: set[str]) -> list[CodeChange]:
        """Gives those strays that may be the product's, since not just tests name them."""
        strays = [code for _, code in self._found if code.path in self._strays - taken]
        names = {one.path: os.fsencode(os.path.basename(one.path)) for one in strays}
        namers = code_that_names(self._trees.tree, set(names.values()), self._trees.project.state)
        found = []
        for code in strays:
            named_by = {roles.of(os.fsdecode(path)) for path in namers[names[code.path]]}
            if FileRole.SOURCE in named_by or not named_by:
                found.append(replace(code, may_be_the_tests_own=not named_by))
        return found

    def _named_by_the_product(
        self, changes: Sequence[CodeChange], roles: FileRoles
    ) -> list[CodeChange]:
        """Gives the files that source names, or whose folder and ending it names."""
        tree = self._trees.tree
        paths = {change.path: os.fsencode(change.path).split(b"/") for change in changes}
        names = {name for parts in paths.values() for name in parts[-2:]}
        namers = code_that_names(tree, names, self._trees.project.state)

        def is_named(path: str) -> bool:
            *folder, name = paths[path][-1 if is_among_docs(path) else -2 :]
            ending = os.path.splitext(path)[1]
            beside = (one for each in folder for one in namers[each] if ending in tree.text(one))
            files = map(os.fsdecode, (*namers[name], *beside))
            return any(roles.of(one) == FileRole.SOURCE and not is_among_docs(one) for one in files)

        return [change for change in changes if is_named(change.path)]


def _in_folders_with_no_tests(changes: Sequence[FileChange], trees: Sequence[Snapshot]) -> set[str]:
    """Gives the files in folders such as `api/test` or `fixtures`, where those hold no test."""

    @cache
    def holds_tests(folder: str) -> bool:
        return any(
            is_named_as_test(os.fsdecode(path)) or has_tests_in_text(path, encoded(tree.text(path)))
            for tree in trees
            for path in tree.paths()
            if path.startswith(os.fsencode(folder)) and CODE.search(os.fsdecode(path))
        )

    tests = (change.path for change in changes if change.own_role == FileRole.TEST)
    folders = {path: doubtful_folder_of_tests(path) for path in tests}
    return {path for path, folder in folders.items() if folder and not holds_tests(folder)}


def _unaccepted_baseline(trees: Trees) -> Snapshot | None:
    """To accept changed tests proves nothing of the source, so this looks past any acceptance."""
    if trees.spec is None or trees.baseline is None:
        return None
    spec = trees.spec.without_acceptances()
    if spec == trees.spec:
        return trees.baseline.files
    return build_baseline(spec, trees.objects, trees.project.root).files
