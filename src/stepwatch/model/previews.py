"""A rollback's preview, in words."""

from collections.abc import Iterable

from stepwatch.model.checkpoints import Kept, Preview
from stepwatch.model.text import counted, listed

MOVED_IN = "moved here from a place that was not saved: only --path removes it"
_MAX_NAMES = 12


def by_reason(kept: Iterable[Kept]) -> dict[str, list[str]]:
    """Groups the paths that stay by why they do."""
    reasons: dict[str, list[str]] = {}
    for one in kept:
        reasons.setdefault(one.reason, []).append(one.path)
    return reasons


def describe(preview: Preview) -> list[tuple[str, bool]]:
    """Gives the lines of a preview, each with whether it deserves attention."""
    lines = [(line, False) for line in _changes(preview)]
    if preview.ignored:
        lines.append((about_ignored(preview), True))
    if preview.conversation:
        lines.append((preview.conversation, False))
    if preview.user_edits:
        edits = listed(preview.user_edits, _MAX_NAMES)
        lines.append((f"Your own edits go too, and are saved: {edits}", True))
    lines += [(warning, True) for warning in (*preview.hazards, *preview.warnings)]
    reasons_for_data = {kept.reason for kept in preview.kept if kept.is_data}
    for reason, paths in by_reason(preview.kept).items():
        names = listed(paths, len(paths) if reason in reasons_for_data else _MAX_NAMES)
        lines.append((f"Left as it is ({reason}): {names}", "ignored" not in reason))
    return lines


def _changes(preview: Preview) -> list[str]:
    """Says which of the project's files are written and removed, or that none is."""
    lines = []
    target = preview.target
    writes = "Writes" if target.adopts else "Restores"
    ignored = set(preview.ignored)
    for verb, touched in (writes, preview.restored), ("Removes", preview.removed):
        if paths := [path for path in touched if path not in ignored]:
            lines.append(f"{verb} {counted(len(paths), 'path')}: {listed(paths, _MAX_NAMES)}")
    if target.checkpoint == preview.current and target.label.startswith("the files after"):
        lines.append("The files stay as they are now.")
    if lines or ignored or preview.failed:
        return lines
    if any(kept.is_data or kept.reason == MOVED_IN for kept in preview.kept):
        return [f"No other saved file differs from {target.label}."]
    return [f"No saved file differs from {target.label}."]


def about_ignored(preview: Preview) -> str:
    """Names every ignored file that goes back, since neither a diff nor git would show it."""
    removed = set(preview.removed)
    names = [f"{path} (removed)" if path in removed else path for path in preview.ignored]
    verb = "went" if preview.saved_as else "go"
    return f"Ignored files that {verb} back: {listed(names, len(names))}"


def outcome(done: Preview, *, undo: bool, undo_key: str) -> str:
    """Says what a rollback or an undo has done."""
    if done.failed and done.saved_as is None:
        return f"Nothing was changed: {listed(done.failed)} cannot go back."
    if done.failed:
        return (
            f"Only partly done: {listed(done.failed)} could not be restored. "
            f'The files as they were are saved as "{done.saved_as}".'
        )
    data = [one.path for one in done.kept if one.is_data]
    if data and not (done.restored or done.removed or done.rewinds):
        return f"No file was changed: {listed(data)} stayed. Name it with --path to take it back."
    if undo:
        return f'Undone. The files as they were are saved as "{done.saved_as}".'
    if done.target.adopts:
        return f"Brought in {done.target.label}. {undo_key} reverses it."
    if done.target.reverts:
        return f"Reverted step {done.target.reverts}. {undo_key} reverses it."
    both = ", with the conversation" if done.rewinds else ""
    return f"Rolled back to {done.target.label}{both}. {undo_key} reverses it."
