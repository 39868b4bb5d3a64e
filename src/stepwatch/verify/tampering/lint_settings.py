"""Finds the changed lines that make a linter or a type checker ask for less."""

import re

from stepwatch.ecosystems.file_names import ALL_NAMES, any_of
from stepwatch.verify.tampering.changes import FileChange
from stepwatch.verify.tampering.hunks import LineChange

LOOSENS = "loosens lint or type settings"

_OWN_FILE = re.compile(any_of(names.lint_settings for names in ALL_NAMES))
_TOOL = re.compile(rf"\b{any_of(names.linters for names in ALL_NAMES)}\b")
_SECTION = re.compile(r"\s*\[+[\w.\"' :*,-]+\]+\s*(?:#.*)?")
_KEY = re.compile(r"\s*[\"']?([\w-]+)[\"']?\s*[=:]")
_EXCUSING = r"[\w-]*(?i:ignore|exclude|disable|skip|allow)[\w-]*"
_DEMANDING = (
    r"(?:strict|no(?!Emit)[A-Z_]|disallow|warn|check|report|always|exact|select|enable)[\w-]*"
)
_SET_TO = r"[\"']?\s*[=:]\s*\[?[\"']?"
_ADDS_AN_EXCUSE = re.compile(
    rf"\b(?!disallow){_EXCUSING}{_SET_TO}(?i:true)|\b{_DEMANDING}{_SET_TO}(?i:false|none)"
    rf"|{_SET_TO}(?:off|warn|allow)\b|[\"']\s*:\s*0\b"
)
_DEMANDS = re.compile(rf"\b{_DEMANDING}{_SET_TO}(?i:true)|{_SET_TO}error\b")


def loosening_hunks(change: FileChange) -> list[LineChange]:
    """Gives those hunks of a file of settings that excuse more, or demand less."""
    if not change.path.endswith((".toml", ".cfg", ".ini")) and not _OWN_FILE.search(change.path):
        return []
    if change.old is None and not _OWN_FILE.search(change.path):
        return []
    old, new = change.old_text.split("\n"), change.new_text.split("\n")
    return [
        hunk
        for hunk in change.hunks
        if _is_for_lint(change, hunk, old, new) and _loosens(hunk, old, new)
    ]


def _is_for_lint(change: FileChange, hunk: LineChange, old: list[str], new: list[str]) -> bool:
    if _OWN_FILE.search(change.path):
        return True
    above = new[: hunk.new_lines[-1]] if hunk.added else old[: hunk.old_lines[-1]]
    section = next(filter(_SECTION.fullmatch, reversed(above)), "")
    return bool(_TOOL.search(section))


def _loosens(hunk: LineChange, old: list[str], new: list[str]) -> bool:
    removed, added = "\n".join(hunk.removed), "\n".join(hunk.added)
    if len(_ADDS_AN_EXCUSE.findall(added)) > len(_ADDS_AN_EXCUSE.findall(removed)):
        return True
    if len(_DEMANDS.findall(added)) < len(_DEMANDS.findall(removed)):
        return True
    gained, lost = _words(added) - _words(removed), _words(removed) - _words(added)
    excusing = (_key_at(new, number) for number in hunk.new_lines)
    if gained and any(re.fullmatch(_EXCUSING, key) and "disallow" not in key for key in excusing):
        return not re.search(r"(?i:false)", added)
    demanding = (_key_at(old, number) for number in hunk.old_lines)
    return bool(lost - {"false", "False"}) and any(
        re.search("select|enable", key) for key in demanding
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\w*/.-]+", re.sub(r"#.*", "", text)))


def _key_at(lines: list[str], number: int) -> str:
    """Gives the key whose value a line is a part of, or its section if that lists excuses."""
    above = lines[:number][::-1]
    section = next(filter(_SECTION.fullmatch, above), "")
    if "ignores" in section:
        return "ignores"
    return next((found[1] for found in map(_KEY.match, above) if found), "")
