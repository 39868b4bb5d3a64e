"""Defects for Go. Every name stays in use, since the compiler refuses one that is not."""

import re
from collections.abc import Iterator

from stepwatch.ecosystems.defects.code import Code, code_of
from stepwatch.ecosystems.defects.edit import MISSING, DefectKind, Edit, Source
from stepwatch.ecosystems.defects.values import added, flipped, negated, wrong_literal

_NUMBER = re.compile(r"u?int(?:8|16|32|64)?|float(?:32|64)|byte|rune|time\.Duration")
_CONSTANT = re.compile(r"(?:\w+\.)?(?:[A-Z]|max|min)\w*|.*(?:<<|\^|Max|max).*|[\d'].*", re.DOTALL)
_TYPE_WORDS = ("chan", "func", "map", "struct", "interface")


def edits(source: Source) -> Iterator[Edit]:
    code = code_of(source.text, "go")
    package = re.search(r"(?m)^package[ \t]+\w+", code.text)
    if package is None:
        return
    yield Edit(DefectKind.BROKEN_IMPORT, package.end(), package.end(), f'; import _ "{MISSING}"')
    yield from _conditions(source, code)
    functions, inside = [*_functions(code)][::-1], []
    for found in re.finditer(r"\breturn[ \t]+(?=[^\s;}])", code.text):
        while functions and functions[-1][0] < found.start():
            inside.append(functions.pop())
        while inside and inside[-1][1] < found.start():
            inside.pop()
        if inside:
            yield from _wrong_return(source, code, found.end(), inside[-1][2])


def _conditions(source: Source, code: Code) -> Iterator[Edit]:
    for found in re.finditer(r"\bif\b", code.text):
        start, brace = found.end(), code.find(found.end(), "{")
        # A brace that is followed by more of the line opens a literal: `x == []int{1}[0] {`.
        close = code.closing.get(brace)
        if close is None or not re.match(
            r"[ \t]*(?:[\r\n};]|else\b|\Z)", code.text[close + 1 : close + 40]
        ):
            continue
        if (
            code.text[close + 1 : close + 2] == ";"
            or ":=" in code.outline(start, brace).split(";")[-1]
        ):
            continue
        semicolon = code.find(start, ";", brace)
        start = semicolon + 1 if semicolon < brace else start
        yield from flipped(source, code, *code.trimmed(start, brace))


def _functions(code: Code) -> Iterator[tuple[int, int, list[str]]]:
    """Each body's start and end, with the types of its results."""
    for found in re.finditer(r"\bfunc\b", code.text):
        brace = code.find(found.end(), "{\n,=")
        while re.search(r"(?:struct|interface) ?\Z", code.text[max(brace - 10, 0) : brace]):
            brace = code.find(code.closing.get(brace, len(code.text) - 1) + 1, "{\n,=")
        if code.text[brace : brace + 1] != "{" or brace not in code.closing:
            continue
        if re.search(r"(?:\)|\]|chan) ?\Z", code.text[max(found.start() - 5, 0) : found.start()]):
            continue  # A type, in the results of another function or in a literal.
        head = code.outline(found.end(), brace)
        declares = found.start() == 0 or code.text[found.start() - 1] == "\n"
        name = r"(?:\( *\) *(?=\w+ *[(\[]))?\w+ *(?:\[ *\])?" if declares else ""
        if signature := re.match(rf" *{name}\( *\)", head):
            start, end = code.trimmed(found.end() + signature.end(), brace)
            yield brace, code.closing[brace], _results(code, start, end)


def _results(code: Code, start: int, end: int) -> list[str]:
    if code.text[start] != "(":
        return [code.text[start:end]]
    parts = [code.text[a:b] for a, b in _split(code, start + 1, end - 1)]
    pairs = [part.split(None, 1) for part in parts]
    if not any(
        len(pair) == 2 and pair[0].isidentifier() and pair[0] not in _TYPE_WORDS for pair in pairs
    ):
        return parts
    types: list[str] = []
    for pair in reversed(pairs):  # In `a, b int` the first takes the type of the second.
        types.append(pair[1] if len(pair) == 2 else "".join(types[-1:]))
    return types[::-1]


def _split(code: Code, start: int, end: int) -> list[tuple[int, int]]:
    spans = []
    while code.skip_space(start) < end:
        comma = code.find(start, ",", end)
        spans.append(code.trimmed(start, comma))
        start = comma + 1
    return spans


def _wrong_return(source: Source, code: Code, start: int, types: list[str]) -> Iterator[Edit]:
    end = code.find(start, ";\n")
    while end < len(code.text) and re.search(r"[,.+*/&|<>=%-]\s*\Z", code.text[start:end][-200:]):
        end = code.find(end + 1, ";\n")
    values = _split(code, start, end)
    if len(values) != len(types):
        return
    pairs = list(zip(values, types, strict=True))
    if types[-1:] == ["error"] and code.text[slice(*values[-1])] != "nil":
        # Beside an error nobody looks at the other values, so it is the error that goes.
        made = re.match(
            r"(?:errors\.New|fmt\.Errorf)\(|&?\w+\{|(?:\w+\.)?[eE]rr\w*$",
            code.text[slice(*values[-1])],
        )
        is_checked = re.search(r"!= nil \{\s*return[ \t]+\Z", code.text[max(start - 80, 0) : start])
        if made and (made[0] != "err" or is_checked):
            yield source.around(DefectKind.WRONG_RETURN, *values[-1], "[]error{nil, ", "}[0]")
            return
    for (first, last), name in pairs:
        if edit := _wrong_value(source, code, first, last, name):
            yield edit
            return


def _wrong_value(source: Source, code: Code, start: int, end: int, name: str) -> Edit | None:
    text, kind = code.text[start:end], DefectKind.WRONG_RETURN
    if name == "bool":
        return negated(kind, source, code, start, end)
    if name == "string":
        return added(source, code, start, end, '"wrong"')
    if _NUMBER.fullmatch(name):
        if edit := wrong_literal(source, code, start, end):
            return edit
        # One more than a constant may not fit its type, and the compiler would see that.
        fits = name in ("int", "float64", "time.Duration") and "ax" not in text and "<<" not in text
        if fits or not _CONSTANT.fullmatch(text):
            return added(source, code, start, end, "1")
        return None
    if name in ("error", "") or text == "nil" or re.fullmatch(r"[\w.]+\{\s*\}|0|\"\"", text):
        return None
    if (
        "\n" in name
        or '"' in name
        or re.search(rf"\b{re.escape(name.lstrip('*[]'))}\b(?![{{(.])", text)
    ):
        return None  # A variable may hide the name of the type.
    return source.around(kind, start, end, f"[2]{name}{{", "}[1]")
