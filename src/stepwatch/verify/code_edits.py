"""Reads the hunks in which two versions of a file differ as code. Nothing here does I/O."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from stepwatch.ecosystems.outline import CodeLine, Outline, Token
from stepwatch.ecosystems.registry import outline_of
from stepwatch.verify.tampering.hunks import LineChange, hunks_between

_KEY = re.compile(r"[^=:()]+[=:]")
_QUOTED = re.compile(r"(\w*)('''|')(.*)\2", re.DOTALL)


class Edit(NamedTuple):
    """One hunk that changes code. Its tokens leave the imports out."""

    hunk: LineChange
    removed: list[Token]
    added: list[Token]
    lines: list[CodeLine]

    @property
    def has_lines_to_count(self) -> bool:
        return any(line.is_in_function for line in self.lines)


def edits_between(before: Outline, after: Outline) -> list[Edit]:
    """Gives the hunks that change more than comments and layout."""
    whole = hunks_between(before.text, after.text)
    hunks = (part for hunk in whole for part in _by_constant(hunk, after))
    return list(filter(None, (_read_hunk(hunk, before, after) for hunk in hunks)))


def changed_functions(path: str, old: str, new: str) -> set[str]:
    """Names the functions in which two texts differ. An empty name is for what lies in none.

    Something that is only added beside the functions does not count, since no old code uses it.
    """
    before, after = outline_of(path, old), outline_of(path, new)
    if before is None or after is None:
        return {""}
    names: set[str] = set()
    for hunk in hunks_between(old, new):
        removed, added = _tokens_of(hunk, before, after)
        if _as_code(removed) != _as_code(added):
            names.update(before.function_around(token.node) for token in removed)
            names.update(filter(None, (after.function_around(token.node) for token in added)))
    return names


def _by_constant(hunk: LineChange, after: Outline) -> list[LineChange]:
    """Parts a hunk in no function, if each of its lines gives its name or key another value."""
    keys = [[_KEY.match(line) for line in lines] for lines in (hunk.removed, hunk.added)]
    old, new = ([key and key[0] for key in side] for side in keys)
    if len(old) < 2 or old != new or not all(old):
        return [hunk]
    if any(line.is_in_function for line in after.code_lines(hunk.new_lines).values()):
        return [hunk]
    pairs = enumerate(zip(hunk.removed, hunk.added, strict=True))
    return [LineChange(hunk.old_line + n, hunk.line + n, [was], [now]) for n, (was, now) in pairs]


def _read_hunk(hunk: LineChange, before: Outline, after: Outline) -> Edit | None:
    removed, added = _tokens_of(hunk, before, after)
    if _as_code(removed) == _as_code(added):
        return None
    kept = set(_code_by_line(removed).values())
    by_line = _code_by_line(added)
    found = after.code_lines(hunk.new_lines)
    return Edit(
        hunk,
        [token for token in removed if not before.is_in_import(token)],
        [token for token in added if not after.is_in_import(token)],
        [found[number] for number in sorted(found) if by_line[number] not in kept],
    )


def _tokens_of(
    hunk: LineChange, before: Outline, after: Outline
) -> tuple[list[Token], list[Token]]:
    return list(before.tokens(hunk.old_lines)), list(after.tokens(hunk.new_lines))


def _as_code(tokens: Sequence[Token]) -> list[tuple[str, int, bool]]:
    """Gives what tokens mean, less what a formatter changes: quotes, and the last commas."""
    code: list[tuple[str, int, bool]] = []
    for token in tokens:
        if token.text in ("]", "}") and code and code[-1][0] == "," and not _ends_an_index(token):
            code.pop()
        text = token.text.replace("\r\n", "\n")
        if quoted := _QUOTED.fullmatch(text):
            quotes = '"' * len(quoted[2])
            text = f"{quoted[1]}{quotes}{quoted[3]}{quotes}"
        code.append((text, token.depth, token.starts_statement))
    return code


def _ends_an_index(token: Token) -> bool:
    """Whether a token closes a Python index, in which a last comma makes a tuple."""
    return token.node.parent is not None and token.node.parent.type == "subscript"


def _code_by_line(tokens: Sequence[Token]) -> dict[int, tuple[tuple[str, int], ...]]:
    found: dict[int, tuple[tuple[str, int], ...]] = {}
    for token in tokens:
        for number, text in zip(token.lines, token.text.split("\n"), strict=False):
            found[number] = (*found.get(number, ()), (text.removesuffix("\r"), token.depth))
    return found
