"""The diffs that a session holds. What it does not hold is said to be missing, never guessed."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher, unified_diff

from stepwatch.model.diffs import Change, FileDiff, Hunk
from stepwatch.model.text import MAX_TEXT_LENGTH, clip, counted

_HEADER = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")

_MAX_DIFF_CHARACTERS = 8 * MAX_TEXT_LENGTH
"""Characters kept of one file's diff."""

_MAX_LINE_PAIRS = 250_000
"""Pairs of lines beyond which an edit is shown as one replacement: matching is quadratic."""


def missing(path: str, change: Change = Change.MODIFIED) -> FileDiff:
    """Gives a diff that says that the session does not hold the change."""
    return FileDiff(path, change, note="the session does not show this change")


def created(path: str, content: str) -> FileDiff:
    lines = tuple("+" + line for line in _lines(content))
    return clipped(path, Change.ADDED, [Hunk(0, 1, lines)] if lines else [])


def replacement_hunk(old: str, new: str) -> Hunk:
    """Gives the hunk that replaces a piece of a file, whose place in it is not known."""
    return Hunk(0, 0, tuple(_compare(_lines(old), _lines(new))))


def rewritten(path: str, old: str, new: str) -> FileDiff:
    """Gives the diff between a whole file before and after."""
    patch = "\n".join(unified_diff(_lines(old), _lines(new), lineterm=""))
    return clipped(path, Change.MODIFIED, unified_hunks(patch))


def unified_hunks(patch: str) -> list[Hunk]:
    """Reads the hunks of one file's unified diff, whatever stands before and after them."""
    hunks, lines = [], iter(patch.split("\n"))
    for header in filter(None, map(_HEADER.match, lines)):
        old_left, new_left = int(header[2] or 1), int(header[4] or 1)
        body = []
        while old_left > 0 or new_left > 0:
            line = next(lines, None)
            if line is None:
                break
            line = line or " "
            body.append(line)
            if line[0] in " -":
                old_left -= 1
            if line[0] in " +":
                new_left -= 1
        hunks.append(Hunk(max(int(header[1]), 1), max(int(header[3]), 1), tuple(body)))
    return hunks


def clipped_or_missing(path: str, change: Change, hunks: list[Hunk]) -> FileDiff:
    """Gives the diff of these hunks. With none, it says that the change is not shown."""
    if hunks:
        return clipped(path, change, hunks)
    return missing(path, change)


def _compare(old: list[str], new: list[str]) -> Iterator[str]:
    small = len(old) * len(new) <= _MAX_LINE_PAIRS
    blocks = SequenceMatcher(None, old, new).get_matching_blocks() if small else []
    i = j = 0
    for old_at, new_at, size in [*blocks, (len(old), len(new), 0)]:
        yield from ("-" + line for line in old[i:old_at])
        yield from ("+" + line for line in new[j:new_at])
        i, j = old_at + size, new_at + size
        yield from (" " + line for line in old[old_at:i])


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def clipped(path: str, change: Change, hunks: list[Hunk]) -> FileDiff:
    """Gives a diff of bounded size and valid Unicode, with a note on the lines that were cut."""
    text = "".join(["".join(hunk.lines) for hunk in hunks])
    if len(text) <= MAX_TEXT_LENGTH and (
        text.isascii() or ("\n" not in text and clip(text) is text)
    ):
        return FileDiff(path, change, tuple(hunks))
    kept, room, cut = [], _MAX_DIFF_CHARACTERS, 0
    for hunk in hunks:
        lines = []
        for line in hunk.lines:
            if room <= 0:
                break
            lines.append(clip(line).replace("\n", " "))
            room -= len(lines[-1])
        cut += len(hunk.lines) - len(lines)
        if lines:
            kept.append(Hunk(hunk.old_start, hunk.new_start, tuple(lines)))
    note = f"{counted(cut, 'more line')} not shown" if cut else ""
    return FileDiff(path, change, tuple(kept), note=note)
