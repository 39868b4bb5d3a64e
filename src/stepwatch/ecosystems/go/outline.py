"""What the nodes of Go's grammar stand for."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from stepwatch.ecosystems.outline import Import, OutlineRules
from stepwatch.ecosystems.syntax import Grammar, descendants, enclosing, field_text, parts, text

_DECLARATIONS = "function_declaration", "method_declaration"
_DIRECTIVE = re.compile(r"//(?:go:(?!generate)|export | \+build )")
_NAMED = *_DECLARATIONS, "type_spec", "field_declaration", "const_spec", "var_spec"


def _imports(statement: Node) -> Iterator[Import]:
    for node in descendants(statement):
        if node.type == "import_spec":
            module = field_text(node, "path")[1:-1]
            yield Import(field_text(node, "name") or module.rpartition("/")[2], module)


def _defined_name(node: Node) -> Node | None:
    if node.type == "package_clause":
        return node.named_child(0)
    if node.type in _NAMED and not enclosing(node, _DECLARATIONS):
        return node.child_by_field_name("name")
    return None


def _is_directive(comment: Node) -> bool:
    """Whether a comment sets what is built or embedded, or is the C that cgo compiles."""
    following = comment.next_sibling
    while following and following.type == "comment":
        following = following.next_sibling
    return bool(_DIRECTIVE.match(text(comment))) or text(following) == 'import "C"'


def _is_else_if(node: Node) -> bool:
    return node.type == "if_statement" and bool(node.parent and node.parent.type == node.type)


def _is_second_condition(node: Node) -> bool:
    whole = node.parent
    if whole is None or field_text(whole, "operator") not in ("&&", "||"):
        return False
    return node == whole.child_by_field_name("right")


def _place_among_constants(node: Node) -> int:
    is_counted = node.type == "const_spec" and "iota" in text(node.parent)
    return parts(node.parent).index(node) if is_counted else 0


OUTLINE = OutlineRules(
    language="Go",
    paths=r"\.go$",
    grammar=lambda path: Grammar("tree_sitter_go"),
    blocks=("source_file", "statement_list"),
    functions=(*_DECLARATIONS, "func_literal"),
    classes=(),
    headings=(
        *_DECLARATIONS,
        *("package_clause", "type_declaration", "const_declaration", "labeled_statement"),
        *("expression_case", "type_case", "communication_case", "default_case"),
    ),
    choices=("expression_case", "type_case", "communication_case"),
    strings=("interpreted_string_literal", "raw_string_literal"),
    is_import=lambda statement: statement.type == "import_declaration",
    imports=_imports,
    defined_name=_defined_name,
    passed_on=lambda statement, path: (one for one in _imports(statement) if one.name == "_"),
    is_directive=_is_directive,
    is_lone_statement=_is_else_if,
    is_skipped_unseen=_is_second_condition,
    place_among_members=_place_among_constants,
    runs_at_loading=lambda function: field_text(function, "name") == "init",
)
