"""Defects for Ruby."""

from collections.abc import Iterator

from tree_sitter import Node

from stepwatch.ecosystems.patches import MISSING, DefectKind, Patch, import_before, returning
from stepwatch.ecosystems.syntax import Grammar, descendants, field_text, parse, parts, span, text

_RUBY = Grammar("tree_sitter_ruby")
_BRANCHES = ("if", "unless", "elsif", "if_modifier", "unless_modifier")


def patches_for(source: str) -> Iterator[Patch]:
    root = parse(_RUBY, source)
    for first in parts(root)[:1]:
        yield import_before(source, first.start_byte, f'require "{MISSING}"')
    for node in descendants(root):
        condition = node.child_by_field_name("condition")
        if node.type in _BRANCHES and condition and "__FILE__" not in text(condition):
            yield Patch(DefectKind.FLIPPED_CONDITION, span(condition), "!(", ")")
        for value in _returned_by(node):
            code = text(value)
            # The text of a here-document lies after its statement, and would be left behind.
            if code != "nil" and not any(sign in code for sign in ("\n", "<<")):
                yield returning(span(value), "true" if code == "false" else "nil")


def _returned_by(node: Node) -> list[Node]:
    """Gives the value of a `return`, or the last statement of a method."""
    if node.type == "return":
        return parts(node)
    if node.type in ("method", "singleton_method") and field_text(node, "name") != "initialize":
        body = node.child_by_field_name("body")
        statements = parts(body) if body and body.type == "body_statement" else []
        return [last for last in statements[-1:] if not text(last).startswith(("raise", "return"))]
    return []
