"""Finds the changes that a proof is about: all to the product since the baseline."""

import os
from collections.abc import Sequence
from dataclasses import replace

from stepwatch.cleanroom.copying.mentions import code_that_names
from stepwatch.ecosystems.roles import FileRole, FileRoles, is_test_by_name_alone
from stepwatch.ecosystems.watching import WantedLines
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.baseline.build import build_baseline
from stepwatch.verify.proof.code_changes import (
    ChangeKind,
    CodeChange,
    code_change,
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
        start = _unaccepted_baseline(trees)
        if start is None:
            return
        changes = [
            change
            for change in changes_between(start, trees.tree, trees.roles())
            if trees.tree.is_tracked(change.raw_path) or start.is_tracked(change.raw_path)
            if change.own_role == FileRole.SOURCE or is_test_by_name_alone(change.path)
        ]
        moved = moved_files(changes)
        for change in changes:
            was = moved.get(change, change)
            code = code_change(change.path, was.old_text if was.old else None, change.new_text)
            if was is not change and code is None:
                code = CodeChange(change.path, ChangeKind.WIRING)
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
        prose = [one for one in changes if may_be_read_by_code(one.path)]
        read = self._named_by_the_product(prose, roles)
        return [replace(one, kind=ChangeKind.DATA) if one in read else one for one in changes]

    def _named_by_the_product(
        self, changes: Sequence[CodeChange], roles: FileRoles
    ) -> list[CodeChange]:
        trees = self._trees
        names = {change: os.fsencode(os.path.basename(change.path)) for change in changes}
        namers = code_that_names(trees.tree, set(names.values()), trees.project.state)
        return [
            change
            for change, name in names.items()
            if any(roles.of(os.fsdecode(path)) == FileRole.SOURCE for path in namers[name])
        ]


def _unaccepted_baseline(trees: Trees) -> Snapshot | None:
    """To accept changed tests proves nothing of the source, so this looks past any acceptance."""
    if trees.spec is None or trees.baseline is None:
        return None
    spec = trees.spec.without_acceptances()
    if spec == trees.spec:
        return trees.baseline.files
    return build_baseline(spec, trees.objects, trees.project.root).files
