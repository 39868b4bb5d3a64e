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
        """Aider forgives a wrong folder, and a missing name where only one file can be meant."""
        name = path.rpartition("/")[2]
        exact = [edit for edit in self.edits if edit.path == path]
        return exact or [e for e in self.edits if e.path.rpartition("/")[2] in (name, "")]


def read_reply(text: str, whole_files: bool) -> Reply:
    lines = _THINKING.sub("", text).split("\n")
    reply, words, cut, path, n = Reply(), list[str](), 0, "", 0
    while n < len(lines):
        line, edits, start = lines[n], list[Edit](), n
        named = _name(words[-1]) if words else ""
        fence = _FENCE.match(line)
        n = _block_end(lines, n, fence)
        block = lines[start:n]
        inside = block[1:-1] if fence and len(block) > 1 and _closes(block[-1], fence) else block
        body = "\n".join(inside)
        if any(map(_SEARCH.match, inside)):
            edits = _replacements(inside, named or path)
        elif body.startswith("*** Begin Patch"):
            edits = [Edit(diff.path, diff=diff) for diff in patch_diffs(body, str)]
        elif line.startswith("```diff") and _UDIFF.search(body):
            edits = _udiffs(body)
        elif fence and whole_files and (named or not _SHELL.match(line)):
            edits = [Edit(named, new=body + "\n")]
        elif not _SHELL.match(line):
            words += block
        if edits:
            words = words[:-1] if named and named == edits[0].path else words
            path, cut = edits[-1].path, len(words)
            reply.edits += edits
    reply.before, reply.after = _prose(words[:cut]), _prose(words[cut:])
    return reply


def _prose(lines: list[str]) -> str:
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _closes(line: str, fence: re.Match[str]) -> bool:
    return line.rstrip() == (fence[1] or f"</{fence[2]}>")


def _block_end(lines: list[str], start: int, fence: re.Match[str] | None) -> int:
    """A fence within a search or its replacement closes nothing."""
    searching, patch = bool(_SEARCH.match(lines[start])), lines[start] == "*** Begin Patch"
    if not (fence or searching or patch):
        return start + 1
    for n in range(start + 1, len(lines)):
        line = lines[n]
        searching = bool(_SEARCH.match(line)) or (searching and not _REPLACE.match(line))
        if (
            line == "*** End Patch"
            if patch
            else not searching and (not fence or _closes(line, fence))
        ):
            return n + 1
    return len(lines)


def _name(line: str) -> str:
    name = line.strip().lstrip("#").strip().rstrip(":").strip("*`").rstrip(":").replace("\\_", "_")
    is_path = " " not in name or bool(re.fullmatch(r"[^.,:`]*/[^,:`]*\.\w+", name[:250]))
    return name if is_path and len(name) < 250 and not name.endswith((".", ">")) else ""


def _replacements(lines: list[str], path: str) -> list[Edit]:
    edits, sides = [], list[list[str]]()
    for line in lines:
        if not sides:
            sides = [[]] if _SEARCH.match(line) else []
            path = path if sides else _name(line) or path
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
        path = new.strip().removeprefix("b/" if is_new or old.startswith("a/") else "")
        change = Change.ADDED if is_new else Change.MODIFIED
        edits.append(Edit(path, diff=FileDiff(path, change, tuple(unplaced_hunks(hunks)))))
    return edits


def diff_of(path: str, edits: list[Edit], is_new: bool) -> FileDiff:
    """A whole file that replaces another is no diff: the history lacks the one before."""
    hunks, change = list[Hunk](), Change.ADDED if is_new else Change.MODIFIED
    for edit in edits:
        if edit.diff:
            hunks += edit.diff.hunks
            change = change if edit.diff.change == Change.MODIFIED else edit.diff.change
        elif edit.old is not None:
            hunks.append(file_diffs.replacement_hunk(edit.old, edit.new))
        elif is_new and len(edits) == 1:
            return file_diffs.created(path, edit.new)
    return file_diffs.clipped(path, change, hunks) if hunks else file_diffs.missing(path, change)
