"""Cuts Rust source into its items, which is as far as finding the tests needs to go."""

from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from stepwatch.ecosystems.syntax import Grammar, blanked, descendants, parse, span, text

RUST = Grammar("tree_sitter_rust")
COMMENTS = ("line_comment", "block_comment")
_NOT_CODE = (*COMMENTS, "string_content", "escape_sequence", "char_literal")


@dataclass(frozen=True)
class RustItem:
    """A function, a module or the like. An inner attribute is an item with no code."""

    start: int
    """At its first attribute, or at its doc comment: one that lost its item would not compile."""
    end: int
    attributes: str
    code: str
    """Both have no white space, no comments and nothing inside their strings."""
    kind: str
    """The type of its node."""
    name: str
    body: tuple[int, int] | None
    """Where the items of an inline module lie."""


def without_comments_and_strings(source: str, root: Node) -> str:
    """Gives a text of the same length, in which those are spaces."""
    nodes = descendants(root, stop=lambda node: node.type in _NOT_CODE)
    return blanked(source, (node for node in nodes if node.type in _NOT_CODE))


def items(source: str) -> Iterator[RustItem]:
    """Yields the items at the top of a file, or of a module's body."""
    root = parse(RUST, source)
    code = without_comments_and_strings(source, root)
    start = None
    # What the grammar cannot read as a whole may still hold items.
    for node in descendants(root, stop=lambda node: node != root and not node.is_error):
        if node == root or node.is_error or not node.is_named or node.type == "empty_statement":
            continue
        if node.type in COMMENTS and not node.child_by_field_name("outer"):
            continue
        if start is None:
            start = node.start_byte
        if node.type not in (*COMMENTS, "attribute_item"):
            yield _item(node, start, code)
            start = None


def _item(node: Node, start: int, code: str) -> RustItem:
    first, end = span(node)
    following = node.next_sibling
    if node.type == "macro_invocation" and following and following.type == "empty_statement":
        end = following.end_byte
    if node.type == "inner_attribute_item":
        first = end
    body = None
    block = node.child_by_field_name("body")
    if node.type == "mod_item" and block:
        body = block.start_byte + 1, block.end_byte - 1
    attributes = "".join(code[start:first].split())
    name = text(node.child_by_field_name("name"))
    return RustItem(start, end, attributes, "".join(code[first:end].split()), node.type, name, body)
