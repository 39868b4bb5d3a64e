"""The difference between two checkpoints, for people. Ignored files never show in it."""

import re
import stat
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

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


_NO_PATCH = _Patch((), False)


def _changes(
    objects: Objects, old: str, new: str
) -> Iterator[tuple[bytes, TreeEntry | None, TreeEntry | None]]:
    """Yields the files that differ, and the folders whose change no file would show."""
    for path, before, after in differences(objects, old, new):
        old_file, old_folder = _as_file_and_folder(before)
        new_file, new_folder = _as_file_and_folder(after)
        if old_file or new_file:
            yield path, old_file, new_file
        if _is_folder_shown(old_folder, new_folder):
            yield path + b"/", old_folder, new_folder


def _as_file_and_folder(entry: TreeEntry | None) -> tuple[TreeEntry | None, TreeEntry | None]:
    """Gives an entry in the first place if it is a file, and in the second if it is a folder."""
    if entry and entry.is_folder:
        return None, entry
    return entry, None


def _is_folder_shown(before: TreeEntry | None, after: TreeEntry | None) -> bool:
    """Whether a folder got another mode, or came or went while empty."""
    if before and after:
        return before.mode != after.mode
    folder = before or after
    return folder is not None and folder.id == EMPTY


def changed_files(objects: Objects, old: Checkpoint, new: Checkpoint) -> tuple[str, ...]:
    """Gives the paths that `diff` would list, without reading any file."""
    return tuple(path_text(path) for path, _, _ in _changes(objects, old.tree, new.tree))


def diff(objects: Objects, old: Checkpoint, new: Checkpoint) -> list[FileDiff]:
    """Gives each file that differs with its lines. Renames come first: they explain the edits."""
    changes = {path: pair for path, *pair in _changes(objects, old.tree, new.tree)}
    if not changes:
        return []
    renames, patches = _ask_git(objects, old.tree, new.tree)
    old_names = set(renames.values())
    renamed, others = [], []
    for path, (before, after) in changes.items():
        if path in old_names:
            continue
        if path in renames:
            origin = renames[path]
            file = _file_diff(objects, path, changes[origin][0], after, patches)
            renamed.append(replace(file, change=Change.RENAMED, old_path=path_text(origin)))
            continue
        note = ""
        if after is None:
            note = _why_no_longer_saved(find(objects, new.ignored, path))
        elif before is None:
            note = _why_not_new(find(objects, old.ignored, path))
        if note:
            others.append(FileDiff(path_text(path), Change.MODIFIED, (), None, False, note, None))
        else:
            others.append(_file_diff(objects, path, before, after, patches))
    return [*renamed, *others]


def _why_no_longer_saved(ignored: TreeEntry | None) -> str:
    """Gives the note for a file that has only moved to the tree of ignored files, if it has."""
    if ignored is None or ignored.is_folder:
        return ""
    reason = ignored.gap.reason if ignored.gap else "now ignored"
    return f"still there, but {reason}"


def _why_not_new(ignored: TreeEntry | None) -> str:
    """Gives the note for a file that has only left the tree of ignored files, if it has."""
    if ignored and is_ignored_entry(ignored):
        return "was ignored until now, so it is not shown"
    return ""


def _file_diff(
    objects: Objects,
    path: bytes,
    before: TreeEntry | None,
    after: TreeEntry | None,
    patches: dict[tuple[str, str], _Patch],
) -> FileDiff:
    notes, patch, modes = _notes(before, after), _NO_PATCH, None
    ids = _blob(before), _blob(after)
    if ids[0] == ids[1]:
        modes = _git_modes(before, after)
    elif not path.endswith(b"/"):
        patch = _find_patch(patches, *ids)
        if patch.binary:
            sizes = (f"{len(objects.read(entry.id)):,}" for entry in (before, after) if entry)
            notes.append(f"binary, {' → '.join(sizes)} bytes")
        elif ids in patches:
            modes = _git_modes(before, after)
            if not patch.hunks:
                notes.append("empty file")
        elif not patch.hunks:
            notes.append("too large to show")
    change = _change(before, after)
    note = ", ".join(notes)
    return FileDiff(path_text(path), change, patch.hunks, None, patch.binary, note, modes)


def _blob(entry: TreeEntry | None) -> str:
    return entry.id if entry else _NOTHING


def _change(before: TreeEntry | None, after: TreeEntry | None) -> Change:
    if after is None:
        return Change.DELETED
    if before is None:
        return Change.ADDED
    return Change.MODIFIED


def is_ignored_entry(entry: TreeEntry) -> bool:
    """Whether an entry in the tree of ignored files is there because a rule ignores it."""
    return not entry.is_folder and entry.gap in (None, Gap.IGNORED_FILE, Gap.IGNORED_FOLDER)


def is_ignored(objects: Objects, checkpoint: Checkpoint, path: str) -> bool:
    """Whether a rule ignored a path at a checkpoint."""
    entry = find(objects, checkpoint.ignored, path.rstrip("/").encode())
    return entry is not None and is_ignored_entry(entry)


def preview_diff(objects: Objects, preview: Preview) -> list[FileDiff]:
    """Gives the diff from the files as they are to the files as a rollback would leave them."""
    touched = {*preview.restored, *preview.removed}
    files = diff(objects, preview.current, preview.target.checkpoint)
    return [file for file in files if file.path in touched or file.old_path in touched]


def step_diff(objects: Objects, step: Step) -> list[FileDiff]:
    """Gives what one step changed."""
    if step.before is None or step.after is None:
        return []
    if step.until is None:
        return diff(objects, step.before, step.after)
    return [file for file in diff(objects, step.before, step.until) if file.path in step.files]


def _find_patch(patches: dict[tuple[str, str], _Patch], old: str, new: str) -> _Patch:
    if (old, new) in patches:
        return patches[old, new]
    removal, addition = patches.get((old, _NOTHING)), patches.get((_NOTHING, new))
    if removal and addition:  # git shows a file that became a link as two changes.
        return _Patch(removal.hunks + addition.hunks, removal.binary or addition.binary)
    return _NO_PATCH


def _git_modes(before: TreeEntry | None, after: TreeEntry | None) -> tuple[int, int] | None:
    """Gives the two modes as a patch would state them. A folder has none."""
    if any(entry and entry.is_folder for entry in (before, after)):
        return None
    return _git_mode(before), _git_mode(after)


def _git_mode(entry: TreeEntry | None) -> int:
    if entry is None:
        return 0
    if entry.is_link:
        return stat.S_IFLNK
    if entry.mode & stat.S_IXUSR:
        return stat.S_IFREG | 0o755
    return stat.S_IFREG | 0o644


def _notes(before: TreeEntry | None, after: TreeEntry | None) -> list[str]:
    """Says what a change's lines do not show: the kind of the file, or its mode."""
    if before and after:
        if before.is_link != after.is_link:
            return ["file → link" if after.is_link else "link → file"]
        if before.mode != after.mode:
            return [f"mode {stat.S_IMODE(before.mode):o} → {stat.S_IMODE(after.mode):o}"]
    entry = after or before
    assert entry
    if entry.is_link:
        return ["link"]
    if entry.is_folder:
        return ["empty folder"]
    return []


def _ask_git(
    objects: Objects, old: str, new: str
) -> tuple[dict[bytes, bytes], dict[tuple[str, str], _Patch]]:
    """Gives the old name of each renamed file, and the patches by their pair of blobs."""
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
    """Yields the hunks in the body of a unified diff."""
    start: re.Match[str] | None = None
    body: list[str] = []
    for line in (*lines, "@@ -0 +0"):
        if line.startswith("@@"):
            if start:
                yield Hunk(max(int(start[1]), 1), max(int(start[2]), 1), tuple(body))
            start, body = _HUNK.match(line), []
        elif line:
            body.append(line)
