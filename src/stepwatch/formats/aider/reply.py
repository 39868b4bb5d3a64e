"""A model's reply to Aider: its words, and the edits that it asks for in any of the formats."""

import re
from dataclasses import dataclass, field

from stepwatch.formats import file_diffs
from stepwatch.formats.apply_patch import patch_diffs
from stepwatch.formats.patch_text import unplaced_hunks
from stepwatch.model.diffs import Change, FileDiff, Hunk

_SEARCH = re.compile(r"<{5,9} (?:SEARCH|ORIGINAL)>?\s*$")
_DIVIDER = re.compile(r"={5,9}\s*$")
_REPLACE = re.compile(r">{5,9} (?:REPLACE|UPDATED)\s*$")
_FENCE = re.compile(r"(`{3,})[^`]*$|<(source|code|pre|codeblock|sourcecode)>[\w+-]*\s*$")
_SHELL = re.compile(r"```(?:bash|sh|shell|zsh|ksh|fish|cmd|batch|powershell|ps1)\b")
_UDIFF = re.compile(r"^--- (.*)\n\+\+\+ (.*)\n", re.M)
_THINKING = re.compile(r"\A<(thinking-content-\w+|think)>.*?</\1>", re.S)


@dataclass(frozen=True)
class Edit:
    path: str
    old: str | None = None
    new: str = ""
    """With no `old`, the whole file."""
    diff: FileDiff | None = None


@dataclass
class Reply:
    edits: list[Edit] = field(default_factory=list)
    before: str = ""
    after: str = ""
    """Its words up to its last edit, and the rest."""

    def edits_of(self, path: str) -> list[Edit]:
        """Gives the edits of a file. Aider forgives a wrong folder, and a missing name."""
        name = path.rpartition("/")[2]
        exact = [edit for edit in self.edits if edit.path == path]
        return exact or [e for e in self.edits if e.path.rpartition("/")[2] in (name, "")]


def read_reply(text: str, whole_files: bool) -> Reply:
    """Splits a reply into its words and its edits. With `whole_files`, any block is a file."""
    lines = _THINKING.sub("", text).split("\n")
    reply, words = Reply(), list[str]()
    words_before_last_edit, last_path, start = 0, "", 0
    while start < len(lines):
        block = lines[start : _block_end(lines, start)]
        start += len(block)
        named = _file_name(words[-1]) if words else ""
        edits = _block_edits(block, named, last_path, whole_files)
        if edits is None:
            if not _SHELL.match(block[0]):
                words += block
        elif edits:
            if named and named == edits[0].path:
                words.pop()
            last_path, words_before_last_edit = edits[-1].path, len(words)
            reply.edits += edits
    reply.before = _prose(words[:words_before_last_edit])
    reply.after = _prose(words[words_before_last_edit:])
    return reply


def _block_edits(
    block: list[str], named: str, last_path: str, whole_files: bool
) -> list[Edit] | None:
    """Gives a block's edits, or None if it is in no edit format. `named` is the path above it."""
    fence, inside = _FENCE.match(block[0]), block
    if fence and len(block) > 1 and _closes(block[-1], fence):
        inside = block[1:-1]
    body = "\n".join(inside)
    if any(map(_SEARCH.match, inside)):
        return _replacements(inside, named or last_path)
    if body.startswith("*** Begin Patch"):
        return [Edit(diff.path, diff=diff) for diff in patch_diffs(body, str)]
    if block[0].startswith("```diff") and _UDIFF.search(body):
        return _udiffs(body)
    is_command = not named and _SHELL.match(block[0])
    if fence and whole_files and not is_command:
        return [Edit(named, new=body + "\n")]
    return None


def _prose(lines: list[str]) -> str:
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _closes(line: str, fence: re.Match[str]) -> bool:
    return line.rstrip() == (fence[1] or f"</{fence[2]}>")


def _block_end(lines: list[str], start: int) -> int:
    """Finds the line after the block that begins at `start`. A line of prose is a block too."""
    first = lines[start]
    fence, in_edit = _FENCE.match(first), bool(_SEARCH.match(first))
    is_patch = first == "*** Begin Patch"
    if not (fence or in_edit or is_patch):
        return start + 1
    for n in range(start + 1, len(lines)):
        line = lines[n]
        if _SEARCH.match(line):
            in_edit = True
        elif _REPLACE.match(line):
            in_edit = False
        if is_patch:
            is_last = line == "*** End Patch"
        elif in_edit:
            is_last = False  # A fence within a search or its replacement closes nothing.
        else:
            is_last = not fence or _closes(line, fence)
        if is_last:
            return n + 1
    return len(lines)


def _file_name(line: str) -> str:
    """Gives the path that a line consists of, without its markup, or else an empty text."""
    name = line.strip().lstrip("#").strip().rstrip(":").strip("*`").rstrip(":").replace("\\_", "_")
    if len(name) >= 250 or name.endswith((".", ">")):
        return ""
    if " " in name and not re.fullmatch(r"[^.,:`]*/[^,:`]*\.\w+", name):
        return ""
    return name


def _replacements(lines: list[str], path: str) -> list[Edit]:
    edits, sides = [], list[list[str]]()
    for line in lines:
        if not sides:
            if _SEARCH.match(line):
                sides = [[]]
            else:
                path = _file_name(line) or path
        elif len(sides) == 1 and _DIVIDER.match(line):
            sides.append([])
        elif len(sides) == 2 and (_REPLACE.match(line) or _DIVIDER.match(line)):
            old, new = ("".join(f"{each}\n" for each in side) for side in sides)
            edits.append(Edit(path, old, new))
            sides = []
        else:
            sides[-1].append(line)
    return edits


def _udiffs(body: str) -> list[Edit]:
    edits, parts = [], _UDIFF.split(body)
    for old, new, hunks in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        is_new = old.strip() == "/dev/null"
        path = new.strip()
        if is_new or old.startswith("a/"):
            path = path.removeprefix("b/")
        change = Change.ADDED if is_new else Change.MODIFIED
        edits.append(Edit(path, diff=FileDiff(path, change, tuple(unplaced_hunks(hunks)))))
    return edits


def diff_of(path: str, edits: list[Edit], is_new: bool) -> FileDiff:
    """Joins a file's edits. A whole file that replaces another is no diff: the old is unknown."""
    hunks, change = list[Hunk](), Change.ADDED if is_new else Change.MODIFIED
    for edit in edits:
        if edit.diff:
            hunks += edit.diff.hunks
            if edit.diff.change != Change.MODIFIED:
                change = edit.diff.change
        elif edit.old is not None:
            hunks.append(file_diffs.replacement_hunk(edit.old, edit.new))
        elif is_new and len(edits) == 1:
            return file_diffs.created(path, edit.new)
    return file_diffs.clipped_or_missing(path, change, hunks)
