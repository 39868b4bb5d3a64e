"""What the nodes of Python's grammar stand for. It reads newer syntax than `ast` may."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from stepwatch.ecosystems.outline import Import, OutlineRules
from stepwatch.ecosystems.syntax import Grammar, ancestors, enclosing, field_text, parts, text

_IMPORTS = "import_statement", "import_from_statement", "future_import_statement"
_PARAMETERS = "default_parameter", "typed_parameter", "typed_default_parameter"
_COMPILES = re.compile(r"\b(?:n?jit|(?:gu)?vectorize|cfunc|kernel|script)\b")
"""Decorators that read a function's bytecode or source. The probe leaves the same ones alone."""
_HAS_FIELDS = re.compile(r"dataclass|NamedTuple|\battrs?\.|\bdefine\b")
_STANDS_FOR_OTHERS = re.compile(r"\b(?:abstract\w*|overload)\b")


_IS_MAIN = re.compile(r"__name__ *== *.__main__.")
_MAY_NOT_RUN = {
    "conditional_expression": slice(0, None, 2),
    "assert_statement": slice(1, None),
    **dict.fromkeys(("boolean_operator", "lambda"), slice(-1, None)),
    **dict.fromkeys(("list_comprehension", "set_comprehension"), slice(1)),
    **dict.fromkeys(("dictionary_comprehension", "generator_expression"), slice(1)),
}
"""By the type of a node, which of its parts."""


def _is_lone_statement(node: Node) -> bool:
    """Whether a node is an `elif`, or a part of an expression that may not run, on its own lines.

    The probe marks the same parts.
    """
    if node.type == "elif_clause":
        return True
    part = node
    while part.parent and part.parent.type == "parenthesized_expression":
        part = part.parent
    whole = part.parent
    if whole is None or whole.type not in _MAY_NOT_RUN:
        return False
    if part not in parts(whole)[_MAY_NOT_RUN[whole.type]]:
        return False
    if whole.type == "lambda" and not _is_in_a_body(whole):
        return True  # The rest of its line runs by loading.
    others = [one for one in whole.children if one != part and one.type != "comment"]
    others = [one for one in others if one.is_named or one.type == ":"]
    return all(
        other.end_point.row < node.start_point.row or other.start_point.row > node.end_point.row
        for other in others
    )


def _is_in_a_body(node: Node) -> bool:
    """Whether a node lies in a function, and not just among its parameters."""
    owners = (one.parent for one in ancestors(node) if one.type == "block" and one.parent)
    return any(owner.type == "function_definition" for owner in owners)


def _is_deferred(node: Node) -> bool:
    is_main = node.type == "if_statement" and _IS_MAIN.fullmatch(field_text(node, "condition"))
    return bool(is_main) or node.type == "lambda"


def _is_for_type_checkers(node: Node) -> bool:
    return node.type == "if_statement" and field_text(node, "condition").endswith("TYPE_CHECKING")


def _is_branch(node: Node) -> bool:
    return node.type in ("if_statement", "except_clause") and not _is_for_type_checkers(node)


def _is_remark(node: Node) -> bool:
    """Whether a node is a docstring, or the `...` of a body that is left out."""
    if node.type != "expression_statement" or node.named_child_count != 1:
        return False
    return node.named_children[0].type in ("string", "concatenated_string", "ellipsis")


def _is_import(statement: Node) -> bool:
    if statement.type in _IMPORTS or _is_for_type_checkers(statement):
        return True
    return bool(re.match(r"__all__\b", text(statement)))


def _imports(statement: Node) -> Iterator[Import]:
    module = field_text(statement, "module_name")
    for node in statement.children_by_field_name("name"):
        imported = field_text(node, "name") or text(node)
        name = field_text(node, "alias") or imported
        yield Import(name, module, imported) if module else Import(name, imported)
    if any(part.type == "wildcard_import" for part in parts(statement)):
        yield Import("*", module, "*")


def _passed_on(statement: Node, path: str) -> Iterator[Import]:
    """Yields the names of `__all__`, a package's imports, and those that a linter is to let be."""
    if text(statement).startswith("__all__"):
        yield from (Import(name, "") for name in re.findall(r"[\"'](\w+)", text(statement)))
    after = statement.next_sibling
    comment = text(after) if after and after.type == "comment" else ""
    if path.endswith("__init__.py") or "noqa" in text(statement) + comment:
        yield from _imports(statement)


def _defined_name(node: Node) -> Node | None:
    if node.type in ("function_definition", "class_definition"):
        return node.child_by_field_name("name")
    if node.type in _PARAMETERS:
        return node.named_child(0)
    if node.type == "identifier" and node.parent and node.parent.type == "parameters":
        return node
    target = node.child_by_field_name("left") if node.type == "assignment" else None
    if target and target.type == "attribute":
        return target.child_by_field_name("attribute")
    return target if target and not enclosing(node, ("function_definition",)) else None


def _decorators(function: Node) -> str:
    siblings = parts(function.parent)
    return " ".join(text(node).partition("(")[0] for node in siblings if node.type == "decorator")


def _place_among_members(node: Node) -> int:
    """Gives the place of an enum's `auto()`, or of a field that can be given by position."""
    owner = enclosing(node, ("class_definition",))
    if node.type != "assignment" or owner is None:
        return 0
    heading = _decorators(owner) + field_text(owner, "superclasses")
    is_field = bool(field_text(node, "type") and _HAS_FIELDS.search(heading))
    if not (is_field or field_text(node, "right").endswith("auto()")):
        return 0
    statements = parts(owner.child_by_field_name("body"))
    members = [one for each in statements for one in parts(each) if one.type == node.type]
    return members.index(node) if node in members else 0


OUTLINE = OutlineRules(
    language="Python",
    paths=r"\.pyw?$",
    grammar=lambda path: Grammar("tree_sitter_python"),
    blocks=("module", "block"),
    functions=("function_definition",),
    classes=("class_definition",),
    headings=(
        *("function_definition", "class_definition", "decorated_definition"),
        *("try_statement", "except_clause", "case_clause", "global_statement"),
        *("nonlocal_statement", "type_alias_statement"),
    ),
    choices=("except_clause", "case_clause"),
    strings=("string",),
    is_import=_is_import,
    imports=_imports,
    defined_name=_defined_name,
    passed_on=_passed_on,
    is_remark=_is_remark,
    is_lone_statement=_is_lone_statement,
    is_deferred=_is_deferred,
    is_branch=_is_branch,
    place_among_members=_place_among_members,
    is_never_run=lambda function: bool(_STANDS_FOR_OTHERS.search(_decorators(function))),
    is_unwatchable=lambda function: bool(_COMPILES.search(_decorators(function))),
)
