"""Finds the changes of behaviour that have no line to count. Nothing here does I/O.

One kind needs no proof of its own: a definition or an import that comes, goes or moves together
with the code that uses it. Those uses are changed lines, and are counted.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from stepwatch.ecosystems.outline import CodeLine, Import, Outline, Token
from stepwatch.ecosystems.syntax import enclosing
from stepwatch.verify.code_edits import Edit
from stepwatch.verify.proof.displaced import displaced_definitions
from stepwatch.verify.tampering.hunks import LineChange
from stepwatch.verify.tampering.renames import module_words

WORD = re.compile(r"[\w$#]+")


class Cause(Enum):
    EDITED = auto()
    """Code that both versions have: a statement is deleted, or a constant changed, say."""
    REPLACED = auto()
    """Statements have given way to others of another kind. If tests ran those, it is no gap."""
    DISPLACED = auto()
    """New lines hide an old definition, or take what it had. That cannot be taken back alone."""
    DEFINITION_ADDED = auto()
    DEFINITION_REMOVED = auto()
    MODULE_RENAMED = auto()
    REDIRECTED = auto()
    """A name that is still used, or was there for other files, no longer leads where it did."""


class Alteration(NamedTuple):
    hunk: LineChange
    cause: Cause
    function: str = ""
    """Empty for what is in none."""
    names: frozenset[str] = frozenset()
    """The definitions that come or go, or what the import led to."""
    old_lines: tuple[CodeLine, ...] = ()
    """The statements that were replaced."""


@dataclass(frozen=True)
class NameChanges:
    """What becomes of names in the changed code of one file, or of several."""

    removed: frozenset[str] = frozenset()
    added: frozenset[str] = frozenset()
    """The definitions that only one version has."""
    used_before: frozenset[str] = frozenset()
    used_after: frozenset[str] = frozenset()
    """The words of the removed code and of the added, less a definition's own name within it."""
    values_before: frozenset[tuple[str, str]] = frozenset()
    values_after: frozenset[tuple[str, str]] = frozenset()
    """What those definitions hold outside functions: a name, with the text of each token."""

    def __or__(self, other: "NameChanges") -> "NameChanges":
        return NameChanges(
            self.removed | other.removed,
            self.added | other.added,
            self.used_before | other.used_before,
            self.used_after | other.used_after,
            self.values_before | other.values_before,
            self.values_after | other.values_after,
        )

    @cached_property
    def _lost_values(self) -> frozenset[tuple[str, str]]:
        return self.values_before - self.values_after

    def explain(self, alteration: Alteration, still_used: Collection[str]) -> bool:
        """Whether an alteration only follows from other changed code."""
        names = alteration.names
        match alteration.cause:
            case Cause.DEFINITION_ADDED:
                return bool(names & self.used_after or names & self.removed)
            case Cause.DEFINITION_REMOVED:
                if names & self.added:  # It has moved, and must have kept its values.
                    return not any(name in names for name, _ in self._lost_values)
                return bool((names & self.used_before).difference(still_used))
            case Cause.MODULE_RENAMED:
                return names.isdisjoint(still_used)
            case Cause.REDIRECTED:
                return bool(names & self.removed)  # That definition answers for itself.
        return False


def name_changes(edits: Sequence[Edit], before: Outline, after: Outline) -> NameChanges:
    removed = [token for edit in edits for token in edit.removed]
    added = [token for edit in edits for token in edit.added]
    return NameChanges(
        frozenset().union(*_only_in(before, after, removed)),
        frozenset().union(*_only_in(after, before, added)),
        _words_used(before, removed),
        _words_used(after, added),
        frozenset(_values_only_in(before, after, removed)),
        frozenset(_values_only_in(after, before, added)),
    )


def alterations(edits: Sequence[Edit], before: Outline, after: Outline) -> Iterator[Alteration]:
    """Yields what some edits alter where no line can be counted."""
    with_lines = (one for edit in edits if edit.has_lines_to_count for one in edit.added)
    counted = {after.function_around(token.node) for token in _one_a_line(with_lines)} - {""}
    kept_lines = {line.strip() for edit in edits for line in edit.hunk.added}
    kept_lines &= {line.strip() for edit in edits for line in edit.hunk.removed}
    for edit in edits:
        for names in _only_in(before, after, edit.removed):
            yield Alteration(edit.hunk, Cause.DEFINITION_REMOVED, names=names)
        yield from _replaced(edit, before, after, kept_lines)
        for function in _with_lost_values(edit, before, after, kept_lines):
            yield Alteration(edit.hunk, Cause.EDITED, function)
        if edit.has_lines_to_count:
            continue
        functions = _in_both(before, after, edit.removed) | _in_both(after, before, edit.added)
        if edit.added or _is_followed_by_a_line(edit, edits, before):
            functions -= counted
        yield from (Alteration(edit.hunk, Cause.EDITED, name) for name in functions)
        for names in _only_in(after, before, edit.added):
            yield Alteration(edit.hunk, Cause.DEFINITION_ADDED, names=names)
    yield from _changed_imports(edits, before, after)
    yield from _effects_on_old_code(edits, before, after)


def taken_back(text: str, found: Iterable[Alteration]) -> str:
    """Gives a text without the hunks of some alterations."""
    lines = text.split("\n")
    for _, hunk in sorted({one.hunk.line: one.hunk for one in found}.items(), reverse=True):
        lines[hunk.line - 1 : hunk.line - 1 + len(hunk.added)] = hunk.removed
    return "\n".join(lines)


def _with_lost_values(
    edit: Edit, before: Outline, after: Outline, kept_lines: Collection[str]
) -> set[str]:
    """Names the functions that lose a default or a decorator. An empty name is for a constant.

    No tested line stands in for those, however near it is.
    """

    def values(outline: Outline, tokens: Sequence[Token]) -> dict[tuple[str, str], Token]:
        nodes = ((outline.default_or_decorator_around(token.node), token) for token in tokens)
        return {(outline.function_around(n), one.text): one for n, one in nodes if n}

    kept = values(after, edit.added)
    lost = [token for key, token in values(before, edit.removed).items() if key not in kept]
    in_no_function = {
        number
        for number, line in before.code_lines(edit.hunk.old_lines).items()
        if not line.is_in_function and before.lines[number - 1].strip() not in kept_lines
    }
    for function in before.functions() if in_no_function else ():
        in_no_function.discard(function.start_point.row + 1)
    lost += [token for token in edit.removed if token.lines[0] in in_no_function]
    return _in_both(before, after, lost)


def _replaced(
    edit: Edit, before: Outline, after: Outline, kept_lines: Collection[str]
) -> Iterator[Alteration]:
    """Yields the statements of a hunk that were neither moved, nor edited where they stand."""
    old = list(_statements(before, edit.removed, edit.hunk.old_lines, kept_lines))
    new = _statements(after, edit.added, edit.hunk.new_lines, kept_lines)
    lost = Counter(one.kind for one in old) - Counter(one.kind for one in new)
    by_function: dict[str, list[CodeLine]] = {}
    for kind, line, node in old:
        if kind in lost and before.names_defined_around(node) <= after.definitions.keys():
            by_function.setdefault(before.function_around(node), []).append(line)
    for function, lines in by_function.items():
        yield Alteration(edit.hunk, Cause.REPLACED, function, old_lines=tuple(lines))


class _Statement(NamedTuple):
    kind: tuple[str, int]
    """The keyword that it starts with, if any, and its depth."""
    line: CodeLine
    node: Node


def _statements(
    outline: Outline, tokens: Sequence[Token], numbers: range, but: Collection[str]
) -> Iterator[_Statement]:
    """Yields the statements in functions that begin on some lines, less some by their text."""
    lines = outline.code_lines(numbers)
    for token in tokens:
        row, column = token.node.start_point
        line = lines.get(row + 1)
        if line is None or (line.first, line.first_column) != (row + 1, column):
            continue
        if line.is_in_function and outline.lines[row].strip() not in but:
            keyword = "" if token.node.is_named else token.text
            yield _Statement((keyword, token.depth), line, token.node)


def _is_followed_by_a_line(deletion: Edit, edits: Sequence[Edit], before: Outline) -> bool:
    """Whether a line to count comes later in a deletion's block, so that its place is passed."""
    statement = before.statement_of(deletion.removed[0].node) if deletion.removed else None
    if statement is None or statement.parent is None:
        return False
    later = range(deletion.hunk.old_line, statement.parent.end_point.row + 2)
    return any(edit.has_lines_to_count and edit.hunk.old_line in later for edit in edits)


def _effects_on_old_code(
    edits: Sequence[Edit], before: Outline, after: Outline
) -> Iterator[Alteration]:
    """Yields the old definitions that are displaced, and the old calls that a new one takes."""

    def hunk_at(node: Node) -> LineChange:
        earlier = (edit for edit in edits[::-1] if edit.hunk.line <= node.start_point.row + 1)
        return next(earlier, edits[0]).hunk

    for node in displaced_definitions(before, after):
        hunk = hunk_at(node)
        is_insertion = len(hunk.added) > len(hunk.removed)
        yield Alteration(hunk, Cause.DISPLACED if is_insertion else Cause.EDITED)
    changed_lines = {number for edit in edits for number in edit.hunk.new_lines}
    known = {*before.definitions, *(one.name for one in before.imports)}
    for name in after.definitions.keys() - known if before.text else ():
        node = after.definitions[name]
        is_called = f"{name}(" in before.text and after.names_defined_around(node) == {name}
        for use in _uses(after, name) if is_called else ():
            if use.lines[0] not in changed_lines and after.text.startswith("(", use.node.end_byte):
                function = after.function_around(use.node)
                yield Alteration(hunk_at(node), Cause.REDIRECTED, function, frozenset({name}))


def _changed_imports(
    edits: Sequence[Edit], before: Outline, after: Outline
) -> Iterator[Alteration]:
    """Yields what is no longer passed on, and the unchanged uses of a name that leads elsewhere."""
    changed_lines = {number for edit in edits for number in edit.hunk.new_lines}
    for own, other in ((before, after), (after, before)):
        for statement, hunks in _import_statements_in(edits, own, is_old=own is before):
            passed_on = own.rules.passed_on(statement, own.path) if own is before else ()
            found = [(one, "") for one in passed_on if not _is_among(one, after.passed_on)]
            for one in own.rules.imports(statement):
                is_defined_instead = one.name in other.definitions.keys() - own.definitions.keys()
                if is_defined_instead or _is_among(one, other.imports):
                    continue
                uses = (use for use in _uses(after, one.name) if use.lines[0] not in changed_lines)
                found += [(one, after.function_around(use.node)) for use in uses]
            for one, function in dict.fromkeys(found):
                names = frozenset({one.member or one.name, *module_words(one.module)[-1:]})
                yield from (Alteration(hunk, Cause.REDIRECTED, function, names) for hunk in hunks)


def _import_statements_in(
    edits: Sequence[Edit], outline: Outline, *, is_old: bool
) -> Iterator[tuple[Node, list[LineChange]]]:
    """Yields each import of one version that has changed, with the hunks that touch it."""
    lines = [(one.hunk, one.hunk.old_lines if is_old else one.hunk.new_lines) for one in edits]
    for statement in outline.import_statements:
        own = {*range(statement.start_point.row + 1, statement.end_point.row + 2)}
        hunks = [hunk for hunk, numbers in lines if not own.isdisjoint(numbers)]
        if hunks:
            yield statement, hunks


def _is_among(wanted: Import, imports: Iterable[Import]) -> bool:
    """Whether some import binds the same name to the same thing, however its module is spelled."""
    words = module_words(wanted.module)[::-1]
    return any(
        (one.name, one.member) == (wanted.name, wanted.member)
        and all(map(str.__eq__, words, module_words(one.module)[::-1]))
        for one in imports
    )


def _uses(outline: Outline, name: str) -> Iterator[Token]:
    """Yields the tokens of code that use an imported name, less those in declarations of types."""
    first = name.partition(".")[0]
    for token in outline.tokens() if first in outline.text else ():
        is_member = outline.text[token.node.start_byte - 1] == "."
        is_use = (token.text == first and not is_member) or f"{{{first}" in token.text
        if is_use and not outline.is_in_import(token) and not enclosing(token.node, ("type",)):
            yield token


def _words_used(outline: Outline, tokens: Iterable[Token]) -> frozenset[str]:
    words: set[str] = set()
    for token in tokens:
        for word in {*WORD.findall(token.text)} - words:
            is_defined = word in outline.definitions
            if not (is_defined and word in outline.names_defined_around(token.node)):
                words.add(word)
    return frozenset(words)


def _values_only_in(
    own: Outline, other: Outline, tokens: Iterable[Token]
) -> Iterator[tuple[str, str]]:
    """Yields the tokens outside functions, each with the definitions that `other` lacks."""
    for token in tokens:
        if token.node.is_named and not enclosing(token.node, own.rules.functions):
            names = own.names_defined_around(token.node) - other.definitions.keys()
            yield from ((name, token.text.strip("\"'")) for name in names)


def _in_both(own: Outline, other: Outline, tokens: Sequence[Token]) -> set[str]:
    """Names the functions around some tokens, less the definitions that `other` lacks."""
    nodes = [token.node for token in _one_a_line(tokens)]
    kept = (node for node in nodes if own.names_defined_around(node) <= other.definitions.keys())
    return set(map(own.function_around, kept))


def _only_in(own: Outline, other: Outline, tokens: Iterable[Token]) -> set[frozenset[str]]:
    """Gives, for each line of some tokens, the definitions around it that `other` lacks."""
    around = (own.names_defined_around(token.node) for token in _one_a_line(tokens))
    return set(filter(None, (frozenset(names - other.definitions.keys()) for names in around)))


def _one_a_line(tokens: Iterable[Token]) -> Iterable[Token]:
    """Gives the first token of each line that is more than a keyword or a sign, or else a word."""
    words = [token for token in tokens if token.node.is_named or token.text.isalpha()]
    by_preference = sorted(words, key=lambda token: not token.node.is_named)
    return {token.lines[0]: token for token in reversed(by_preference)}.values()
