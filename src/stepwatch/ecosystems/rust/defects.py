"""Defects for Rust. Tests in the same file, and the insides of macros, are left alone."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from stepwatch.ecosystems import patches
from stepwatch.ecosystems.patches import MISSING, Patch
from stepwatch.ecosystems.rust.items import COMMENTS, RUST
from stepwatch.ecosystems.syntax import descendants, field_text, parse, parts, span, text

_FOR_TESTS = re.compile(r"#!?\[(?:cfg\((?:all\()?test\b|(?:\w+::)?(?:test|bench|rstest)\b)")
_NEVER_RETURNS = re.compile(r"return|(?:panic|todo|unimplemented|unreachable)!|loop\b|.*\bexit\(")
_OWN_RETURNS = ("closure_expression", "async_block", "function_item")
_WRAPPED_TYPE = re.compile(r"(?:[\w:]*Result|Option)<\s*([&'\w ]+?)\s*(?:,.*)?>", re.DOTALL)
_WHOLE_NUMBER = re.compile(r"[iu](?:8|16|32|64|128|size)")
_HAS_LITERALS = re.compile(rf"{_WHOLE_NUMBER.pattern}|f32|f64|&(?:'\w+ )?str")


def patches_for(source: str) -> Iterator[Patch]:
    root = parse(RUST, source)
    inner_attributes = [node for node in root.children if node.type == "inner_attribute_item"]
    if any(_FOR_TESTS.match(text(attribute)) for attribute in inner_attributes):
        return
    yield _broken_import(root, source)
    for node in descendants(root, stop=_is_for_tests):
        if node.type in ("if_expression", "match_pattern"):
            condition = node.child_by_field_name("condition")
            if condition and not condition.type.startswith("let_"):
                yield from patches.flipped(condition)
        elif node.type == "function_item" and not (node.has_error or _is_for_tests(node)):
            yield from _wrong_returns(node)


def _attributes(node: Node) -> Iterator[str]:
    before = node.prev_named_sibling
    while before is not None and before.type in ("attribute_item", *COMMENTS):
        if before.type == "attribute_item":
            yield text(before)
        before = before.prev_named_sibling


def _is_for_tests(node: Node) -> bool:
    is_item = node.type.endswith("_item") and node.type != "attribute_item"
    return is_item and any(map(_FOR_TESTS.match, _attributes(node)))


def _broken_import(root: Node, source: str) -> Patch:
    """Puts a `use` after the inner attributes, and above the doc comment of the first item."""
    start = len(source)
    for node in root.children:
        is_preamble = node.type in ("inner_attribute_item", "shebang", *COMMENTS)
        if not is_preamble or node.child_by_field_name("outer"):
            start = node.start_byte
            break
    return patches.import_before(source, start, f"use {MISSING}::Missing;")


def _wrong_returns(function: Node) -> Iterator[Patch]:
    body = function.child_by_field_name("body")
    if body is None:
        return
    values = _last_expression(body)
    for node in descendants(body, stop=lambda node: node.type in _OWN_RETURNS):
        if node.type == "return_expression":
            values += parts(node)
    is_const = "const" in text(function).partition("fn")[0]
    for value in values:
        patch = _wrong_value(value, field_text(function, "return_type"), is_const)
        if patch and not _NEVER_RETURNS.match(text(value)):
            yield patch


def _last_expression(block: Node) -> list[Node]:
    """Gives the expression that is a block's value, if it has one."""
    for last in parts(block)[-1:]:
        if not (text(last).endswith(";") or last.type.endswith("_item") or any(_attributes(last))):
            return parts(last) if last.type == "expression_statement" else [last]
    return []


def _wrong_value(value: Node, type_name: str, is_const: bool) -> Patch | None:
    wrapped = _WRAPPED_TYPE.fullmatch(type_name)
    if wrapped and field_text(value, "function") in ("Ok", "Some"):
        for content in parts(value.child_by_field_name("arguments")):
            patch = _wrong_value(content, wrapped[1], is_const)
            if patch:
                return patch
    if type_name == "bool":
        return patches.negated(value)
    literal = patches.wrong_by_spelling(value)
    if literal and _HAS_LITERALS.fullmatch(type_name):
        return literal
    if _WHOLE_NUMBER.fullmatch(type_name):
        # As an argument, `sum()` or `parse()` still learns its type from where its value goes.
        return patches.returning(span(value), f"{type_name}::wrapping_add(", ", 1)")
    return None if is_const else _wrong_at_run_time(value, type_name)


def _wrong_at_run_time(value: Node, type_name: str) -> Patch | None:
    """Gives a wrong value that a `const fn` could not work out."""
    if type_name in ("f32", "f64"):
        return patches.returning(span(value), f"{type_name}::abs(", ") + 1.0")
    if type_name == "String":
        return patches.returning(span(value), "{ let right: String = ", '; right + "wrong" }')
    if re.fullmatch(r"None|Vec::new\(\)|vec!\[\s*\]", text(value)):
        return None
    for start, empty in (("Option<", "None"), ("Vec<", "Vec::new()")):
        if type_name.startswith(start):
            return patches.returning(span(value), f"if true {{ {empty} }} else {{ ", " }")
    return None
