"""A stand-in for the tree of a raw session: a sum over the lines that its log shows changed."""

from msgspec import Struct

from stepwatch.model.diffs import Change, FileDiff

REACH = 30
"""Steps after which a sign of thrashing no longer belongs with the one before."""


class _File(Struct, gc=False):
    """Many edits are not followed by another soon, so the first one is summed only then."""

    step: int
    content: int
    shown: int
    """What the tree has for it. It is `content`, except in the state that the first edit left."""
    first: FileDiff | None = None
    alias: tuple[int, int] | None = None
    """That state's content, and what is shown for it."""


class LoggedTree:
    """An edit and its reverse cancel out, so a return to an earlier state gives the same sum."""

    def __init__(self) -> None:
        self.sum = 0
        self._files: dict[str, _File] = {}

    def apply(self, diff: FileDiff, n: int) -> None:
        path, file = diff.path, self._files.get(diff.path)
        if diff.change is Change.DELETED:
            self._set(path, _File(n, 0, 0))
        elif diff.change is Change.ADDED:
            content = _moved(diff, n)
            self._set(path, _File(n, content, content))
        elif file is None or n - file.step > REACH:
            self._set(path, _File(n, file.shown if file else 0, hash((n, path)), diff))
        else:
            content, alias = file.content, file.alias
            if file.first:
                content += _moved(file.first, file.step)
                alias = content, file.shown
            content += _moved(diff, n)
            shown = alias[1] if alias and alias[0] == content else content
            self._set(path, _File(n, content, shown, None, alias))

    def write(self, path: str, text: str, n: int) -> None:
        content = sum(hash(line or "\n") for line in text.splitlines())
        self._set(path, _File(n, content, content))

    def _set(self, path: str, file: _File) -> None:
        was = self._files.get(path)
        self.sum += (file.shown - (was.shown if was else 0)) * hash(path)
        self._files[path] = file


def _moved(diff: FileDiff, n: int) -> int:
    moved = 0
    for hunk in diff.hunks:
        for line in filter(None, hunk.lines):
            if (sign := line[0]) == "+":
                moved += hash(line[1:] or "\n")
            elif sign == "-":
                moved -= hash(line[1:] or "\n")
    # Lines that only changed places, or that the log omits, still make a new state.
    return moved or hash((n, diff.path))
