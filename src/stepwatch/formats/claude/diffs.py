"""The diff that a Claude Code session holds for a call."""

from collections.abc import Iterable, Iterator
from typing import Any

from stepwatch.formats import file_diffs
from stepwatch.formats.calls import relative_path
from stepwatch.formats.claude.records import PatchHunk, ShellEdits, ToolDetails
from stepwatch.model.diffs import Change, FileDiff, Hunk


def edit_diff(
    arguments: dict[str, Any], result: ToolDetails, output: str, root: str
) -> tuple[FileDiff, ...]:
    """Gives the diff of a call of one of the editing tools that succeeded."""
    path = result.file_path or arguments.get("file_path") or arguments.get("notebook_path")
    if not isinstance(path, str):
        return ()
    path = relative_path(path, root)
    created = result.type == "create" or output.startswith("File created successfully")
    change = Change.ADDED if created else Change.MODIFIED
    content = result.content if isinstance(result.content, str) else arguments.get("content")
    if result.structured_patch:
        return (file_diffs.clipped(path, change, _hunks(result.structured_patch)),)
    if created and isinstance(content, str):
        return (file_diffs.created(path, content),)
    return (file_diffs.clipped_or_missing(path, change, list(_replacements(arguments))),)


def shell_diff(edits: ShellEdits, root: str) -> tuple[FileDiff, ...]:
    """Gives a command's diff, which is recorded only with the `bashEditDiffEnabled` setting."""
    diffs = []
    for edit in edits.files:
        if not edit.file_path:
            continue
        change = Change.MODIFIED
        if edit.created:
            change = Change.ADDED
        elif edit.deleted:
            change = Change.DELETED
        path = relative_path(edit.file_path, root)
        diffs.append(file_diffs.clipped(path, change, _hunks(edit.hunks)))
    return tuple(diffs)


def _hunks(patches: Iterable[PatchHunk]) -> list[Hunk]:
    return [Hunk(patch.old_start, patch.new_start, patch.lines) for patch in patches]


def _replacements(arguments: dict[str, Any]) -> Iterator[Hunk]:
    edits = arguments.get("edits")
    for edit in edits if isinstance(edits, list) else [arguments]:
        match edit:
            case {"old_string": str(old), "new_string": str(new)} if old != new:
                yield file_diffs.replacement_hunk(old, new)
