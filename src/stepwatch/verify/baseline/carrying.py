"""Carries an agent's changes over to the next run, until the user accepts or commits them.

Each run's failures are compared with its own start. Its tests cannot be: a second run would take
the tests that the first one weakened as given. So a run also keeps the files as they would be
without any agent's unreviewed changes, and its green has to hold against those too.
"""

from pathlib import Path

from msgspec.structs import replace

from stepwatch.model.checkpoints import Author, Carried, Checkpoint
from stepwatch.model.findings import Finding
from stepwatch.store.inputs import inputs_of
from stepwatch.store.objects import Objects
from stepwatch.store.transfer import with_entries
from stepwatch.store.trees import Entry, find
from stepwatch.verify.baseline.basis import Basis, work_out
from stepwatch.verify.baseline.ignored_source import changed_ignored_files
from stepwatch.verify.baseline.unreviewed import Unreviewed
from stepwatch.verify.layout import Edits
from stepwatch.verify.snapshot import Snapshot

_MAX_COMMITS = 2000


def to_carry(
    basis: Basis, objects: Objects, root: Path, findings: tuple[Finding, ...]
) -> Carried | None:
    """Stores the files at the end of a run's moves, without what is unreviewed. None if none is.

    `findings`: those that still stand about files that no checkpoint has.
    """
    files = basis.moves[-1].after
    basis = basis.earlier() or replace(basis, takes_commits=True)
    baseline = work_out(basis, objects, root)
    users = (move.after for move in basis.moves if move.author == Author.USER)
    trees = {side.tree for side in (files, baseline.files.checkpoint, *users)}
    trees |= {move.before.tree for move in basis.moves if move.author == Author.USER}

    def is_projects(path: bytes) -> bool:
        """Whether it is no ignored file, which must stay out of the project's trees."""
        return any(find(objects, tree, path) for tree in trees)

    undone = {
        path: baseline.files.file(path)
        for path in baseline.files.differing(Snapshot(objects, files))
        if is_projects(path)
    }
    tree = _edited(objects, files.tree, undone)
    ignored = _edited(objects, files.ignored, baseline.ignored_source)
    if (tree, ignored) == (files.tree, files.ignored) and not findings:
        return None
    commits = tuple(dict.fromkeys(baseline.step_commits))[-_MAX_COMMITS:]
    without = Checkpoint(tree, ignored, files.head, files.branch, inputs_of(objects, ignored))
    return Carried(without, files, commits, findings)


def with_those_from_elsewhere(
    carried: Carried | None, files: Snapshot, root: Path
) -> Carried | None:
    """Adds an agent's unreviewed changes that have come to `files` by no run of this project."""
    found = carried or Carried(files.checkpoint, files.checkpoint)
    without = Snapshot(files.objects, found.without)
    edits = Unreviewed(root).put_back(files, lambda path: without.blob(path) == files.blob(path))
    if not edits:
        return carried
    tree = _edited(files.objects, found.without.tree, edits)
    return replace(found, without=replace(found.without, tree=tree))


def without_ignored_source(
    checkpoint: Checkpoint, carried: Carried, objects: Objects
) -> Checkpoint:
    """Gives a checkpoint with the ignored source that an agent wrote as it was before."""
    without, files = Snapshot(objects, carried.without), Snapshot(objects, carried.files)
    edits = {path: without.file(path) for path, _ in changed_ignored_files(without, files)}
    ignored = _edited(objects, checkpoint.ignored, edits)
    return replace(checkpoint, ignored=ignored, inputs=inputs_of(objects, ignored))


def _edited(objects: Objects, tree: str, edits: Edits) -> str:
    entries = {
        path: Entry(file.mode, objects.write(b"blob", file.data)) if file else None
        for path, file in edits.items()
    }
    return with_entries(objects, tree, entries) if entries else tree
