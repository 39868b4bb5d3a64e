"""A defect as a change to a stretch of text, and the changes that most languages write alike."""

import re
from dataclasses import dataclass
from enum import StrEnum

from tree_sitter import Node

from stepwatch.ecosystems.syntax import Span, span, text

MISSING = "stepwatch_missing"
"""The module that a broken import names."""
OPPOSITE = {
    "===": "!==", "!==": "===", "==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">",
}  # fmt: skip
CONSTANT_CONDITIONS = ("", "true", "false", "0", "1")

_OPERAND = re.compile(
    r"(?:\w+_)?identifier|number|\w*string\w*|\w+_literal"
    r"|(?:call|member|selector|field|index|subscript|parenthesized)_expression"
)
"""The types of nodes that need no parentheses beside an operator."""


class DefectKind(StrEnum):
    BROKEN_IMPORT = "broken_import"
    WRONG_RETURN = "wrong_return"
    FLIPPED_CONDITION = "flipped_condition"


@dataclass(frozen=True)
class Patch:
    """Puts `new` in place of a stretch of text. With `closing`, it goes around that stretch."""

    kind: DefectKind
    place: Span
    new: str
    closing: str | None = None
    about: Span | None = None
    """The whole expression, where a change to any of its lines makes this patch worth trying."""


def import_at(offset: int, code: str) -> Patch:
    """Gives the patch that inserts a broken import."""
    return Patch(DefectKind.BROKEN_IMPORT, (offset, offset), code)


def import_before(source: str, offset: int, statement: str) -> Patch:
    """Gives the patch that puts a broken import before some code, on its own line if it can."""
    line_start = max(source.rfind("\n", 0, offset), source.rfind("\r", 0, offset)) + 1
    if source[line_start:offset].strip():
        return import_at(offset, f"{statement} ")
    return import_at(line_start, f"{statement}\n")


def returning(place: Span, new: str, closing: str | None = None) -> Patch:
    """Gives the patch that changes a returned value."""
    return Patch(DefectKind.WRONG_RETURN, place, new, closing)


def wrong_literal(place: Span, literal: str) -> Patch | None:
    """Gives another truth value or number for one that is spelt out. None for other code."""
    if literal in ("true", "false"):
        return returning(place, str(literal == "false").lower())
    number = re.fullmatch(r"(-?)(0|[1-9]\d{0,17})(\.\d+)?", literal)
    if not number:
        return None
    sign, digits, fraction = number.groups("")
    # Towards zero, so that it fits whatever type held the old one.
    whole = abs(int(digits) - 1)
    if not whole:
        sign = ""
    return returning(place, f"{sign}{whole}{fraction}")


def wrong_string(place: Span) -> Patch:
    """Gives the patch that adds a word to a string, right after its opening quote."""
    inside = place[0] + 1
    return Patch(DefectKind.WRONG_RETURN, (inside, inside), "wrong ", about=place)


def wrong_by_spelling(value: Node) -> Patch | None:
    """Gives a wrong value for one whose own spelling shows its type."""
    if comparison(value):
        return negated(value)
    if "string" in value.type and text(value).startswith(('"', "`")):
        return wrong_string(span(value))
    return wrong_literal(span(value), text(value))


def comparison(node: Node) -> Node | None:
    """Gives the operator, if a whole expression is one comparison."""
    operator = node.child_by_field_name("operator")
    if node.type == "binary_expression" and text(operator) in OPPOSITE:
        return operator
    return None


def flipped(condition: Node | None) -> list[Patch]:
    """Gives the opposite of a condition, in the plainest spelling that is sure to be it."""
    if condition is None or condition.has_error or text(condition) in CONSTANT_CONDITIONS:
        return []
    kind, whole = DefectKind.FLIPPED_CONDITION, span(condition)
    operator = comparison(condition)
    # After a cast, a `<` would begin the arguments of the type.
    if operator and " as " not in text(condition):
        return [Patch(kind, span(operator), OPPOSITE[text(operator)], about=whole)]
    if condition.type == "unary_expression" and text(condition).startswith("!"):
        return [Patch(kind, (whole[0], whole[0] + 1), "", about=whole)]
    return [negated(condition, kind)]


def negated(value: Node, kind: DefectKind = DefectKind.WRONG_RETURN) -> Patch:
    """Gives the opposite of a truth value."""
    if text(value) in ("true", "false"):
        return Patch(kind, span(value), str(text(value) == "false").lower())
    if _OPERAND.fullmatch(value.type):
        return Patch(kind, span(value), "!", "")
    return Patch(kind, span(value), "!(", ")")


def added_to(value: Node, addend: str) -> Patch:
    """Gives the patch that adds something to a returned number or string."""
    if _OPERAND.fullmatch(value.type):
        return returning(span(value), "", f" + {addend}")
    return returning(span(value), "(", f") + {addend}")
