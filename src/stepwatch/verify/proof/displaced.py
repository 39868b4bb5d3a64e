"""Finds the old definitions that new code has come between, or hides. Nothing here does I/O.

A function that is put between a decorator and its own function changes no old line, and yet takes
the decorator.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from stepwatch.ecosystems.outline import Outline
from stepwatch.ecosystems.syntax import ancestors, descendants, enclosing, field_text


class _Definition(NamedTuple):
    node: Node
    marks: int
    """How many decorators, directives and words such as `export` it has."""


def displaced_definitions(before: Outline, after: Outline) -> Iterator[Node]:
    """Yields, in the new version, each that has lost a mark or its owner, or is defined again."""
    old, new = _by_full_name(before), _by_full_name(after)
    for name, were in old.items():
        now = new.get(name, [])
        if not now:
            has_owner = len(name) == 1 or name[:-1] in new
            arrived = (new[other][0] for other in new.keys() - old.keys() if other[-1] == name[-1])
            yield from (one.node for one in arrived if has_owner)
        elif len(now) > len(were):
            yield from (one.node for one in now[-1:] if _is_plain(one, after))
        elif now[0].marks < were[0].marks:
            yield now[0].node


def _is_plain(definition: _Definition, outline: Outline) -> bool:
    """Whether a definition replaces an earlier one, as an overload or a branch's does not."""
    node = definition.node
    is_decorated = bool(node.prev_sibling and node.prev_sibling.type == "decorator")
    is_accessor = outline.text_of(node).startswith(("get ", "set "))
    return not (is_decorated or is_accessor or any(map(outline.rules.is_branch, ancestors(node))))


def _by_full_name(outline: Outline) -> dict[tuple[str, ...], list[_Definition]]:
    """Gives the functions, and all that lies in none, by their owners' names and their own."""
    rules = outline.rules
    found = defaultdict(list)
    for node in filter(rules.defined_name, descendants(outline.root)):
        if node.type in rules.functions or not enclosing(node, rules.functions):
            names = map(rules.defined_name, (node, *ancestors(node)))
            receiver = field_text(node, "receiver").strip("()").split()[-1:]
            name = (*receiver, *reversed([outline.text_of(one) for one in names if one]))
            found[name].append(_Definition(node, _marks(node, outline)))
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
