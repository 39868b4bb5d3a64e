"""Finds what a file's edits alter where no line can be counted. Nothing here does I/O."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from stepwatch.ecosystems.outline import CodeLine, Outline, Token
from stepwatch.verify.code_edits import Edit
from stepwatch.verify.proof.alterations import Alteration, Cause
from stepwatch.verify.proof.names import definitions_only_in, functions_in_both, one_token_a_line
from stepwatch.verify.proof.old_code import effects_on_old_code


def find_alterations(
    edits: Sequence[Edit], before: Outline, after: Outline
) -> Iterator[Alteration]:
    """Yields what some edits alter where no line can be counted."""
    with_lines = (one for edit in edits if edit.has_lines_to_count for one in edit.added)
    counted = {after.function_around(token.node) for token in one_token_a_line(with_lines)} - {""}
    kept_lines = {line.strip() for edit in edits for line in edit.hunk.added}
    kept_lines &= {line.strip() for edit in edits for line in edit.hunk.removed}
    for edit in edits:
        for names in definitions_only_in(before, after, edit.removed):
            yield Alteration(edit.hunk, Cause.DEFINITION_REMOVED, names=names)
        yield from _replaced(edit, before, after, kept_lines)
        for function in _with_lost_values(edit, before, after, kept_lines):
            yield Alteration(edit.hunk, Cause.EDITED, function)
        if edit.has_lines_to_count:
            continue
        functions = functions_in_both(before, after, edit.removed) | functions_in_both(
            after, before, edit.added
        )
        if edit.added or _is_followed_by_a_line(edit, edits, before):
            functions -= counted
        yield from (Alteration(edit.hunk, Cause.EDITED, name) for name in functions)
        for names in definitions_only_in(after, before, edit.added):
            yield Alteration(edit.hunk, Cause.DEFINITION_ADDED, names=names)
    yield from effects_on_old_code(edits, before, after)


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
    return functions_in_both(before, after, lost)


def _replaced(
    edit: Edit, before: Outline, after: Outline, kept_lines: Collection[str]
) -> Iterator[Alteration]:
    """Yields the statements of a hunk that were neither moved, nor edited where they stand."""
    old = list(_statements(before, edit.removed, kept_lines))
    new = _statements(after, edit.added, kept_lines)
    lost = Counter(one.kind for one in old) - Counter(one.kind for one in new)
    by_function: dict[str, dict[int, CodeLine]] = {}
    for kind, line, node in old:  # Of one line's statements, the last has run only if all have.
        if kind in lost:
            by_function.setdefault(before.function_around(node), {})[line.number] = line
    for function, lines in by_function.items():
        texts = frozenset(before.lines[number - 1].strip() for number in lines)
        old_lines = tuple(lines.values())
        yield Alteration(edit.hunk, Cause.REPLACED, function, old_lines=old_lines, old_texts=texts)


class _Statement(NamedTuple):
    kind: tuple[str, int]
    """The keyword that it starts with, if any, and its depth."""
    line: CodeLine
    node: Node


def _statements(
    outline: Outline, tokens: Sequence[Token], but: Collection[str]
) -> Iterator[_Statement]:
    """Yields the statements in functions that some tokens begin, less some by their text."""
    for token in tokens:
        line = outline.statement_at(token)
        if line and line.is_in_function and outline.lines[line.number - 1].strip() not in but:
            keyword = "" if token.node.is_named else token.text
            yield _Statement((keyword, token.depth), line, token.node)


def _is_followed_by_a_line(deletion: Edit, edits: Sequence[Edit], before: Outline) -> bool:
    """Whether a line to count comes later in a deletion's block, so that its place is passed."""
    statement = before.statement_of(deletion.removed[0].node) if deletion.removed else None
    if statement is None or statement.parent is None:
        return False
    later = range(deletion.hunk.old_line, statement.parent.end_point.row + 2)
    return any(edit.has_lines_to_count and edit.hunk.old_line in later for edit in edits)
