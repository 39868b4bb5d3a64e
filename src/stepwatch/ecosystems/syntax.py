"""Parses source code with a language's tree-sitter grammar."""

import re
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

Span = tuple[int, int]
Replacement = tuple[int, int, str]
"""The start and the end of a stretch of text, and what takes its place."""


class Grammar(NamedTuple):
    """Names a grammar, which is imported only when a file is parsed."""

    module: str
    function: str = "language"


def parse(grammar: Grammar, source: str) -> Node:
    """Gives the root of a text's tree, in which an offset counts characters.

    tree-sitter counts bytes, so it is given one ASCII sign in place of each other character.
    """
    language = Language(getattr(import_module(grammar.module), grammar.function)())
    spaced = re.sub(r"\ufeff|[^\S\x00-\x7f]", " ", source)
    return Parser(language).parse(re.sub(r"[^\x00-\x7f]", "_", spaced).encode()).root_node


def span(node: Node) -> Span:
    return node.start_byte, node.end_byte


def text(node: Node | None) -> str:
    """Gives a node's text, in ASCII. It is empty for no node."""
    if node is None or node.text is None:
        return ""
    return node.text.decode()


def field_text(node: Node, name: str) -> str:
    """Gives the text of a node's child of this name."""
    return text(node.child_by_field_name(name))


def parts(node: Node | None) -> list[Node]:
    """Gives a node's children, without punctuation, keywords and comments."""
    if node is None:
        return []
    return [child for child in node.named_children if not child.type.endswith("comment")]


def inner(node: Node | None) -> Node | None:
    """Gives what a pair of parentheses holds. Any other node is given as it is."""
    if node is not None and node.type == "parenthesized_expression" and parts(node):
        return parts(node)[0]
    return node


def descendants(root: Node, stop: Callable[[Node], bool] | None = None) -> Iterator[Node]:
    """Yields a node and all below it, in the order of the text. It enters none that `stop`s it."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        if stop is None or not stop(node):
            waiting += reversed(node.children)


def ancestors(node: Node) -> Iterator[Node]:
    """Yields the nodes around one, the nearest first."""
    parent = node.parent
    while parent is not None:
        yield parent
        parent = parent.parent


def enclosing(node: Node, types: tuple[str, ...]) -> Node | None:
    """Gives the nearest node of one of these types around a node."""
    return next((outer for outer in ancestors(node) if outer.type in types), None)


def replaced(source: str, replacements: Iterable[Replacement]) -> str:
    """Gives a text with some stretches replaced. They must not overlap."""
    pieces = []
    done = 0
    for start, end, new in sorted(replacements):
        pieces += [source[done:start], new]
        done = end
    return "".join([*pieces, source[done:]])


def blanked(source: str, nodes: Iterable[Node]) -> str:
    """Gives a text of the same length, with spaces in place of these nodes."""
    spans = map(span, nodes)
    return replaced(source, ((start, end, " " * (end - start)) for start, end in spans))
