"""Wrong values and flipped conditions, in the syntax that the languages with braces share."""

import re

from stepwatch.ecosystems.defects.code import Code
from stepwatch.ecosystems.defects.edit import DefectKind, Edit, Source

_OPPOSITE = {"===": "!==", "==": "!=", "<": ">=", ">": "<="}
_OPPOSITE |= {new: old for old, new in _OPPOSITE.items()}
_COMPARISON = re.compile(r"(?<=\s)(?:[=!]==?|[<>]=?)(?=\s)")
_OPERAND = re.compile(r"[\w$.:]+(?:(?:\( *\)|\[ *\])[\w$.]*)*")
_BINDS_LESS = re.compile(
    r"&&|\|\||\?(?!\.)|,|\s[&|^]\s|[^=!<>]=[^=]|\{|\b(?:and|or|if|match|yield)\b"
)


def flipped(source: Source, code: Code, start: int, end: int) -> list[Edit]:
    """The opposite of a condition, in the plainest spelling that is sure to be it."""
    outline, kind = code.outline(start, end), DefectKind.FLIPPED_CONDITION
    if outline in ("", "true", "false", "0", "1"):
        return []
    if found := comparison(outline):
        at = start + found.start()
        return [Edit(kind, at, at + len(found[0]), _OPPOSITE[found[0]], (start, end))]
    return [negated(kind, source, code, start, end)]


def negated(kind: DefectKind, source: Source, code: Code, start: int, end: int) -> Edit:
    outline = code.outline(start, end)
    if outline in ("true", "false"):
        return Edit(kind, start, end, "true" if outline == "false" else "false")
    if kind == DefectKind.FLIPPED_CONDITION and outline[0] == "!" and is_operand(outline[1:]):
        return Edit(kind, start, start + 1, "", (start, end))
    return source.around(kind, start, end, *(("!", "") if is_operand(outline) else ("!(", ")")))


def added(source: Source, code: Code, start: int, end: int, what: str) -> Edit:
    plain = is_operand(code.outline(start, end)) or is_string(code.text[start:end])
    left, right = ("", "") if plain else ("(", ")")
    return source.around(DefectKind.WRONG_RETURN, start, end, left, f"{right} + {what}")


def wrong_literal(source: Source, code: Code, start: int, end: int) -> Edit | None:
    """For a value whose own spelling shows its type."""
    text, kind = code.text[start:end], DefectKind.WRONG_RETURN
    if text in ("true", "false") or comparison(code.outline(start, end)):
        return negated(kind, source, code, start, end)
    if found := re.fullmatch(r"(-?)(0|[1-9]\d{0,17})(\.\d+)?", text):
        # Towards zero, so that it fits whatever type held the old one.
        whole = int(found[2]) - 1 if int(found[2]) else 1
        return Edit(kind, start, end, f"{found[1] * bool(whole)}{whole}{found[3] or ''}")
    if is_string(text) and source.text[start] in '"`' and source.text[start : start + 3] != '"""':
        return Edit(kind, start + 1, start + 1, "wrong ", (start, end))
    return None


def comparison(outline: str) -> re.Match[str] | None:
    """Its one operator, if the whole expression is one comparison."""
    found = [*_COMPARISON.finditer(outline)]
    return found[0] if len(found) == 1 and not _BINDS_LESS.search(outline) else None


def is_operand(outline: str) -> bool:
    return bool(_OPERAND.fullmatch(outline))


def is_string(code: str) -> bool:
    return bool(re.fullmatch(r'" *"', code))
