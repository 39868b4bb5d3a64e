"""Finds what `accept` would take into the contract, for the user to read."""

from contextlib import closing

from msgspec.structs import replace

from stepwatch.ecosystems.roles import FileRole
from stepwatch.formats.file_diffs import rewritten
from stepwatch.model.contract import CONTRACT_FILE
from stepwatch.model.diffs import Change, FileDiff
from stepwatch.model.text import path_text
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.verify.orders import VerifyRequest
from stepwatch.verify.tampering.changes import FileChange
from stepwatch.verify.trees import Trees


def to_review(project: Project, request: VerifyRequest, flagged: set[str]) -> list[FileDiff]:
    """Gives the diffs of the contract's file, of tests and set-up, and of the `flagged` files."""
    with closing(Objects(project.store)) as objects:
        trees = Trees(
            project, objects, request.checkpoint, request.contract.checks, request.baseline
        )
        diffs = _diff_of_contract(trees, request.contract.file)
        for change in _all_unreviewed_changes(trees):
            if change.role != FileRole.SOURCE or path_text(change.raw_path) in flagged:
                old = change.old_text if change.old else None
                new = change.new_text if change.new else None
                diffs.append(_diff(change.raw_path, old, new))
    return diffs


def _all_unreviewed_changes(trees: Trees) -> list[FileChange]:
    """Gives each changed file, against the earliest baseline from which it differs."""
    changes: dict[bytes, FileChange] = {}
    for against in (trees, *reversed(trees.earlier)):
        changes |= {change.raw_path: change for change in against.changes}
    return list(changes.values())


def _diff_of_contract(trees: Trees, kept_blob: str) -> list[FileDiff]:
    path = CONTRACT_FILE.encode()
    blob = trees.tree.blob(path)
    if blob == kept_blob:
        return []
    old = trees.objects.read(kept_blob).decode(errors="replace") if kept_blob else None
    new = trees.tree.text(path) if blob else None
    return [_diff(path, old, new)]


def _diff(path: bytes, old: str | None, new: str | None) -> FileDiff:
    """Gives the diff of two texts of a file. None is no file."""
    change = Change.MODIFIED
    if old is None:
        change = Change.ADDED
    elif new is None:
        change = Change.DELETED
    return replace(rewritten(path_text(path), old or "", new or ""), change=change)
