"""Takes a user's edit into the baseline, and none of the agent's that the file held too."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import Match, SequenceMatcher

from stepwatch.store.snapshot import File, Snapshot

_MAX_MERGED_BYTES = 300_000
_MAX_COMPARED_FILES = 200
_TOKEN = re.compile(rb"\w+|\S")
_LAYOUT = re.compile(rb"""[\s'",;]+""")
"""What a formatter changes within a line."""


def merge_edit(
    ours: File | None, old: File | None, new: File | None, *, strictly: bool = False
) -> File | None:
    """Merges into the baseline's file `ours` an edit that took the work tree's `old` to `new`.

    Where the edit touches the agent's own lines, it wins. With `strictly` it wins only if it
    undoes or replaces them: a rename or a formatter passes over lines that nobody has read.
    """
    if old is None or new is None:
        return new
    if ours is None:
        return None if strictly else new
    if ours.data in (old.data, new.data):
        return new
    if has_the_edit(ours.data, old.data, new.data):
        return File(new.mode, ours.data)
    merged, is_clean = _merge(ours.data, old.data, new.data)
    if strictly and not is_clean and _passes_over(ours.data, old.data, new.data):
        return ours
    return File(new.mode, merged)


def has_the_edit(ours: bytes, old: bytes, new: bytes) -> bool:
    """Whether a text has an edit already, as when a pull and its commits both tell of it."""
    mine, base, theirs = (set(data.splitlines()) for data in (ours, old, new))
    return base != theirs and theirs - base <= mine and mine.isdisjoint(base - theirs)


def _merge(ours: bytes, old: bytes, new: bytes) -> tuple[bytes, bool]:
    """Gives `new` less each of the agent's changes that it left alone, and whether none was lost.

    git's own merge takes changes in neighbouring lines for a conflict.
    """
    if b"\0" in new or len(new) > _MAX_MERGED_BYTES:
        return new, False
    mine, base, theirs = (data.splitlines(keepends=True) for data in (ours, old, new))
    was, now = ([_without_layout(line) for line in lines] for lines in (base, theirs))
    kept, is_clean = SequenceMatcher(None, was, now).get_matching_blocks(), True
    their_changes = _changes(base, theirs)
    for start, end, lines in reversed(_changes(base, mine)):
        if (start, end, lines) in their_changes:  # It has been taken in already.
            continue
        shift = _shift_of(start, end, kept)
        if shift is not None:
            theirs[start + shift : end + shift] = lines
        elif lines:  # Lines that the agent only added stand for none of the user's.
            is_clean = False
    return b"".join(theirs), is_clean


def _shift_of(start: int, end: int, kept: Sequence[Match]) -> int | None:
    """Gives how far a range of old lines has moved. None unless all of it was kept in one piece."""
    for old_start, new_start, size in kept:
        if size and old_start <= start and end <= old_start + size:
            return new_start - old_start
    return None


def _changes(old: list[bytes], new: list[bytes]) -> list[tuple[int, int, list[bytes]]]:
    """Gives the start and the end of each series of old lines that differs, and its new lines."""
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [(start, end, new[a:b]) for kind, start, end, a, b in steps if kind != "equal"]


def _without_layout(line: bytes) -> tuple[int, bytes]:
    """Gives a line without what a formatter changes, and its depth: two depths do not mix."""
    return len(line) - len(line.lstrip(b" \t")), _LAYOUT.sub(b"", line)


def _passes_over(ours: bytes, old: bytes, new: bytes) -> bool:
    """Whether an edit keeps most of the agent's words and signs, and stays nearer to its text."""
    mine, agents, edited = (
        Counter(_TOKEN.findall(it[:_MAX_MERGED_BYTES])) for it in (ours, old, new)
    )
    added = agents - mine
    if added and (added & (edited - mine)).total() * 2 <= added.total():
        return False
    return _distance(edited, agents) < _distance(edited, mine)


def _distance(first: Counter[bytes], second: Counter[bytes]) -> int:
    return (first - second).total() + (second - first).total()


def renames(
    before: Snapshot, after: Snapshot, changed: Sequence[bytes], removed: Sequence[bytes]
) -> dict[bytes, bytes]:
    """Gives, by its new path, each of the `removed` files that has turned up under another name."""
    if not removed:
        return {}
    added = [path for path in changed if not before.blob(path)]
    by_blob = {after.blob(path): path for path in added}
    found = {}
    for path in removed:
        new_name = by_blob.get(before.blob(path))
        if new_name is None:
            new_name = _most_like(before.text(path), after, added)
        if new_name:
            found[new_name] = path
    return found


def _most_like(text: str, files: Snapshot, paths: Sequence[bytes]) -> bytes | None:
    """Gives the file that has most of these lines, if that is at least half of them."""
    lines = set(text.split("\n")) - {""}
    shared = {
        p: len(lines.intersection(files.text(p).split("\n"))) for p in paths[:_MAX_COMPARED_FILES]
    }
    best = max(shared, key=shared.__getitem__, default=None)
    if best and lines and shared[best] * 2 >= len(lines):
        return best
    return None
