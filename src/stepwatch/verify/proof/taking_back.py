"""Takes alterations back, and no more than those. Nothing here does I/O.

A new test may need what was added right beside an alteration. To take that back too would make the
test fail, and so prove a change that it never looks at.
"""

import re
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher

from stepwatch.ecosystems.registry import outline_of
from stepwatch.verify.proof.alterations import Alteration, Cause
from stepwatch.verify.tampering.hunks import LineChange

_SEPARATORS = ",", "\n"
_MAX_PIECES = 2000


def taken_back(
    path: str, text: str, alterations: Sequence[Alteration], counted: Collection[int]
) -> str:
    """Gives a file's text without some alterations. `counted` are its lines that count."""
    hunks = {one.hunk.line: one.hunk for one in alterations}
    for _, hunk in sorted(hunks.items(), reverse=True):
        causes = {one.cause for one in alterations if one.hunk == hunk}
        if not causes.isdisjoint((Cause.DEFINITION_REMOVED, Cause.NAME_LOST)):
            text = _with_lines(text, hunk, [*hunk.removed, *hunk.added])
            continue
        partly = text
        if Cause.EDITED in causes:
            partly = _with_lines(text, hunk, _with_old_values(hunk, counted))
        is_sound = partly != text and _parses(path, partly)
        text = partly if is_sound else _with_lines(text, hunk, hunk.removed)
    return text


def _parses(path: str, text: str) -> bool:
    outline = outline_of(path, text)
    return outline is not None and not outline.root.has_error


def _with_lines(text: str, hunk: LineChange, lines: list[str]) -> str:
    """Gives a text with other lines in place of those that a hunk has added."""
    all_lines = text.split("\n")
    all_lines[hunk.line - 1 : hunk.line - 1 + len(hunk.added)] = lines
    return "\n".join(all_lines)


def _with_old_values(hunk: LineChange, counted: Collection[int]) -> list[str]:
    """Gives a hunk's old lines, with the lines that count and all that it only adds."""
    old, new = _pieces(hunk.removed), _pieces(hunk.added)
    if not (old and new) or len(old) + len(new) > _MAX_PIECES:
        return hunk.removed
    pieces = []
    for kind, *ends in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        was, now = old[ends[0] : ends[1]], new[ends[2] : ends[3]]
        is_counted = hunk.line + new[: ends[2]].count("\n") in counted
        pieces += now if kind == "insert" or is_counted else _in_place_of_its_like(was, now)
    return "".join(pieces).split("\n")


def _pieces(lines: list[str]) -> list[str]:
    return list(filter(None, re.split(r"([,\n()\[\]{}])", "\n".join(lines))))


def _in_place_of_its_like(was: list[str], now: list[str]) -> list[str]:
    """Puts one old piece in place of the new one that is most like it, if that stands apart."""
    if len(was) != 1 or not now:
        return was
    place = max(range(len(now)), key=lambda n: SequenceMatcher(None, was[0], now[n]).ratio())
    neighbours = now[max(place - 1, 0) : place] + now[place + 1 : place + 2]
    if not all(piece in _SEPARATORS for piece in neighbours):
        return was
    return [*now[:place], *was, *now[place + 1 :]]
