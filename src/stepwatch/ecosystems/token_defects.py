"""Defects for the languages that write `if (…)` and `return …;` as C does.

That much can be told from the tokens of Pygments, so they need no grammar each.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from stepwatch.ecosystems.patches import (
    CONSTANT_CONDITIONS,
    OPPOSITE,
    DefectKind,
    Patch,
    import_at,
    returning,
    wrong_literal,
    wrong_string,
)
from stepwatch.ecosystems.syntax import Span

_BINDS_A_NAME = re.compile(
    r"\b(?:instanceof|is|out|let|var|auto|case)\b|;|[^=!<>]=[^=>]",
)
"""A name that a condition binds or assigns may be certain only one way round."""
_ONE_COMPARISON = re.compile(r'[\w$.()\[\]" %*/+-]+ ([=!]==?|[<>]=?) [\w$.()\[\]" %*/+-]+')
_OPERAND = re.compile(r"[\w$.:]+(?:\([^()]*\))?")
_SUM = re.compile(r"[\w.\[\]() */+-]+")
_CONTROL = re.compile(r"\s*(?:(?:if|else|for\w*|while|do|switch|try|catch|finally)\b|[^(]*\)\s*\Z)")
"""The head of a block inside a function. Of a `for (;;)`, only the end is seen."""
_RETURNS_A_NUMBER = re.compile(
    r"[^=(]*\b(?:int|long|float|double|size_t|unsigned|decimal) +[\w:]+\([^(){}]*\)[\w\s,]*"
)


@dataclass(frozen=True)
class TokenPlanter:
    """Finds the defects of one such language."""

    lexer: str
    """Its name in Pygments."""
    broken_import: str
    import_follows: str = ""
    """An expression for the statement that must stay before all imports."""
    narrows_null: bool = False
    """Its compiler relies on what a test for null has shown."""

    def patches_for(self, source: str) -> Iterator[Patch]:
        code = _without_comments_and_strings(source, self.lexer)
        yield self._broken_import(code)
        for place in _conditions(code):
            condition = code[slice(*place)]
            is_relied_on = self.narrows_null and "null" in condition
            is_constant = condition in CONSTANT_CONDITIONS
            if not (is_relied_on or is_constant or _BINDS_A_NAME.search(condition)):
                yield _flipped(place, condition)
        for place, is_number in _returned_values(code):
            patch = _wrong_value(place, source, code, is_number)
            if patch:
                yield patch

    def _broken_import(self, code: str) -> Patch:
        head = re.search(self.import_follows, code[:5000])
        if head is None or not head[0]:
            return import_at(0, f"{self.broken_import}\n")
        separator = " " if head[0].endswith(";") or head[0].startswith("<?") else "; "
        return import_at(head.end(), separator + self.broken_import)


def _without_comments_and_strings(source: str, lexer: str) -> str:
    """Gives a text of the same length, with spaces for a comment and quotes for all of a string."""
    from pygments.lexers import get_lexer_by_name

    code = list(source)
    for start, kind, token in get_lexer_by_name(lexer).get_tokens_unprocessed(f"{source}\n"):
        end = min(start + len(token), len(source))
        if str(kind).startswith("Token.Literal.String"):
            code[start:end] = '"' * (end - start)
        elif str(kind).startswith(("Token.Comment", "Token.Other")) and not token.startswith("<?"):
            code[start:end] = re.sub(r"[^\r\n]", " ", source[start:end])
    return "".join(code)


def _conditions(code: str) -> Iterator[Span]:
    """Yields what the parentheses after each `if` hold."""
    opened: list[re.Match[str]] = []
    for bracket in re.finditer(r"(\bif\s*)?\(\s*|\)", code):
        if bracket[0] != ")":
            opened.append(bracket)
        elif opened:
            opening = opened.pop()
            if opening[1]:
                start = opening.end()
                yield start, start + len(code[start : bracket.start()].rstrip())


def _flipped(place: Span, condition: str) -> Patch:
    kind, start = DefectKind.FLIPPED_CONDITION, place[0]
    compared = _ONE_COMPARISON.fullmatch(condition)
    if compared and not re.search(r"[()]|\b(?:and|or)\b", condition.replace("()", "")):
        operator = start + compared.start(1), start + compared.end(1)
        return Patch(kind, operator, OPPOSITE[compared[1]], about=place)
    if condition.startswith("!") and _OPERAND.fullmatch(condition[1:]):
        return Patch(kind, (start, start + 1), "", about=place)
    if _OPERAND.fullmatch(condition):
        return Patch(kind, place, "!", "")
    return Patch(kind, place, "!(", ")")


def _returned_values(code: str) -> Iterator[tuple[Span, bool]]:
    """Yields each value that is returned in one line, and whether it is declared as a number."""
    in_numeric_function = [False]
    head_start = 0
    for token in re.finditer(r"\breturn\b *([^;{}\r\n]*[^;{}\s])(?=\s*[;}])|[;{}]", code):
        head = code[head_start : token.start()]
        head_start = token.end()
        if token[1]:
            yield token.span(1), in_numeric_function[-1]
        elif token[0] == "{" and _CONTROL.match(head):
            in_numeric_function.append(in_numeric_function[-1])
        elif token[0] == "{":
            in_numeric_function.append(bool(_RETURNS_A_NUMBER.fullmatch(head)))
        elif token[0] == "}" and len(in_numeric_function) > 1:
            in_numeric_function.pop()


def _wrong_value(place: Span, source: str, code: str, is_number: bool) -> Patch | None:
    value = code[slice(*place)]
    if not value.strip('"'):
        is_plain = re.match(r'"(?!"")', source[slice(*place)])
        return wrong_string(place) if is_plain else None
    if _ONE_COMPARISON.fullmatch(value):
        return returning(place, "!(", ")")
    literal = wrong_literal(place, value)
    if literal is None and is_number and _SUM.fullmatch(value):
        return returning(place, "(", ") + 1")
    return literal
