"""What `accept` would take into the contract, for the user to read."""

from contextlib import closing
from difflib import unified_diff

from stepwatch.model.contract import FILE
from stepwatch.model.diffs import Change, FileDiff
from stepwatch.model.text import clip, path_text
from stepwatch.store.diff import hunks_of
from stepwatch.store.project import Project
from stepwatch.verify.case import Case
from stepwatch.verify.orders import Subject
from stepwatch.verify.runners.runner import Role


def to_review(project: Project, subject: Subject, flagged: set[str]) -> list[FileDiff]:
    """The changed tests and set-up, the contract's file, and any file that a finding names."""
    case = Case(project, subject.checkpoint, subject.contract.checks, subject.basis)
    with closing(case.objects):
        found = [
            c for c in case.changes if c.role != Role.SOURCE or path_text(c.raw_path) in flagged
        ]
        diffs = [_diff(path_text(c.raw_path), c.old_text, c.new_text, c.old, c.new) for c in found]
        kept, now = subject.contract.file, case.tree.blob(FILE.encode())
        if kept != now:
            old = case.objects.read(kept).decode(errors="replace") if kept else ""
            diffs.insert(0, _diff(FILE, old, case.tree.text(FILE.encode()), kept, now))
    return diffs


def _diff(path: str, old: str, new: str, was: object, is_there: object) -> FileDiff:
    patch = [clip(line) for line in unified_diff(old.splitlines(), new.splitlines(), lineterm="")][
        2:
    ]
    hunks = hunks_of(patch)
    change = Change.MODIFIED if was and is_there else Change.ADDED if is_there else Change.DELETED
    return FileDiff(path, change, tuple(hunks))
