"""The diff that a Claude Code session holds for a call."""

from collections.abc import Iterable, Iterator
from typing import Any

from stepwatch.formats import file_diffs
from stepwatch.formats.calls import relative_path
from stepwatch.formats.claude.records import PatchHunk, ToolDetails
from stepwatch.model.diffs import Change, FileDiff, Hunk


def edit_diff(
    arguments: dict[str, Any], result: ToolDetails, output: str, root: str
) -> tuple[FileDiff, ...]:
    """For a call of one of the editing tools that succeeded."""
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
    if hunks := list(_replacements(arguments)):
        return (file_diffs.clipped(path, change, hunks),)
    return (file_diffs.missing(path, change),)


def shell_diff(result: ToolDetails, root: str) -> tuple[FileDiff, ...]:
    """For a command. It is recorded only with the `bashEditDiffEnabled` setting."""
    return tuple(
        file_diffs.clipped(
            relative_path(edit.file_path, root),
            Change.ADDED if edit.created else Change.DELETED if edit.deleted else Change.MODIFIED,
            _hunks(edit.hunks),
        )
        for edit in (result.bash_edit_diff.files if result.bash_edit_diff else ())
        if edit.file_path
    )


def _hunks(patches: Iterable[PatchHunk]) -> list[Hunk]:
    return [Hunk(patch.old_start, patch.new_start, patch.lines) for patch in patches]


def _replacements(arguments: dict[str, Any]) -> Iterator[Hunk]:
    edits = arguments.get("edits")
    for edit in edits if isinstance(edits, list) else [arguments]:
        match edit:
            case {"old_string": str(old), "new_string": str(new)} if old != new:
                yield file_diffs.replacement_hunk(old, new)
