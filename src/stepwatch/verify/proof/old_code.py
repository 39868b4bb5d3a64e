"""Finds what an edit does to the unchanged code of its own file. Nothing here does I/O.

A function that is put between a decorator and its own function changes no old line, and yet takes
the decorator.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from stepwatch.ecosystems.outline import Import, Outline, Token
from stepwatch.ecosystems.syntax import ancestors, descendants, enclosing, field_text
from stepwatch.verify.code_edits import Edit
from stepwatch.verify.proof.alterations import Alteration, Cause
from stepwatch.verify.tampering.hunks import LineChange
from stepwatch.verify.tampering.renames import module_words


def effects_on_old_code(
    edits: Sequence[Edit], before: Outline, after: Outline
) -> Iterator[Alteration]:
    """Yields what happens to definitions and uses of names whose own lines are as they were."""
    changed_lines = {number for edit in edits for number in edit.hunk.new_lines}
    yield from _changed_imports(edits, before, after, changed_lines)
    old, new = _by_full_name(before), _by_full_name(after)
    for node in _displaced_definitions(old, new):
        hunk = _hunk_at(node, edits)
        is_insertion = len(hunk.added) > len(hunk.removed)
        yield Alteration(hunk, Cause.DISPLACED if is_insertion else Cause.EDITED)
    place = after.rules.place_among_members
    for name in old.keys() & new.keys():
        if place(old[name][0].node) != place(new[name][0].node):
            yield Alteration(_hunk_at(new[name][0].node, edits), Cause.EDITED)
    yield from _calls_taken_over(edits, before, after, changed_lines)


def _hunk_at(node: Node, edits: Sequence[Edit]) -> LineChange:
    """Gives the last hunk that starts at or before a node of the new version, or else the first."""
    earlier = (edit for edit in edits[::-1] if edit.hunk.line <= node.start_point.row + 1)
    return next(earlier, edits[0]).hunk


def _calls_taken_over(
    edits: Sequence[Edit], before: Outline, after: Outline, changed_lines: set[int]
) -> Iterator[Alteration]:
    """Yields the unchanged calls that now lead to a new definition, as from a built-in."""
    known = {*before.definitions, *(one.name for one in before.imports)}
    for name in after.definitions.keys() - known:
        node = after.definitions[name]
        if f"{name}(" not in before.text or after.names_defined_around(node) != {name}:
            continue
        hunk = _hunk_at(node, edits)
        for use in _uses(after, name):
            if use.lines[0] not in changed_lines and after.text.startswith("(", use.node.end_byte):
                function = after.function_around(use.node)
                yield Alteration(hunk, Cause.REDIRECTED, function, frozenset({name}))


def _changed_imports(
    edits: Sequence[Edit], before: Outline, after: Outline, changed_lines: set[int]
) -> Iterator[Alteration]:
    """Yields what is no longer passed on, and the unchanged uses of a name that leads elsewhere."""
    for own, other in ((before, after), (after, before)):
        for statement, hunks in _import_statements_in(edits, own, is_old=own is before):
            passed_on = own.rules.passed_on(statement, own.path) if own is before else ()
            lost = (one for one in passed_on if not _is_among(one, after.passed_on))
            found = [(one, "", _cause(one, after.passed_on)) for one in lost]
            for one in own.rules.imports(statement):
                is_defined_instead = one.name in other.definitions.keys() - own.definitions.keys()
                if is_defined_instead or _is_among(one, other.imports):
                    continue
                uses = (use for use in _uses(after, one.name) if use.lines[0] not in changed_lines)
                cause = _cause(one, after.imports)
                found += [(one, after.function_around(use.node), cause) for use in uses]
            for one, function, cause in dict.fromkeys(found):
                names = frozenset({one.member or one.name, *module_words(one.module)[-1:]})
                yield from (Alteration(hunk, cause, function, names) for hunk in hunks)


def _cause(changed: Import, now: Iterable[Import]) -> Cause:
    return Cause.REDIRECTED if any(one.name == changed.name for one in now) else Cause.NAME_LOST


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


class _Definition(NamedTuple):
    node: Node
    marks: int
    """How many decorators, directives and words such as `export` it has."""
    is_plain: bool
    """It replaces an earlier one of its name, as an overload or a branch's does not."""


_Definitions = dict[tuple[str, ...], list[_Definition]]


def _displaced_definitions(old: _Definitions, new: _Definitions) -> Iterator[Node]:
    """Yields, in the new version, each that has lost a mark or its owner, or is defined again."""
    for name, were in old.items():
        now = new.get(name, [])
        if not now:
            has_owner = len(name) == 1 or name[:-1] in new
            arrived = (new[other][0] for other in new.keys() - old.keys() if other[-1] == name[-1])
            yield from (one.node for one in arrived if has_owner)
        elif len(now) > len(were) and _count_plain(now) > _count_plain(were):
            yield now[-1].node
        elif max(one.marks for one in now) < max(one.marks for one in were):
            yield now[0].node


def _count_plain(definitions: Sequence[_Definition]) -> int:
    return sum(one.is_plain for one in definitions)


def _is_plain(node: Node, outline: Outline) -> bool:
    is_decorated = bool(node.prev_sibling and node.prev_sibling.type == "decorator")
    is_accessor = outline.text_of(node).startswith(("get ", "set "))
    return not (is_decorated or is_accessor or any(map(outline.rules.is_branch, ancestors(node))))


def _by_full_name(outline: Outline) -> _Definitions:
    """Gives the functions, and all that lies in none, by their owners' names and their own."""
    rules = outline.rules
    found = defaultdict(list)
    for node in filter(rules.defined_name, descendants(outline.root)):
        if node.type in rules.functions or not enclosing(node, rules.functions):
            names = map(rules.defined_name, (node, *ancestors(node)))
            receiver = field_text(node, "receiver").strip("()").split()[-1:]
            name = (*receiver, *reversed([outline.text_of(one) for one in names if one]))
            found[name].append(_Definition(node, _marks(node, outline), _is_plain(node, outline)))
    return found


def _marks(node: Node, outline: Outline) -> int:
    count = 0
    for outer in (node, *ancestors(node)):
        if outer.type in outline.rules.blocks or outer.type == "class_body":
            break
        count += sum(one.type in ("decorator", "export", "default") for one in outer.children)
        previous = outer.prev_named_sibling
        if previous and previous.type == "comment":
            count += outline.rules.is_directive(previous)
    return count
