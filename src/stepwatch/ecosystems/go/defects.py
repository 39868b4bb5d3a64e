"""Defects for Go. Every name stays in use, since the compiler refuses one that is not."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from stepwatch.ecosystems import patches
from stepwatch.ecosystems.patches import MISSING, Patch
from stepwatch.ecosystems.syntax import Grammar, descendants, enclosing, parse, parts, span, text

_GO = Grammar("tree_sitter_go")
_FUNCTIONS = ("function_declaration", "method_declaration", "func_literal")
_NUMBER = re.compile(r"u?int(?:8|16|32|64)?|float(?:32|64)|byte|rune|time\.Duration")
_CONSTANT = re.compile(r"(?:\w+\.)?(?:[A-Z]|max|min)\w*|.*(?:<<|\^|Max|max).*|[\d'].*", re.DOTALL)
_AN_ERROR = re.compile(r"(?:errors\.New|fmt\.Errorf)\(|&?\w+\{|(?:\w+\.)?[eE]rr\w*$")
_ZERO_VALUE = re.compile(r'nil|[\w.]+\{\s*\}|0|""')


def patches_for(source: str) -> Iterator[Patch]:
    root = parse(_GO, source)
    if not parts(root) or parts(root)[0].type != "package_clause":
        return
    yield patches.import_at(parts(root)[0].end_byte, f'; import _ "{MISSING}"')
    for node in descendants(root):
        if node.type == "if_statement":
            yield from patches.flipped(node.child_by_field_name("condition"))
        elif node.type == "return_statement" and not node.has_error:
            patch = _wrong_return(node, source)
            if patch:
                yield patch


def _result_types(statement: Node, source: str) -> list[str]:
    """Gives the types that the function around a statement returns."""
    function = enclosing(statement, _FUNCTIONS)
    result = function.child_by_field_name("result") if function else None
    if result is None:
        return []
    if result.type != "parameter_list":
        return [source[slice(*span(result))]]
    types = []
    for declaration in parts(result):  # One may have several names, as `a, b int` has.
        count = max(len(declaration.children_by_field_name("name")), 1)
        types += [source[slice(*span(last))] for last in parts(declaration)[-1:]] * count
    return types


def _wrong_return(statement: Node, source: str) -> Patch | None:
    values = [value for listed in parts(statement) for value in parts(listed)]
    types = _result_types(statement, source)
    if not values or len(values) != len(types):
        return None
    if types[-1] == "error" and _is_surely_an_error(values[-1], statement, source):
        # Beside an error nobody looks at the other values, so it is the error that goes.
        return patches.returning(span(values[-1]), "[]error{nil, ", "}[0]")
    return next(filter(None, map(_wrong_value, values, types)), None)


def _is_surely_an_error(value: Node, statement: Node, source: str) -> bool:
    if text(value) == "err":
        before = source[max(statement.start_byte - 80, 0) : statement.start_byte]
        return bool(re.search(r"!= nil \{\s*\Z", before))
    return bool(_AN_ERROR.match(text(value)))


def _wrong_value(value: Node, type_name: str) -> Patch | None:
    if type_name == "bool":
        return patches.negated(value)
    if type_name == "string":
        return patches.added_to(value, '"wrong"')
    if _NUMBER.fullmatch(type_name):
        return _wrong_number(value, type_name)
    if type_name == "error" or _ZERO_VALUE.fullmatch(text(value)) or re.search('["\n]', type_name):
        return None
    if re.search(rf"\b{re.escape(type_name.lstrip('*[]'))}\b(?![{{(.])", text(value)):
        return None  # A variable may hide the name of the type.
    return patches.returning(span(value), f"[2]{type_name}{{", "}[1]")


def _wrong_number(value: Node, type_name: str) -> Patch | None:
    literal = patches.wrong_literal(span(value), text(value))
    if literal:
        return literal
    # One more than a constant may not fit its type, and the compiler would see that.
    is_wide = type_name in ("int", "float64", "time.Duration")
    has_room = is_wide and not re.search("ax|<<", text(value))
    if has_room or not _CONSTANT.fullmatch(text(value)):
        return patches.added_to(value, "1")
    return None
