"""The files of a patch that a session quotes: git's, or one that a model wrote."""

import codecs
import re

from stepwatch.formats import file_diffs
from stepwatch.model.diffs import Change, FileDiff, Hunk
from stepwatch.model.text import clip, path_text


def git_diffs(patch: str) -> tuple[FileDiff, ...]:
    parts = ("\n" + patch.replace("\r\n", "\n")).split("\ndiff --git ")
    return tuple(map(_git_diff, parts[1:]))


def _git_diff(part: str) -> FileDiff:
    """Reads one file's diff, from the text that follows its `diff --git`."""
    head = part.partition("\n@@ ")[0]
    both_names = head.partition("\n")[0]
    second_name = both_names[len(both_names) // 2 + 1 :]
    path = _unquoted(_rest_of_line("+++ ", head) or second_name).removeprefix("b/")
    renamed = _rest_of_line("rename to ", head)
    change, old_path = Change.MODIFIED, None
    if "\nnew file mode" in head:
        change = Change.ADDED
    elif "\ndeleted file mode" in head:
        change, path = Change.DELETED, _unquoted(second_name).removeprefix("b/")
    elif renamed:
        change, path = Change.RENAMED, _unquoted(renamed)
        old_path = _unquoted(_rest_of_line("rename from ", head))
    diff = file_diffs.clipped(path, change, file_diffs.unified_hunks(part))
    binary = "\nBinary files " in head or "\nGIT binary patch" in head
    note, mode = diff.note, _rest_of_line("new mode ", head)
    if mode and not note:
        note = clip(f"mode {mode}")
    return FileDiff(path, change, diff.hunks, old_path, binary, note)


def _rest_of_line(start: str, head: str) -> str:
    return head.partition("\n" + start)[2].partition("\n")[0]


def _unquoted(name: str) -> str:
    """Reads a name in a diff. Git quotes one that is not plain ASCII."""
    name = name.rstrip("\t")
    if name.startswith('"') and name.isascii():
        try:
            return path_text(codecs.decode(name[1:-1], "unicode_escape").encode("latin-1"))
        except UnicodeError:
            pass
    return clip(name)


def unplaced_hunks(text: str) -> list[Hunk]:
    """Reads one file's hunks without line numbers, since a model's are not to be trusted."""
    hunks = []
    for piece in re.split(r"(?m)^@@.*\n?", text):
        lines = [line or " " for line in piece.strip("\n").split("\n") if line[:1] in " +-"]
        if any(line[0] != " " for line in lines):
            hunks.append(Hunk(0, 0, tuple(lines)))
    return hunks
