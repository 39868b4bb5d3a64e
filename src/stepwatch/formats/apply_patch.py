"""The language of the `apply_patch` tool, which several agents offer to OpenAI's models."""

import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from stepwatch.formats import file_diffs
from stepwatch.model.diffs import Change, FileDiff, Hunk

_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?(?:\*\*\* Move to: (.+)\n?)?", re.M)


def _sections(patch: str) -> Iterator[tuple[str, str, str, str]]:
    """Gives for each file of a patch: what is done, its path, where it moves, and the lines."""
    parts = _FILE.split(patch.replace("\r\n", "\n"))
    for at in range(1, len(parts), 4):
        verb, path, moved, body = parts[at : at + 4]
        yield verb, path.strip(), (moved or "").strip(), body.partition("\n*** End Patch")[0]


def patch_paths(patch: str) -> list[str]:
    return [name for _, path, moved, _ in _sections(patch) for name in (path, moved) if name]


def patch_diffs(patch: str, place: Callable[[str], str]) -> tuple[FileDiff, ...]:
    """Gives a patch's diffs, with each path passed through `place`.

    A patch has no line numbers, and does not say what a deleted file held.
    """
    diffs = []
    for verb, path, moved, body in _sections(patch):
        lines = body.removesuffix("\n").split("\n") if body else []
        if verb == "Add":
            content = "".join(line[1:] + "\n" for line in lines if line.startswith("+"))
            diffs.append(file_diffs.created(place(path), content))
        elif verb == "Delete":
            diffs.append(file_diffs.missing(place(path), Change.DELETED))
        else:
            diffs.append(update_diff(place(path), moved, _hunks(lines), place))
    return tuple(diffs)


def update_diff(path: str, moved: str, hunks: list[Hunk], place: Callable[[str], str]) -> FileDiff:
    """Gives the diff of a file that was changed, and renamed too if `moved` names a path."""
    if moved:
        return replace(file_diffs.clipped(place(moved), Change.RENAMED, hunks), old_path=path)
    return file_diffs.clipped_or_missing(path, Change.MODIFIED, hunks)


def _hunks(lines: list[str]) -> list[Hunk]:
    groups: list[list[str]] = [[]]
    for line in lines:
        if line.startswith("@@"):
            groups.append([])
        elif line[:1] in " +-":
            groups[-1].append(line or " ")
    return [Hunk(0, 0, tuple(group)) for group in groups if group]
