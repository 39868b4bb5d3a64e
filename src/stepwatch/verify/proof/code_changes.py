"""Tells which of a file's changed lines are code that a test could run. Nothing here does I/O."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

from stepwatch.ecosystems.file_names import ALL_NAMES, any_of
from stepwatch.ecosystems.outline import CodeLine, Outline, Token
from stepwatch.ecosystems.registry import DEFINES, outline_of
from stepwatch.ecosystems.roles import CODE
from stepwatch.verify.tampering.hunks import LineChange, hunks_between

_MARKUP = re.compile(r"\.(?:md|mdx|markdown|rst|adoc)$", re.IGNORECASE)
_FOR_THE_PRODUCT = re.compile(r"(?:^|/)(?:prompts?|templates?|skills|resources)/")
_PROSE = re.compile(
    r"\.(?:pyi|d\.[cm]?ts)$|^(?:docs?|\.github|\.changeset|changelog)/"
    r"|(?:^|/)(?:README|CHANGE|HISTORY|NEWS|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIB|TODO|NOTES)"
    r"[^/.]*(?:\.(?:txt|md|markdown|rst|adoc))?$|(?:^|/)(?:\.(?!env)[^/]+|py\.typed)$"
    r"|^(?:mkdocs|azure-pipelines|appveyor|codecov|renovate)\.(?:ya?ml|json)$",
    re.IGNORECASE,
)
"""Docs, declarations of types and tools' own settings, unless the tests are seen to use one."""
_MANIFEST = re.compile(
    rf"(?:^|/){any_of(names.manifests for names in ALL_NAMES)}$|\.(?:lock|sum)$"
    r"|^(?:MANIFEST\.in|requirements/.*)$"
)
_DOES_NOTHING = re.compile(
    rf"\W*(?:(?:else|end|try|do)\W*$|(?:pub\S* |async |static )*(?:{DEFINES}|import|use|require)\b)"
)
"""In a language with no outline: punctuation, a definition or an import."""


class ChangeKind(Enum):
    PROSE = auto()
    """It changes no behaviour, unless a test reads or loads the file."""
    WIRING = auto()
    """Imports or dependencies, which count for nothing beside other changes."""
    CODE = auto()
    DATA = auto()


@dataclass(frozen=True)
class CodeChange:
    """A change to one file of the product, in more than its comments and its layout."""

    path: str
    kind: ChangeKind
    language: str = ""
    """Empty if no runner of it can be watched."""
    lines: tuple[CodeLine, ...] = ()
    is_new: bool = False
    is_deleted: bool = False
    altered_without_lines: frozenset[str] = frozenset()
    """The functions that it alters with no line to count. An empty name is for what is in none."""
    without_alterations: str | None = field(default=None, repr=False)
    """The file's text with those taken back; its old text if it has no line to count at all."""
    removed_names: frozenset[str] = frozenset()
    added_names: frozenset[str] = frozenset()
    """The definitions that only one version has."""


def code_change(path: str, old: str | None, new: str | None) -> CodeChange | None:
    """Describes how two texts of a file differ. None is no file, and the answer if no code does."""
    before, after = outline_of(path, old or ""), outline_of(path, new or "")
    is_prose = bool(_PROSE.search(path)) or may_be_read_by_code(path)
    if before is None or after is None or _MANIFEST.search(path):
        change = _without_outline(path, old, new, is_prose=is_prose)
        return change and replace(change, without_alterations=old)
    change = _with_outline(path, before, after, old)
    return change and replace(change, kind=ChangeKind.PROSE if is_prose else change.kind)


def _with_outline(path: str, before: Outline, after: Outline, old: str | None) -> CodeChange | None:
    edits = _edits_between(before, after)
    if not edits:
        return None
    removed = [token for edit in edits for token in edit.removed]
    added = [token for edit in edits for token in edit.added]
    kind = ChangeKind.CODE if removed or added else ChangeKind.WIRING
    altering = _altering_without_lines(edits, before, after)
    return CodeChange(
        path,
        kind,
        after.rules.language,
        tuple(line for edit in edits for line in edit.lines),
        is_new=old is None,
        is_deleted=not after.text,
        altered_without_lines=frozenset(name for _, names in altering for name in names),
        without_alterations=_taken_back(after.text, [hunk for hunk, _ in altering]) or old,
        removed_names=_only_in(before, after, removed),
        added_names=_only_in(after, before, added),
    )


class _Edit(NamedTuple):
    """One hunk that changes code. Its tokens leave the imports out."""

    hunk: LineChange
    removed: list[Token]
    added: list[Token]
    lines: list[CodeLine]

    @property
    def has_lines_to_count(self) -> bool:
        return any(line.is_in_function for line in self.lines)


def _edits_between(before: Outline, after: Outline) -> list[_Edit]:
    hunks = hunks_between(before.text, after.text)
    return list(filter(None, (_read_hunk(hunk, before, after) for hunk in hunks)))


def _read_hunk(hunk: LineChange, before: Outline, after: Outline) -> _Edit | None:
    removed, added = _tokens_of(hunk, before, after)
    if _as_code(removed) == _as_code(added):
        return None
    kept = set(_code_by_line(removed).values())
    by_line = _code_by_line(added)
    found = after.code_lines(hunk.new_lines)
    return _Edit(
        hunk,
        [token for token in removed if not before.is_in_import(token)],
        [token for token in added if not after.is_in_import(token)],
        [found[number] for number in sorted(found) if by_line[number] not in kept],
    )


def _altering_without_lines(
    edits: Sequence[_Edit], before: Outline, after: Outline
) -> list[tuple[LineChange, set[str]]]:
    """Gives each hunk that alters functions in which no line can be counted, with their names."""
    with_lines = (one for edit in edits if edit.has_lines_to_count for one in edit.added)
    counted = {after.function_around(token.node) for token in _one_a_line(with_lines)} - {""}
    found = []
    for edit in (edit for edit in edits if not edit.has_lines_to_count):
        names = _in_both(before, after, edit.removed) | _in_both(after, before, edit.added)
        if names - counted:
            found.append((edit.hunk, names - counted))
    return found


def _taken_back(text: str, hunks: Sequence[LineChange]) -> str:
    """Gives a text without some of its hunks. With none to take back, it gives nothing."""
    lines = text.split("\n")
    for hunk in reversed(hunks):
        lines[hunk.line - 1 : hunk.line - 1 + len(hunk.added)] = hunk.removed
    return "\n".join(lines) if hunks else ""


def _in_both(own: Outline, other: Outline, tokens: Sequence[Token]) -> set[str]:
    """Names the functions around some tokens, less the definitions that `other` lacks."""
    nodes = [token.node for token in _one_a_line(tokens)]
    kept = (node for node in nodes if own.names_defined_around(node) <= other.definitions.keys())
    return set(map(own.function_around, kept))


def _only_in(own: Outline, other: Outline, tokens: Iterable[Token]) -> frozenset[str]:
    """Names the definitions around some tokens that the other version lacks."""
    names = {name for one in _one_a_line(tokens) for name in own.names_defined_around(one.node)}
    return frozenset(name for name in names if name not in other.definitions)


def _one_a_line(tokens: Iterable[Token]) -> Iterable[Token]:
    """Gives the first token of each line that is more than a keyword or a sign, or else a word."""
    words = [token for token in tokens if token.node.is_named or token.text.isalpha()]
    by_preference = sorted(words, key=lambda token: not token.node.is_named)
    return {token.lines[0]: token for token in reversed(by_preference)}.values()


def may_be_read_by_code(path: str) -> bool:
    """Whether a file is prose by its ending alone, and so is data if the product names it."""
    return bool(_MARKUP.search(path)) and not (_PROSE.search(path) or _FOR_THE_PRODUCT.search(path))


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


def _tokens_of(
    hunk: LineChange, before: Outline, after: Outline
) -> tuple[list[Token], list[Token]]:
    return list(before.tokens(hunk.old_lines)), list(after.tokens(hunk.new_lines))


def _as_code(tokens: Sequence[Token]) -> list[tuple[str, int]]:
    """Gives what tokens mean, less what a formatter changes: quotes, and the last commas."""
    code: list[tuple[str, int]] = []
    for token in tokens:
        if token.text in ("]", "}") and code and code[-1][0] == ",":
            code.pop()
        code.append((token.text.replace("\r\n", "\n").replace("'", '"'), token.depth))
    return code


def _code_by_line(tokens: Sequence[Token]) -> dict[int, tuple[tuple[str, int], ...]]:
    found: dict[int, tuple[tuple[str, int], ...]] = {}
    for token in tokens:
        for number, text in zip(token.lines, token.text.split("\n"), strict=False):
            found[number] = (*found.get(number, ()), (text.removesuffix("\r"), token.depth))
    return found


def _without_outline(
    path: str, old: str | None, new: str | None, *, is_prose: bool
) -> CodeChange | None:
    if is_prose:
        return CodeChange(path, ChangeKind.PROSE)
    before, after = _without_comments(path, old or ""), _without_comments(path, new or "")
    if (old or new) and _filled_lines(before) == _filled_lines(after):
        return None
    if _MANIFEST.search(path):
        return CodeChange(path, ChangeKind.WIRING)
    if not CODE.search(path):
        return CodeChange(path, ChangeKind.DATA)
    lines = tuple(_plain_lines(hunks_between(before, after)))
    return CodeChange(path, ChangeKind.CODE, "", lines, is_new=old is None)


def _filled_lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if line]


def _without_comments(path: str, text: str) -> str:
    """Gives a text with the same lines, less its comments and the spaces at the lines' ends."""
    from pygments.lexers import find_lexer_class_for_filename  # Slow to load.

    lexer = find_lexer_class_for_filename(path) if text else None
    if lexer:
        text = "".join(
            "\n" * part.count("\n") if re.match(r"Token.Comment(?!.Preproc)", str(kind)) else part
            for kind, part in lexer(stripnl=False).get_tokens(text)
        )
    return "\n".join(line.rstrip() for line in text.split("\n"))


def _plain_lines(hunks: Sequence[LineChange]) -> Iterator[CodeLine]:
    for hunk in hunks:
        for number, text in enumerate(hunk.added, hunk.line):
            if re.search(r"\w", text) and not _DOES_NOTHING.match(text):
                yield CodeLine(number, 0, number, 0, number)
