"""A diff as text that `git apply` takes."""

from collections.abc import Iterator, Sequence

from stepwatch.model.diffs import Change, FileDiff

_PLAIN = 0o100644


def patch_of(files: Sequence[FileDiff]) -> str:
    return "".join(f"{line}\n" for file in files for line in _file_lines(file))


def _file_lines(file: FileDiff) -> Iterator[str]:
    was, now = file.modes or (_PLAIN, _PLAIN)
    if not (file.hunks or (file.modes and (file.old_path or was != now))):
        yield f"# {file.path}: {file.note or file.change}"  # Git skips any text between files.
        return
    old, new = f"a/{file.old_path or file.path}", f"b/{file.path}"
    yield f"diff --git {old} {new}"
    if file.change == Change.ADDED:
        yield f"new file mode {now:o}"
        old = "/dev/null"
    elif file.change == Change.DELETED:
        yield f"deleted file mode {was:o}"
        new = "/dev/null"
    elif was != now:
        yield from (f"old mode {was:o}", f"new mode {now:o}")
    if file.old_path:
        yield from (f"rename from {file.old_path}", f"rename to {file.path}")
    if file.hunks:
        yield from (f"--- {old}", f"+++ {new}")
    for hunk in file.hunks:
        yield hunk.header
        yield from hunk.lines
