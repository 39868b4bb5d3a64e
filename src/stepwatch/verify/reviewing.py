"""What `accept` would take into the contract, for the user to read."""

from contextlib import closing

from msgspec.structs import replace

from stepwatch.ecosystems.roles import FileRole
from stepwatch.formats.logged import rewritten
from stepwatch.model.contract import FILE
from stepwatch.model.diffs import Change, FileDiff
from stepwatch.model.text import path_text
from stepwatch.store.project import Project
from stepwatch.verify.case import Case
from stepwatch.verify.orders import Subject


def to_review(project: Project, subject: Subject, flagged: set[str]) -> list[FileDiff]:
    """The changed tests and set-up, the contract's file, and any file that a finding names."""
    case = Case(project, subject.checkpoint, subject.contract.checks, subject.basis)
    with closing(case.objects):
        carried = [change for earlier in reversed(case.all_earlier) for change in earlier.changes]
        changes = {change.raw_path: change for change in (*case.changes, *carried)}.values()
        found = [
            c for c in changes if c.role != FileRole.SOURCE or path_text(c.raw_path) in flagged
        ]
        diffs = [_diff(c.raw_path, c.old_text, c.new_text, bool(c.old), bool(c.new)) for c in found]
        path, kept = FILE.encode(), subject.contract.file
        if (now := case.tree.blob(path)) != kept:
            old = case.objects.read(kept).decode(errors="replace") if kept else ""
            diffs.insert(0, _diff(path, old, case.tree.text(path), bool(kept), bool(now)))
    return diffs


def _diff(path: bytes, old: str, new: str, was_there: bool, is_there: bool) -> FileDiff:
    change = Change.ADDED if not was_there else Change.MODIFIED if is_there else Change.DELETED
    return replace(rewritten(path_text(path), old, new), change=change)
