"""The difference between two checkpoints, for people. Ignored files never show in it."""

import re
import stat
from collections.abc import Iterable, Iterator

from msgspec import Struct

from stepwatch.model.checkpoints import Checkpoint, Preview
from stepwatch.model.diffs import Change, FileDiff, Hunk
from stepwatch.model.rows import Step
from stepwatch.model.text import path_text
from stepwatch.store.git import start_in_store
from stepwatch.store.objects import Objects
from stepwatch.store.trees import EMPTY, Gap, TreeEntry, differences, find

MAX_PATCH_BYTES = 50_000_000
"""Bytes of patch that are read. Files past that are listed without their lines."""

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_INDEX = re.compile(r"^index ([0-9a-f]{40})\.\.([0-9a-f]{40})", re.MULTILINE)
_NOTHING = "0" * 40


class _Patch(Struct, frozen=True):
    hunks: tuple[Hunk, ...]
    binary: bool


def _changes(
    objects: Objects, old: str, new: str
) -> Iterator[tuple[bytes, TreeEntry | None, TreeEntry | None]]:
    """Files, and folders only where no file would tell: if empty, or given another mode."""
    for path, before, after in differences(objects, old, new):
        files = [entry if entry and not entry.is_folder else None for entry in (before, after)]
        folders = [entry if entry and entry.is_folder else None for entry in (before, after)]
        if any(files):
            yield path, files[0], files[1]
        was, now = folders
        if was.mode != now.mode if was and now else any(f and f.id == EMPTY for f in folders):
            yield path + b"/", was, now


def changed_files(objects: Objects, old: Checkpoint, new: Checkpoint) -> tuple[str, ...]:
    return tuple(path_text(path) for path, _, _ in _changes(objects, old.tree, new.tree))


def diff(objects: Objects, old: Checkpoint, new: Checkpoint) -> list[FileDiff]:
    changes = {path: pair for path, *pair in _changes(objects, old.tree, new.tree)}
    if not changes:
        return []
    renames, patches = _ask_git(objects, old.tree, new.tree)
    moved = set(renames.values())
    diffs = []
    for path, (before, after) in changes.items():
        if path in moved:
            continue
        if origin := renames.get(path):
            before = changes[origin][0]
        change = Change.MODIFIED if before and after else Change.ADDED if after else Change.DELETED
        notes, patch, modes = _notes(before, after), _Patch((), False), None
        ids = before.id if before else _NOTHING, after.id if after else _NOTHING
        if not after and (there := find(objects, new.ignored, path)) and not there.is_folder:
            change = Change.MODIFIED
            notes = [f"still there, but {there.gap.reason if there.gap else 'now ignored'}"]
        elif not before and (there := find(objects, old.ignored, path)) and is_ignored_entry(there):
            change, notes = Change.MODIFIED, ["was ignored until now, so it is not shown"]
        elif ids[0] == ids[1]:
            modes = _git_modes(before, after)
        elif not path.endswith(b"/"):
            patch = _find_patch(patches, *ids) or patch
            if patch.binary:
                sizes = (f"{len(objects.read(e.id)):,}" for e in (before, after) if e)
                notes.append(f"binary, {' → '.join(sizes)} bytes")
            elif not patch.hunks:
                notes.append("empty file" if ids in patches else "too large to show")
            if ids in patches and not patch.binary:
                modes = _git_modes(before, after)
        diffs.append(
            FileDiff(
                path_text(path),
                Change.RENAMED if origin else change,
                patch.hunks,
                path_text(origin) if origin else None,
                patch.binary,
                ", ".join(notes),
                modes,
            )
        )
    return sorted(diffs, key=lambda file: file.old_path is None)  # A move explains the edits.


def is_ignored_entry(entry: TreeEntry) -> bool:
    return not entry.is_folder and entry.gap in (None, Gap.IGNORED_FILE, Gap.IGNORED_FOLDER)


def is_ignored(objects: Objects, checkpoint: Checkpoint, path: str) -> bool:
    entry = find(objects, checkpoint.ignored, path.rstrip("/").encode())
    return entry is not None and is_ignored_entry(entry)


def preview_diff(objects: Objects, preview: Preview) -> list[FileDiff]:
    """From the files as they are to the files as a rollback would leave them."""
    touched = {*preview.restored, *preview.removed}
    files = diff(objects, preview.current, preview.target.checkpoint)
    return [file for file in files if file.path in touched or file.old_path in touched]


def step_diff(objects: Objects, step: Step) -> list[FileDiff]:
    if not (step.before and step.after):
        return []
    files = diff(objects, step.before, step.until or step.after)
    return [file for file in files if not step.until or file.path in step.files]


def _find_patch(patches: dict[tuple[str, str], _Patch], old: str, new: str) -> _Patch | None:
    if (old, new) in patches:
        return patches[old, new]
    halves = [patches.get(ids) for ids in ((old, _NOTHING), (_NOTHING, new))]
    if halves[0] and halves[1]:  # git shows a file that became a link as two changes.
        return _Patch(halves[0].hunks + halves[1].hunks, halves[0].binary or halves[1].binary)
    return None


def _git_modes(before: TreeEntry | None, after: TreeEntry | None) -> tuple[int, int] | None:
    def mode(entry: TreeEntry | None) -> int:
        if entry is None or entry.is_link:
            return stat.S_IFLNK if entry else 0
        return stat.S_IFREG | (0o755 if entry.mode & stat.S_IXUSR else 0o644)

    return None if any(e and e.is_folder for e in (before, after)) else (mode(before), mode(after))


def _notes(before: TreeEntry | None, after: TreeEntry | None) -> list[str]:
    if before and after and before.is_link != after.is_link:
        return ["file → link" if after.is_link else "link → file"]
    if before and after and before.mode != after.mode:
        return [f"mode {stat.S_IMODE(before.mode):o} → {stat.S_IMODE(after.mode):o}"]
    entry = after or before
    assert entry
    return ["link"] if entry.is_link else ["empty folder"] if entry.is_folder else []


def _ask_git(
    objects: Objects, old: str, new: str
) -> tuple[dict[bytes, bytes], dict[tuple[str, str], _Patch]]:
    """The old name of each renamed file, and the patches by their pair of blobs."""
    options = "-r", "-z", "--raw", "-p", "--full-index", "-M", "--no-ext-diff", "--no-textconv"
    with start_in_store(objects.folder, "diff-tree", *options, old, new) as process:
        assert process.stdout
        output = process.stdout.read(MAX_PATCH_BYTES)
        process.kill()
    listing, _, text = output.partition(b"\0\0")
    renames, fields = {}, iter(listing.split(b"\0"))
    for record in fields:
        first = next(fields, b"")
        if record.rpartition(b" ")[2].startswith(b"R"):
            renames[next(fields, b"")] = first
    sections = text.decode(errors="replace").split("\ndiff --git ")
    if len(output) == MAX_PATCH_BYTES:
        sections.pop()
    patches = {}
    for section in sections:
        header, mark, body = section.partition("\n@@ ")
        if ids := _INDEX.search(header):
            hunks = tuple(_hunks((mark + body).split("\n")))
            patches[ids[1], ids[2]] = _Patch(hunks, "\nBinary files " in header)
    return renames, patches


def _hunks(lines: Iterable[str]) -> Iterator[Hunk]:
    """From the body of a unified diff."""
    start: re.Match[str] | None = None
    body: list[str] = []
    for line in (*lines, "@@ -0 +0"):
        if line.startswith("@@"):
            if start:
                yield Hunk(max(int(start[1]), 1), max(int(start[2]), 1), tuple(body))
            start, body = _HUNK.match(line), []
        elif line:
            body.append(line)
