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
    head = part.partition("\n@@ ")[0]
    names = head.partition("\n")[0]
    path = _name(_after("+++ ", head) or names[len(names) // 2 + 1 :]).removeprefix("b/")
    change, old = Change.MODIFIED, None
    if "\nnew file mode" in head:
        change = Change.ADDED
    elif "\ndeleted file mode" in head:
        change, path = Change.DELETED, _name(names[len(names) // 2 + 1 :]).removeprefix("b/")
    elif renamed := _after("rename to ", head):
        change, path, old = Change.RENAMED, _name(renamed), _name(_after("rename from ", head))
    diff = file_diffs.clipped(path, change, file_diffs.unified_hunks(part))
    binary = "\nBinary files " in head or "\nGIT binary patch" in head
    mode = _after("new mode ", head)
    note = diff.note or (clip(f"mode {mode}") if mode else "")
    return FileDiff(path, change, diff.hunks, old, binary, note)


def _after(start: str, head: str) -> str:
    return head.partition("\n" + start)[2].partition("\n")[0]


def _name(name: str) -> str:
    """Git quotes a name that is not plain ASCII."""
    name = name.rstrip("\t")
    if name.startswith('"') and name.isascii():
        try:
            return path_text(codecs.decode(name[1:-1], "unicode_escape").encode("latin-1"))
        except UnicodeError:
            pass
    return clip(name)


def unplaced_hunks(text: str) -> list[Hunk]:
    """Of one file. A model's line numbers, where it gives any, are not to be trusted."""
    hunks = []
    for piece in re.split(r"(?m)^@@.*\n?", text):
        lines = [line or " " for line in piece.strip("\n").split("\n") if line[:1] in " +-"]
        if any(line[0] != " " for line in lines):
            hunks.append(Hunk(0, 0, tuple(lines)))
    return hunks
