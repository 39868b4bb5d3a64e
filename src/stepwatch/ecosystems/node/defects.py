"""Defects for JavaScript, and for TypeScript, where they must leave the types as they were."""

import re
from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from stepwatch.ecosystems import patches
from stepwatch.ecosystems.node.grammars import grammar_for
from stepwatch.ecosystems.patches import MISSING, Patch
from stepwatch.ecosystems.syntax import (
    descendants,
    enclosing,
    field_text,
    inner,
    parse,
    parts,
    span,
    text,
)

_FUNCTIONS = (
    "function_declaration", "function_expression", "arrow_function", "method_definition",
    "generator_function", "generator_function_declaration",
)  # fmt: skip
_NOTHING = re.compile(r"undefined\Z|null\Z|void\b")
_NOT_ON_IMPORT = re.compile(r"\((?:import\.meta\.(?:vitest|main)|require\.main ===? module)\)")
_ABOUT_TYPES = re.compile(r"\b(?:typeof|instanceof|in|null|undefined)\b|\?\.")
_SAYS_NOTHING_OF_TYPES = re.compile(
    r"!?[\w$.]+\.(?:includes|has|startsWith|endsWith|test|some)\([^()]*\)"
    r"|!?[\w$.]+(?:\.size| % \d+)(?: [!=]==? \d+)?|[\w$.]+\.length [!=]==? 0"
)
_LOOKS_BACK = 5000
"""Characters before a condition that are searched for the types of its names."""


def _patches_for(suffix: str, source: str) -> Iterator[Patch]:
    is_typed = "t" in suffix
    root = parse(grammar_for(suffix), source)
    if is_typed and re.search(r"(?m)^declare (?:module|global)\b", source):
        return
    yield _broken_import(root, source, suffix)
    for node in descendants(root, stop=_is_left_alone):
        if node.type == "if_statement" and not _is_left_alone(node):
            condition = inner(node.child_by_field_name("condition"))
            if condition and not (is_typed and _may_narrow(condition, source)):
                yield from patches.flipped(condition)
        for value in _returned_by(node, is_typed):
            if not (value.has_error or _NOTHING.match(text(value))):
                yield _wrong_typed_value(value) if is_typed else _wrong_value(value)


def _is_left_alone(node: Node) -> bool:
    """Whether a node holds tests, or code that runs only when its file is the program."""
    return node.type == "if_statement" and bool(_NOT_ON_IMPORT.match(field_text(node, "condition")))


def _broken_import(root: Node, source: str, suffix: str) -> Patch:
    """Adds a new import, since a compiler drops one that is only used for its types."""
    has_imports = any(node.type in ("import_statement", "export_statement") for node in parts(root))
    if suffix in (".mjs", ".mts") or (has_imports and suffix != ".cjs"):
        statement = f'import "./{MISSING}.js";'
    else:
        statement = f'require("./{MISSING}.js");'
    # After a `#!` line, the comments that may configure a tool, and the directives.
    for node in parts(root):
        is_directive = [part.type for part in parts(node)] == ["string"] and text(node)[0] in "'\""
        if node.type != "hash_bang_line" and not is_directive:
            return patches.import_before(source, node.start_byte, statement)
    return patches.import_at(len(source), f"\n{statement}\n")


def _returned_by(node: Node, is_typed: bool) -> list[Node]:
    """Gives the value of a `return`, or the body of a named function that is one expression."""
    if node.type == "return_statement":
        return parts(node)
    if node.type != "arrow_function" or is_typed or node.parent is None:
        return []
    is_named = node.parent.type in ("variable_declarator", "assignment_expression")
    return [body for body in parts(node)[-1:] if is_named and body.type != "statement_block"]


def _wrong_value(value: Node) -> Patch:
    is_returned = value.parent is not None and value.parent.type == "return_statement"
    spelt_out = patches.wrong_by_spelling(value)
    if is_returned and spelt_out:
        return spelt_out
    return patches.returning(span(value), "undefined")


def _wrong_typed_value(value: Node) -> Patch:
    function = enclosing(value, _FUNCTIONS)
    declared = field_text(function, "return_type").lstrip(": ") if function else ""
    if declared == "boolean":
        return patches.negated(value)
    if declared == "number":
        return patches.added_to(value, "1")
    if declared == "string":
        return patches.added_to(value, '"wrong"')
    # The old value stays in, for its type and for the names that it uses.
    return patches.returning(span(value), "Math.PI ? (undefined as never) : ", "")


def _may_narrow(condition: Node, source: str) -> bool:
    """Whether the code after a condition may rely on what it says about a type."""
    code = text(condition)
    if text(patches.comparison(condition)).startswith(("<", ">")) and "?" not in code:
        return False
    nodes = list(descendants(condition))
    if any(node.type == "assignment_expression" for node in nodes):
        return True
    function = enclosing(condition, _FUNCTIONS)
    above = source[max(condition.start_byte - _LOOKS_BACK, 0) : condition.start_byte]
    below = source[condition.end_byte : function.end_byte if function else None]
    is_compared_again = "==" in code and "==" in below
    is_about_types = bool(_ABOUT_TYPES.search(code))
    if not is_about_types and _SAYS_NOTHING_OF_TYPES.fullmatch(code):
        return is_compared_again
    names = {text(node) for node in nodes if node.type == "identifier"}
    names.update(re.findall(r"\bthis\.[\w$]+", code))
    even_if_plain = is_about_types or is_compared_again
    return any(_is_relied_on(name, above, below, even_if_plain) for name in names)


def _is_relied_on(name: str, above: str, below: str, even_if_plain: bool) -> bool:
    """Whether a name in a condition may carry a narrower type into the code below."""
    word = rf"(?<![\w$])(?<![^.]\.){re.escape(name)}(?![\w$])"
    # A constant may stand for a test of a type, as in `const isText = typeof x === "string"`.
    if re.search(rf"\bconst {word} = .*(?:[=!]=|instanceof|\bis[A-Z])", above):
        return True
    declarations = ["", *re.findall(rf"{word}(\??: [^,;=)\n]+)", above)]
    is_plain = declarations[-1].strip() in (": number", ": string", ": boolean")
    return bool(re.search(word, below)) and (even_if_plain or not is_plain)


PLANTERS = {
    suffix: partial(_patches_for, suffix)
    for suffix in (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
}
