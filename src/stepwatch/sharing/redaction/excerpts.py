"""Finds the parts of a text that are marked as a secret file's: in a patch, a heredoc or `grep`."""

import re
from collections.abc import Callable, Iterator

from stepwatch.sharing.redaction.hits import Hit
from stepwatch.sharing.redaction.private_values import all_values

_PATCH = re.compile(
    r"(?m)^[ \t]*+(?:(?:---|\+\+\+) (?:[ab]/)?|\*\*\* (?:Add|Update) File: )([^\t\r\n]{1,300}+).*+"
    r"((?:\n(?![ \t]*+(?:---|\+\+\+|\*\*\*) )[-+ @\\].*+)*+)"
)
_PATCH_LINE = re.compile(r"\n[ \t]*+(?:@@(?:[-+\d, @]*@@)?|[-+])?(.*+)")
"""After the numbers of a hunk, git repeats a line of the file."""
_MATCHED_LINE = re.compile(r"(?m)^([^\s:]{1,300}+):(?:\d+:)?(?! )(.++)")
_HEREDOC = re.compile(r"(?m)^(?=.*?<<-? ?[\"'\\]?(\w+)).++")
_WRITTEN_TO = re.compile(r"(?:> ?|\btee (?:-a )?)[\"']?([^\s\"'<>|;&]+)")
_ECHO = re.compile(r"\b(?:echo|printf) (?:-\w+ )?(?:\"([^\"]{1,4000}+)\"|'([^']{1,4000}+)') ?(?=>)")

IsSecret = Callable[[str], bool]


def find_excerpts(text: str, is_secret: IsSecret) -> Iterator[Hit]:
    for find in _in_patches, _in_matches, _in_heredocs, _in_echoes:
        yield from _values_in(text, find(text, is_secret))


def find_in_patches(text: str, is_secret: IsSecret) -> Iterator[Hit]:
    return _values_in(text, _in_patches(text, is_secret))


def _values_in(text: str, excerpts: Iterator[tuple[str, int, int]]) -> Iterator[Hit]:
    for path, start, end in excerpts:
        for hit in all_values(text[start:end], path):
            yield hit._replace(start=start + hit.start, end=start + hit.end)


def _in_patches(text: str, is_secret: IsSecret) -> Iterator[tuple[str, int, int]]:
    if "+++ " not in text and " File: " not in text:
        return
    header_path = ""
    for patch in _PATCH.finditer(text):
        path = header_path if patch[1] == "/dev/null" else patch[1]  # A file that was deleted.
        header_path = patch[1]
        if is_secret(path):
            for line in _PATCH_LINE.finditer(text, *patch.span(2)):
                yield path, *line.span(1)


def _in_matches(text: str, is_secret: IsSecret) -> Iterator[tuple[str, int, int]]:
    for line in _MATCHED_LINE.finditer(text):
        if "." in line[1] and is_secret(line[1]):
            yield line[1], *line.span(2)


def _in_heredocs(text: str, is_secret: IsSecret) -> Iterator[tuple[str, int, int]]:
    at = 0
    while "<<" in text and (opening := _HEREDOC.search(text, at)):
        at = opening.end()
        if path := next(filter(is_secret, _WRITTEN_TO.findall(opening[0])), None):
            closing = re.compile(rf"\n[ \t]*{opening[1]}\b").search(text, at)
            at = closing.start() if closing else len(text)
            yield path, opening.end(), at


def _in_echoes(text: str, is_secret: IsSecret) -> Iterator[tuple[str, int, int]]:
    for echo in _ECHO.finditer(text):
        target = _WRITTEN_TO.match(text, echo.end() + text.startswith(">>", echo.end()))
        if target and is_secret(target[1]):
            yield target[1], *echo.span(echo.lastindex or 0)
