"""A stand-in for the tree of a raw session: a sum over the lines that its log shows changed."""

from msgspec import Struct

from stepwatch.model.diffs import Change, FileDiff

RECENT_STEPS = 30
"""Steps after which a sign of thrashing no longer belongs with the one before."""


class _LoggedFile(Struct, gc=False):
    """The sum for one file.

    Many edits are not soon followed by another, so the lines of the first are summed only when a
    second comes. Until then an arbitrary number stands for the state that the first left.
    """

    step: int
    content: int
    shown: int
    """What the tree has for it. It is `content`, except in the state that the first edit left."""
    first_edit: FileDiff | None = None
    """Set until it is summed."""
    first_state: tuple[int, int] | None = None
    """The content after the first edit, and the number that stands for it."""


class LoggedTree:
    """An edit and its reverse cancel out, so a return to an earlier state gives the same sum."""

    def __init__(self) -> None:
        self.sum = 0
        self._files: dict[str, _LoggedFile] = {}

    def apply(self, diff: FileDiff, n: int) -> None:
        """Takes in a diff that step `n` logged."""
        file = self._files.get(diff.path, _LoggedFile(-RECENT_STEPS, 0, 0))
        if diff.change is Change.DELETED:
            file = _LoggedFile(n, 0, 0)
        elif diff.change is Change.ADDED:
            content = _sum_of_lines(diff, n)
            file = _LoggedFile(n, content, content)
        elif n - file.step > RECENT_STEPS:
            file = _LoggedFile(n, file.shown, hash((n, diff.path)), diff)
        else:
            file = _edited_again(file, diff, n)
        self._set(diff.path, file)

    def write(self, path: str, text: str, n: int) -> None:
        """Takes in the whole text that step `n` gave a file."""
        content = sum(map(_line_hash, text.splitlines()))
        self._set(path, _LoggedFile(n, content, content))

    def _set(self, path: str, file: _LoggedFile) -> None:
        if path in self._files:
            self.sum -= self._files[path].shown * hash(path)
        self.sum += file.shown * hash(path)
        self._files[path] = file


def _edited_again(file: _LoggedFile, diff: FileDiff, n: int) -> _LoggedFile:
    content, first_state = file.content, file.first_state
    if file.first_edit:
        content += _sum_of_lines(file.first_edit, file.step)
        first_state = content, file.shown
    content += _sum_of_lines(diff, n)
    shown = content
    if first_state and first_state[0] == content:
        shown = first_state[1]
    return _LoggedFile(n, content, shown, None, first_state)


def _sum_of_lines(diff: FileDiff, n: int) -> int:
    """Gives the hashes of a diff's added lines, less those of its removed lines."""
    total = 0
    for hunk in diff.hunks:
        for line in hunk.lines:
            if line.startswith("+"):
                total += _line_hash(line[1:])
            elif line.startswith("-"):
                total -= _line_hash(line[1:])
    # Lines that only changed places, or that the log omits, still make a new state.
    return total or hash((n, diff.path))


def _line_hash(line: str) -> int:
    return hash(line or "\n")  # The hash of an empty text is 0.
