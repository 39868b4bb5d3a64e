"""A rollback's preview, in words."""

from collections.abc import Iterable

from stepwatch.model.checkpoints import Kept, Preview
from stepwatch.model.text import counted, listed

MOVED_IN = "moved here from a place that was not saved: only --path removes it"


def by_reason(kept: Iterable[Kept]) -> dict[str, list[str]]:
    reasons: dict[str, list[str]] = {}
    for one in kept:
        reasons.setdefault(one.reason, []).append(one.path)
    return reasons


def describe(preview: Preview) -> list[tuple[str, bool]]:
    """Lines, and whether each deserves attention."""
    lines = []
    writes = "Writes" if preview.target.adopts else "Restores"
    ignored = set(preview.ignored)
    for verb, touched in (writes, preview.restored), ("Removes", preview.removed):
        if paths := [path for path in touched if path not in ignored]:
            lines.append((f"{verb} {counted(len(paths), 'path')}: {listed(paths, 12)}", False))
    data = {one.reason for one in preview.kept if one.is_data}
    is_now = preview.target.checkpoint == preview.current
    if is_now and preview.target.label.startswith("the files after"):
        lines.append(("The files stay as they are now.", False))
    if not (lines or ignored or preview.failed):
        has_moved = any(one.reason == MOVED_IN for one in preview.kept)
        other = "other " if data or has_moved else ""
        lines.append((f"No {other}saved file differs from {preview.target.label}.", False))
    if preview.ignored:
        lines.append((about_ignored(preview), True))
    if preview.conversation:
        lines.append((preview.conversation, False))
    if preview.user_edits:
        lines.append(
            (f"Your own edits go too, and are saved: {listed(preview.user_edits, 12)}", True)
        )
    lines += [(warning, True) for warning in (*preview.hazards, *preview.warnings)]
    for reason, left in by_reason(preview.kept).items():
        names = listed(left, len(left) if reason in data else 12)
        lines.append((f"Left as it is ({reason}): {names}", "ignored" not in reason))
    return lines


def about_ignored(preview: Preview) -> str:
    """Names every ignored file that goes back, since neither a diff nor git would show it."""
    removed = set(preview.removed)
    names = [f"{path} (removed)" if path in removed else path for path in preview.ignored]
    verb = "went" if preview.saved_as else "go"
    return f"Ignored files that {verb} back: {listed(names, len(names))}"


def outcome(done: Preview, *, undo: bool, undo_key: str) -> str:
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
