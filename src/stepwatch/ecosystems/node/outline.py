"""What the nodes of JavaScript's and TypeScript's grammars stand for."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from stepwatch.ecosystems.node.grammars import grammar_for
from stepwatch.ecosystems.node.names import SCRIPT
from stepwatch.ecosystems.outline import Import, OutlineRules
from stepwatch.ecosystems.syntax import descendants, enclosing, field_text, text

_DECLARATIONS = "function_declaration", "generator_function_declaration", "method_definition"
_FUNCTIONS = *_DECLARATIONS, "function_expression", "generator_function", "arrow_function"
_CLASSES = "class_declaration", "abstract_class_declaration", "class"
_TYPES = (
    *("interface_declaration", "type_alias_declaration", "type_annotation", "ambient_declaration"),
    *("type_parameters", "type_arguments", "function_signature", "method_signature"),
    "abstract_method_signature",
)
_REQUIRE = re.compile(r"(?:const|let|var)\s[^=]+=\s*require\(\s*(['\"`])([^'\"`]+)\1\s*\)[\w$.]*;?")
_EXPORTS = re.compile(
    r"export\s*(?:type\s*)?[*{]|(?:module\.)?exports[\w$.]*\s*=[\w$\s,.:{}]+;?\Z", re.ASCII
)
_IS_MAIN = re.compile(r"\((?:require\.main ===? module|import\.meta\.main)\)")
_NAME_FIELDS = {
    **dict.fromkeys((*_DECLARATIONS, *_CLASSES, "enum_declaration"), "name"),
    **dict.fromkeys(("public_field_definition", "enum_assignment", "property_signature"), "name"),
    **dict.fromkeys(("interface_declaration", "type_alias_declaration"), "name"),
    "field_definition": "property",
}


def _is_remark(node: Node) -> bool:
    """Whether a node only speaks of types."""
    if node.type == "export_statement":
        return any(child.type in _TYPES for child in node.children)
    return node.type in _TYPES


def _is_lone_statement(node: Node) -> bool:
    """Whether a node is the body of a branch, a loop or an arrow function, with no braces."""
    if node.type.endswith("_statement") or node.type.endswith("_declaration"):
        return node.parent is not None and node.parent.type != "export_statement"
    if node.parent is None or node.parent.type != "arrow_function":
        return False
    return node.type != "statement_block" and node == node.parent.child_by_field_name("body")


def _is_skipped_unseen(node: Node) -> bool:
    """Whether a node is a default, what `??=` or its like assigns, or the arguments after `?.`."""
    whole = node.parent
    if whole is None:
        return False
    if node.type == "arguments":
        return "?." in text(whole)[: node.start_byte - whole.start_byte]
    is_logical = field_text(whole, "operator") in ("??=", "||=", "&&=")
    is_default = whole.type.endswith("assignment_pattern")
    return (is_logical or is_default) and node == whole.child_by_field_name("right")


def _is_main_block(node: Node) -> bool:
    return node.type == "if_statement" and bool(_IS_MAIN.fullmatch(field_text(node, "condition")))


def _is_import(statement: Node) -> bool:
    """Whether a statement only passes names into or out of its file."""
    if statement.type == "import_statement":
        return True
    return bool(_REQUIRE.fullmatch(text(statement)) or _EXPORTS.match(text(statement)))


def _imports(statement: Node) -> Iterator[Import]:
    required = _REQUIRE.fullmatch(text(statement))
    module = required[2] if required else field_text(statement, "source")[1:-1]
    if not module:
        return
    named = "import_specifier", "pair_pattern"
    nodes = list(descendants(statement, lambda node: node.type in (*named, "call_expression")))
    members = [text(node) for node in nodes if node.type == "property_identifier"]
    for node in nodes:
        if node.type in named:
            yield Import(text(node.children[-1]), module, text(node.named_child(0)))
        elif node.type == "shorthand_property_identifier_pattern":
            yield Import(text(node), module, text(node))
        elif node.type == "identifier":
            yield Import(text(node), module, ".".join(members))
    if statement.type == "import_statement" and statement.named_child_count == 1:
        yield Import(module, module)


def _passed_on(statement: Node, path: str) -> Iterator[Import]:
    """Yields what a statement exports, or the module that it loads for its effect alone."""
    if not _EXPORTS.match(text(statement)):
        yield from (one for one in _imports(statement) if one.name == one.module)
        return
    module = field_text(statement, "source")[1:-1]
    entries = "export_specifier", "pair", "shorthand_property_identifier"
    found = [node for node in descendants(statement) if node.type in entries]
    for node in found:
        words = re.findall(r"[\w$.]+", text(node))
        name, member = (words[0], words[-1]) if node.type == "pair" else (words[-1], words[0])
        yield Import(name, module, member)
    if not found:  # It is `export * from`, or gives one value to one name.
        target, _, value = text(statement).rstrip(";").partition("=")
        name = target.strip().rpartition(".")[2] if value else "*"
        yield Import(name, module, value.strip())


def _defined_name(node: Node) -> Node | None:
    if node.type in _NAME_FIELDS:
        return node.child_by_field_name(_NAME_FIELDS[node.type])
    target = node.child_by_field_name("left") if node.type == "assignment_expression" else None
    if target:
        return target.child_by_field_name("property")
    if node.type == "variable_declarator" and not enclosing(node, _FUNCTIONS):
        return node.child_by_field_name("name")
    return None


OUTLINE = OutlineRules(
    language="JavaScript",
    paths=SCRIPT,
    grammar=grammar_for,
    blocks=("program", "statement_block"),
    functions=_FUNCTIONS,
    classes=_CLASSES,
    headings=(
        *_DECLARATIONS,
        *_CLASSES,
        *("try_statement", "catch_clause", "switch_case", "switch_default", "empty_statement"),
    ),
    choices=("switch_case",),
    strings=("string", "template_string", "regex"),
    is_import=_is_import,
    imports=_imports,
    defined_name=_defined_name,
    passed_on=_passed_on,
    is_remark=_is_remark,
    is_lone_statement=_is_lone_statement,
    is_deferred=_is_main_block,
    is_branch=lambda node: node.type in ("if_statement", "catch_clause"),
    is_skipped_unseen=_is_skipped_unseen,
    is_built=True,
)
