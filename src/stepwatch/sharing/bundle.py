"""Writes a run as a bundle: its journal and its checkpoints, with no secret and no ignored file."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import BinaryIO

from msgspec.structs import replace

from stepwatch.ecosystems.file_names import CACHE_ENDINGS
from stepwatch.model import events as ev
from stepwatch.model.text import path_text
from stepwatch.repo.repository import is_safe_path
from stepwatch.sharing.redaction import Redactor, redactions_document
from stepwatch.sharing.redaction.binaries import SIDE_FILES, is_database
from stepwatch.sharing.shareable import ShareableRun, file_versions
from stepwatch.store.bundle import BundleWriter, Manifest
from stepwatch.store.objects import Objects
from stepwatch.store.transfer import with_ids
from stepwatch.store.trees import (
    Gap,
    TreeEntry,
    parents,
    read_tree,
    tree_bytes,
)

_AddObject = Callable[[bytes, bytes], str]
"""Writes an object of a type into the bundle, and returns its id."""


@dataclass
class _TreeWriter:
    """Writes trees anew. Redaction changes their ids, so `ids` tells the old from the new."""

    objects: Objects
    redactor: Redactor
    left_out: set[bytes]
    add: _AddObject
    ids: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._folders_above_left_out = {
            b"",
            *(parent + b"/" for path in self.left_out for parent in parents(path)),
        }
        self._written: dict[tuple[str, bytes], str] = {}

    def files(self, tree: str, prefix: bytes = b"") -> str:
        """Writes a tree with its files redacted or left out, and returns its new id."""
        # Where a folder lies matters only if something in it is left out.
        key = tree, prefix if prefix in self._folders_above_left_out else b"/"
        if key not in self._written:
            entries = {}
            for name, entry in self._entries(tree):
                path = prefix + name
                if path in self.left_out:
                    continue
                if entry.is_folder:
                    entry = entry._replace(id=self.files(entry.id, path + b"/"))
                elif not entry.gap:
                    entry = entry._replace(id=self._file(entry.id, path))
                entries[self._name(name)] = entry
            self._written[key] = self.add(b"tree", tree_bytes(entries))
        return self._written[key]

    def _file(self, id: str, path: bytes) -> str:
        """Writes a file redacted, which depends on its name too, and returns its new id."""
        key = id, path.rpartition(b"/")[2]
        if key not in self._written:
            data = self.redactor.file(self.objects.read(id), path_text(path))
            self._written[key] = self.ids[id] = self.add(b"blob", data)
        return self._written[key]

    def markers(self, tree: str) -> str:
        """Writes a tree with only a marker for each file, so that no diff takes it for deleted."""
        key = tree, b"//"
        if key not in self._written:
            entries = {}
            for name, entry in self._entries(tree):
                redacted = self._name(name)
                if entry.is_folder:
                    entries[redacted] = entry._replace(id=self.markers(entry.id))
                else:
                    entries[redacted] = TreeEntry.marker(entry.gap or Gap.IGNORED_FILE)
            self._written[key] = self.add(b"tree", tree_bytes(entries))
        return self._written[key]

    def _name(self, name: bytes) -> bytes:
        text = path_text(name)
        redacted = self.redactor.name(text)
        return name if redacted == text else redacted.encode()

    def _entries(self, tree: str) -> Iterator[tuple[bytes, TreeEntry]]:
        return (item for item in read_tree(self.objects, tree).items() if is_safe_path(item[0]))


def write_bundle(shareable: ShareableRun, redactor: Redactor, file: BinaryIO) -> None:
    """Writes a run's trees, its events and a list of what was redacted or left out."""
    replacements: dict[object, object] = {}
    with closing(BundleWriter(file)) as writer:
        with writer.objects() as add:
            project = shareable.recording.project
            if project:
                with closing(Objects(project.store)) as objects:
                    if redactor.is_on:
                        redactor.left_out = _binaries_with_secrets(objects, shareable, redactor)
                    trees = _TreeWriter(
                        objects, redactor, shareable.private | redactor.left_out, add
                    )
                    replacements = _write_trees(trees, shareable)
        writer.finish(
            _events(shareable.events, replacements, redactor),
            lambda: Manifest(
                redacted=redactions_document(redactor.found), left_out=left_out(shareable, redactor)
            ),
        )


def left_out(shareable: ShareableRun, redactor: Redactor) -> list[str]:
    """Lists the paths that stay out of a bundle, without caches."""
    paths = shareable.private | redactor.left_out
    return sorted(
        redactor.name(path_text(path)) for path in paths if not path.endswith(CACHE_ENDINGS)
    )


def _file_trees(shareable: ShareableRun) -> list[str]:
    """Returns the trees whose files go into a bundle: the checkpoints' and the hidden tests'."""
    return [*dict.fromkeys(c.tree for c in shareable.checkpoints), *shareable.hidden]


def _binaries_with_secrets(
    objects: Objects, shareable: ShareableRun, redactor: Redactor
) -> set[bytes]:
    """Has the redactor learn every file, then returns the binary files that hold a secret."""
    versions = sorted(file_versions(objects, _file_trees(shareable)))
    # A secret that only a later file gives away must go from the earlier ones too.
    # Databases come last, since their rows are read once and judged by what is known by then.
    databases = []
    for path, id in versions:
        data = objects.read(id)
        if is_database(data):
            databases.append((path, id))
        else:
            redactor.learn(data, path_text(path))
    for path, id in databases:
        redactor.learn(objects.read(id), path_text(path))
    found: set[bytes] = set()
    for path, id in versions:
        if path in found or path in shareable.private:
            continue
        if redactor.must_leave_out(objects.read(id)):
            found.add(path)
    side_files = {path + ending for path in found for ending in SIDE_FILES}
    return found | {path for path, _ in versions if path in side_files}


def _write_trees(trees: _TreeWriter, shareable: ShareableRun) -> dict[object, object]:
    """Writes all trees. Returns what stands in the bundle for each checkpoint, state and id."""
    for tree in _file_trees(shareable):
        trees.ids[tree] = trees.files(tree)
    replacements: dict[object, object] = {}
    replacements.update(trees.ids.items())

    # A guess at a secret could be tried against the mark of the inputs, so it becomes a number.
    # States that differ only in files that were left out get numbers too, to keep their verdicts.
    numbers: dict[tuple[str, int], str] = {}
    originals: defaultdict[str, list[str]] = defaultdict(list)
    for old in shareable.checkpoints:
        tree = trees.ids[old.tree]
        if old.tree not in originals[tree]:
            originals[tree].append(old.tree)
        version = originals[tree].index(old.tree)
        inputs = ""
        if old.inputs or version:
            inputs = numbers.setdefault((old.inputs, version), str(len(numbers) + 1))
        new = replace(old, tree=tree, ignored=trees.markers(old.ignored), inputs=inputs)
        replacements[old] = new
        replacements[old.state] = new.state
    return replacements


def _events(
    events: Sequence[ev.Event], replacements: dict[object, object], redactor: Redactor
) -> Iterator[ev.Event]:
    """Yields the events redacted, and with the ids that their trees have in the bundle."""
    changed = {old: new for old, new in replacements.items() if old != new}
    steps: dict[str, int] = {}
    for event in events:
        if isinstance(event, ev.CallStarted):
            steps.setdefault(event.call.id, len(steps) + 1)
        yield redactor.struct(with_ids(event, changed) if changed else event, _place(event, steps))


def _place(event: ev.Event, steps: dict[str, int]) -> str:
    """Names where an event is in a run, for the list of what was redacted."""
    match event:
        case ev.CallStarted():
            return f"step {steps[event.call.id]}"
        case ev.CallEnded() if event.id in steps:
            return f"step {steps[event.id]}"
        case ev.Prompted():
            return "a prompt"
        case ev.Said() | ev.TurnEnded():
            return "a message"
        case ev.CheckEnded():
            return "a check's output"
        case ev.ContractSet() | ev.VerifyStarted():
            return "the contract"
    return "the journal"
