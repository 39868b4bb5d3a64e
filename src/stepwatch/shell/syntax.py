"""The programs that a shell command line runs. Nothing is expanded or executed."""

import re
from functools import cache
from typing import TYPE_CHECKING

from stepwatch.model.text import clip

if TYPE_CHECKING:
    from tree_sitter import Language, Node


_DEEPEST = 8


def parsed(script: str) -> "Node | None":
    import tree_sitter

    root = tree_sitter.Parser(_bash()).parse(clip(script, len(script)).encode() + b"\n").root_node
    return None if root.has_error else root


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def arguments_of(command: "Node") -> list["Node"]:
    """The grammar takes the words that follow a redirection for more of its targets."""
    arguments = command.children_by_field_name("argument")
    if (parent := command.parent) and parent.type == "redirected_statement":
        for redirect in parent.children_by_field_name("redirect"):
            arguments += redirect.children_by_field_name("destination")[1:]
    return arguments


def word_of(node: "Node") -> str:
    kind = node.type
    if kind in ("command_name", "concatenation"):
        return "".join(map(word_of, node.children))
    text = (node.text or b"").decode(errors="replace")
    match kind:
        case "word":
            return re.sub(r"\\(.)", r"\1", text) if "\\" in text else text
        case "raw_string":
            return text[1:-1]
        case "ansi_c_string":
            return text[2:-1]
        case "string":
            return unquoted(text)
    return text


def unquoted(text: str) -> str:
    """What stands between double quotes."""
    return re.sub(r'\\(?:\n|(["$`\\]))', r"\1", text[1:-1]) if "\\" in text else text[1:-1]
