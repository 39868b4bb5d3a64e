"""Follows the names that a change defines, drops and uses. Nothing here does I/O.

A definition or an import that comes, goes or moves together with the code that uses it needs no
proof of its own. Those uses are changed lines, and are counted.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from stepwatch.ecosystems.outline import Outline, Token
from stepwatch.ecosystems.syntax import enclosing
from stepwatch.verify.code_edits import Edit
from stepwatch.verify.proof.alterations import Alteration, Cause

WORD = re.compile(r"[\w$#]+")
_PUNCTUATION = frozenset("()[]{},;:")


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
    lines_after: frozenset[str] = frozenset()
    """The texts of the added lines."""

    def __or__(self, other: "NameChanges") -> "NameChanges":
        return NameChanges(
            self.removed | other.removed,
            self.added | other.added,
            self.used_before | other.used_before,
            self.used_after | other.used_after,
            self.values_before | other.values_before,
            self.values_after | other.values_after,
            self.lines_after | other.lines_after,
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
            case Cause.REPLACED:
                return alteration.old_texts <= self.lines_after
            case Cause.MODULE_RENAMED:
                return names.isdisjoint(still_used)
            case Cause.REDIRECTED | Cause.NAME_LOST:
                return bool(names & self.removed)  # That definition answers for itself.
        return False


def name_changes(edits: Sequence[Edit], before: Outline, after: Outline) -> NameChanges:
    removed = [token for edit in edits for token in edit.removed]
    added = [token for edit in edits for token in edit.added]
    return NameChanges(
        frozenset().union(*definitions_only_in(before, after, removed)),
        frozenset().union(*definitions_only_in(after, before, added)),
        _words_used(before, removed),
        _words_used(after, added),
        frozenset(_values_only_in(before, after, removed)),
        frozenset(_values_only_in(after, before, added)),
        frozenset(line.strip() for edit in edits for line in edit.hunk.added),
    )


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
    """Yields the tokens outside functions' bodies, each with the definitions that `other` lacks."""
    for token in tokens:
        is_in_body = enclosing(token.node, own.rules.functions) is not None
        if token.node.is_named and (not is_in_body or own.default_or_decorator_around(token.node)):
            names = own.names_defined_around(token.node) - other.definitions.keys()
            yield from ((name, token.text.strip("\"'")) for name in names)


def functions_in_both(own: Outline, other: Outline, tokens: Sequence[Token]) -> set[str]:
    """Names the functions around some tokens, less the definitions that `other` lacks."""
    nodes = [token.node for token in one_token_a_line(tokens)]
    kept = (node for node in nodes if own.names_defined_around(node) <= other.definitions.keys())
    return set(map(own.function_around, kept))


def definitions_only_in(
    own: Outline, other: Outline, tokens: Iterable[Token]
) -> set[frozenset[str]]:
    """Gives, for each line of some tokens, the definitions around it that `other` lacks."""
    around = (own.names_defined_around(token.node) for token in one_token_a_line(tokens))
    return set(filter(None, (frozenset(names - other.definitions.keys()) for names in around)))


def one_token_a_line(tokens: Iterable[Token]) -> Iterable[Token]:
    """Gives the first token of each line that is a name or a value, or else not punctuation."""
    words = [token for token in tokens if token.text not in _PUNCTUATION]
    by_preference = sorted(words, key=lambda token: not token.node.is_named)
    return {token.lines[0]: token for token in reversed(by_preference)}.values()
