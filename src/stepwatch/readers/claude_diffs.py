"""The diff that a Claude Code session holds for a call. What it does not hold is never guessed."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import Any

from stepwatch.model.diffs import Change, FileDiff, Hunk
from stepwatch.model.text import LIMIT, clip, counted
from stepwatch.readers.claude_records import Patch, Result
from stepwatch.readers.claude_tools import relative

_LARGEST_DIFF = 8 * LIMIT
"""Characters kept of one file's diff."""

_LARGEST_MATCH = 250_000
"""Pairs of lines beyond which an edit is shown as one replacement: matching is quadratic."""


def edit_diff(
    arguments: dict[str, Any], result: Result, output: str, root: str
) -> tuple[FileDiff, ...]:
    """For a call of one of the editing tools that succeeded."""
    path = result.file_path or arguments.get("file_path") or arguments.get("notebook_path")
    if not isinstance(path, str):
        return ()
    path = relative(path, root)
    created = result.type == "create" or output.startswith("File created successfully")
    change = Change.ADDED if created else Change.MODIFIED
    content = result.content if isinstance(result.content, str) else arguments.get("content")
    if result.structured_patch:
        return (_bounded(path, change, _hunks(result.structured_patch)),)
    if created and isinstance(content, str):
        lines = tuple("+" + line for line in _lines(content))
        return (_bounded(path, change, [Hunk(0, 1, lines)] if lines else []),)
    if hunks := list(_replacements(arguments)):
        return (_bounded(path, change, hunks),)
    return (FileDiff(path, change, note="the session does not show this change"),)


def shell_diff(result: Result, root: str) -> tuple[FileDiff, ...]:
    """For a command. It is recorded only with the `bashEditDiffEnabled` setting."""
    return tuple(
        _bounded(
            relative(edit.file_path, root),
            Change.ADDED if edit.created else Change.DELETED if edit.deleted else Change.MODIFIED,
            _hunks(edit.hunks),
        )
        for edit in (result.bash_edit_diff.files if result.bash_edit_diff else ())
        if edit.file_path
    )


def _hunks(patches: Iterable[Patch]) -> list[Hunk]:
    return [Hunk(patch.old_start, patch.new_start, patch.lines) for patch in patches]


def _replacements(arguments: dict[str, Any]) -> Iterator[Hunk]:
    edits = arguments.get("edits")
    for edit in edits if isinstance(edits, list) else [arguments]:
        match edit:
            case {"old_string": str(old), "new_string": str(new)} if old != new:
                yield Hunk(0, 0, tuple(_compare(_lines(old), _lines(new))))


def _compare(old: list[str], new: list[str]) -> Iterator[str]:
    small = len(old) * len(new) <= _LARGEST_MATCH
    blocks = SequenceMatcher(None, old, new).get_matching_blocks() if small else []
    i = j = 0
    for old_at, new_at, size in [*blocks, (len(old), len(new), 0)]:
        yield from ("-" + line for line in old[i:old_at])
        yield from ("+" + line for line in new[j:new_at])
        i, j = old_at + size, new_at + size
        yield from (" " + line for line in old[old_at:i])


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _bounded(path: str, change: Change, hunks: list[Hunk]) -> FileDiff:
    if sum(sum(map(len, hunk.lines)) for hunk in hunks) <= LIMIT:
        return FileDiff(path, change, tuple(hunks))
    kept, room, cut = [], _LARGEST_DIFF, 0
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
