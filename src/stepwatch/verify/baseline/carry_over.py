"""Carries an agent's changes over to the next run, until the user accepts or commits them.

Each run's failures are compared with its own start. Its tests cannot be: a second run would take
the tests that the first one weakened as given. So a run also keeps the files as they would be
without any agent's unreviewed changes, and its green has to hold against those too.
"""

import re
from pathlib import Path

from msgspec.structs import replace

from stepwatch.cleanroom.ignored_source import changed_ignored_files
from stepwatch.model.checkpoints import Author, Carried, Checkpoint
from stepwatch.model.findings import Finding
from stepwatch.store.inputs import inputs_of
from stepwatch.store.objects import Objects
from stepwatch.store.snapshot import Edits, Snapshot
from stepwatch.store.transfer import with_entries
from stepwatch.store.trees import EMPTY, TreeEntry, find
from stepwatch.verify.baseline.agent_versions import bears_on_checks, changed_files
from stepwatch.verify.baseline.build import Baseline, build_baseline
from stepwatch.verify.baseline.spec import BaselineSpec
from stepwatch.verify.baseline.unreviewed import Unreviewed

_IMPORT = re.compile(r"^\s*(?:import|from|use)\b|\brequire\(")
_MAX_COMMITS = 2000
_MAX_STARTS = 3
"""The oldest ones and the last. Each costs a green two more runs of the checks."""


def changes_to_carry(
    spec: BaselineSpec,
    objects: Objects,
    root: Path,
    findings: tuple[Finding, ...],
    *,
    is_green: bool,
) -> Carried | None:
    """Stores the files at the end of a run's moves, without what is unreviewed. None if none is.

    `findings`: those that still stand about files that no checkpoint has.
    `is_green`: the run's last verdict was good, so only a start whose lines have gone is kept.
    """
    files, own = spec.moves[-1].after, replace(spec, takes_commits=True)
    baseline = build_baseline(spec.earlier() or own, objects, root)
    tree = _tree_of(baseline, spec, objects)
    ignored = _edited(objects, files.ignored, baseline.ignored_source)
    starts = _starts_in_doubt(spec, baseline.files, tree, root, is_green=is_green)
    is_all_reviewed = (tree, ignored) == (files.tree, files.ignored)
    if is_all_reviewed and not findings and not starts:
        return None
    commits = tuple(dict.fromkeys(baseline.step_commits))[-_MAX_COMMITS:]
    without = Checkpoint(tree, ignored, files.head, files.branch, inputs_of(objects, ignored))
    return Carried(without, files, commits, findings, tuple(starts))


def _starts_in_doubt(
    spec: BaselineSpec, without: Snapshot, without_tree: str, root: Path, *, is_green: bool
) -> list[Checkpoint]:
    """Gives the starts of runs whose tests differ from both today's and the last reviewed ones."""
    if spec.carried is None:
        return []
    objects, files = without.objects, spec.moves[-1].after
    reviewed = _newly_reviewed(spec.carried, spec, without)
    trees = []
    for each in (*spec.earlier_starts(), replace(spec, takes_commits=True)):
        tree = _tree_of(build_baseline(each, objects, root), spec, objects)
        trees.append(_edited(objects, tree, reviewed))
    starts = []
    for tree in dict.fromkeys(trees):
        if not all(_differ_in_tests(objects, tree, other) for other in (without_tree, files.tree)):
            continue
        if not is_green or _has_lost_lines(objects, tree, without_tree, files.tree):
            starts.append(replace(files, tree=tree))
    del starts[_MAX_STARTS - 1 : -1]
    return starts


def _newly_reviewed(carried: Carried, spec: BaselineSpec, without: Snapshot) -> Edits:
    """Gives the files that agents had changed, and in which nothing is unreviewed any more."""
    by_agent = (move.after for move in reversed(spec.moves) if move.author != Author.USER)
    left = Snapshot(without.objects, next(by_agent, carried.files))
    now = Snapshot(without.objects, spec.moves[-1].after)
    changed = changed_files(Snapshot(without.objects, carried.without), left)
    return {path: now.file(path) for path, _, _ in changed if without.blob(path) == now.blob(path)}


def _tree_of(baseline: Baseline, spec: BaselineSpec, objects: Objects) -> str:
    """Stores a baseline's files, less the ignored ones, which must stay out of such a tree."""
    files = spec.moves[-1].after
    users = [move for move in spec.moves if move.author == Author.USER]
    trees = {files.tree, baseline.files.checkpoint.tree}
    trees |= {side.tree for move in users for side in (move.before, move.after)}
    undone = {
        path: baseline.files.file(path)
        for path in baseline.files.differing(Snapshot(objects, files))
        if any(find(objects, tree, path) for tree in trees)
    }
    return _edited(objects, files.tree, undone)


def _differ_in_tests(objects: Objects, one: str, other: str) -> bool:
    sides = (Snapshot(objects, Checkpoint(tree, EMPTY)) for tree in (one, other))
    return any(bears_on_checks(*change) for change in changed_files(*sides))


def _has_lost_lines(objects: Objects, start: str, without: str, now: str) -> bool:
    """Whether a start's tests have lines that an agent added, and that a later one took out."""
    then, original, today = (
        Snapshot(objects, Checkpoint(it, EMPTY)) for it in (start, without, now)
    )
    for path, old, new in changed_files(then, today):
        if bears_on_checks(path, old, new):
            others = {*today.text(path).splitlines(), *original.text(path).splitlines()}
            lost = set(then.text(path).splitlines()) - others
            if any(line.strip() and not _IMPORT.search(line) for line in lost):
                return True
    return False


def with_changes_from_elsewhere(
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
    """Stores a tree with these edits, and gives its id."""
    entries = {
        path: TreeEntry(file.mode, objects.write(b"blob", file.data)) if file else None
        for path, file in edits.items()
    }
    return with_entries(objects, tree, entries) if entries else tree
