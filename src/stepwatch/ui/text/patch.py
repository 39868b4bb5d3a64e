"""A diff as text that `git apply` takes."""

from collections.abc import Iterator, Sequence

from stepwatch.model.diffs import Change, FileDiff

_USUAL_MODE = 0o100644


def patch_of(files: Sequence[FileDiff]) -> str:
    return "".join(f"{line}\n" for file in files for line in _file_lines(file))


def _file_lines(file: FileDiff) -> Iterator[str]:
    if not _can_be_applied(file):
        yield f"# {file.path}: {file.note or file.change}"  # Git skips any text between files.
        return
    old_mode, new_mode = file.modes or (_USUAL_MODE, _USUAL_MODE)
    old_name = f"a/{file.old_path or file.path}"
    new_name = f"b/{file.path}"
    yield f"diff --git {old_name} {new_name}"
    if file.change == Change.ADDED:
        yield f"new file mode {new_mode:o}"
        old_name = "/dev/null"
    elif file.change == Change.DELETED:
        yield f"deleted file mode {old_mode:o}"
        new_name = "/dev/null"
    elif old_mode != new_mode:
        yield from (f"old mode {old_mode:o}", f"new mode {new_mode:o}")
    if file.old_path:
        yield from (f"rename from {file.old_path}", f"rename to {file.path}")
    if file.hunks:
        yield from (f"--- {old_name}", f"+++ {new_name}")
    for hunk in file.hunks:
        yield hunk.header
        yield from hunk.lines


def _can_be_applied(file: FileDiff) -> bool:
    """Whether text can express the change: by lines, a new name, or a new mode."""
    if file.hunks:
        return True
    if not file.modes:
        return False
    return bool(file.old_path) or file.modes[0] != file.modes[1]
