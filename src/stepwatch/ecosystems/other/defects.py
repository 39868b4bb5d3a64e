"""Defects for the languages with braces. No types are known but those that the file declares."""

import re
from collections.abc import Iterator

from stepwatch.ecosystems.defects import go, javascript, rust
from stepwatch.ecosystems.defects.code import Code, code_of
from stepwatch.ecosystems.defects.edit import MISSING, DefectKind, Edit, Source
from stepwatch.ecosystems.defects.values import flipped, wrong_literal

_IMPORTS = {
    # What a new first import looks like, and the line that it must follow if there is one.
    ".c .h .cc .cpp .cxx .hh .hpp .m .mm": (f'#include "{MISSING}.h"', ""),
    ".java .dart": (f"import {MISSING}.Missing;", r"\bpackage [\w.]+;"),
    ".kt .scala": (f"import {MISSING}.Missing", r"(?m)^package [\w.]+"),
    ".cs": (f"using {MISSING};", ""),
    ".swift": (f"import {MISSING}", ""),
    ".php": (f"require '{MISSING}.php';", r"(?s)<\?php(?:.*?\b(?:namespace|declare)\b[^;{]*;)*"),
}
_PATTERN_BINDS = re.compile(
    r"\b(?:instanceof|is|out|let|var|auto|case)\b|;|[\w>*&] +[*&]?\w+ *=[^=]"
)
_SUM = re.compile(r"[\w.\[\]() */+-]+")
_FUNCTION = re.compile(r"\b(?:(\w+) +|\w+[ >\]*&]+)[\w:]+\([^(){};]*\)[\w\s,]*\{|->|=>|\]\s*[({]")


def edits(suffix: str, source: Source) -> Iterator[Edit]:
    if suffix in (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"):
        yield from javascript.edits(source, suffix)
    elif suffix == ".go":
        yield from go.edits(source)
    elif suffix == ".rs":
        yield from rust.edits(source)
    for suffixes, (line, after) in _IMPORTS.items():
        if suffix in suffixes.split():
            code = code_of(source.text, suffix[1:] if suffix in (".php", ".dart") else "c")
            line = f"import '{MISSING}.dart';" if suffix == ".dart" else line
            yield _broken_import(source, code, line, after)
            yield from _like_c(source, code, narrows=suffix in (".kt", ".dart"))


def _broken_import(source: Source, code: Code, line: str, after: str) -> Edit:
    found = re.search(after, code.text[:5000]) if after else None
    if found is None:
        return source.line_before(0, line)
    space = " " if found[0].endswith((";", "php")) else "; "
    return Edit(DefectKind.BROKEN_IMPORT, found.end(), found.end(), space + line)


def _like_c(source: Source, code: Code, narrows: bool) -> Iterator[Edit]:
    for found in re.finditer(r"\bif\s*\(", code.text):
        close = code.closing.get(found.end() - 1)
        condition = code.text[found.end() : close]
        if close is None or _PATTERN_BINDS.search(condition) or (narrows and "null" in condition):
            continue
        # A variable that is assigned in the condition may be certain only one way round.
        if not re.search(r"[^=!<>]=[^=>]", condition):
            yield from flipped(source, code, *code.trimmed(found.end(), close))
    for found in re.finditer(r"\breturn\b", code.text):
        start, end = code.trimmed(found.end(), code.find(found.end(), ";\n"))
        ended = code.text[code.skip_space(end) :][:1] in (";", "}")
        if ended and (edit := wrong_literal(source, code, start, end)):
            yield edit
        elif ended and _SUM.fullmatch(code.text, start, end) and _returns_number(code, start):
            yield source.around(DefectKind.WRONG_RETURN, start, end, "(", ") + 1")


def _returns_number(code: Code, at: int) -> bool:
    """By the nearest function above, unless a lambda has begun since."""
    heads = [*_FUNCTION.finditer(code.text, max(at - 3000, 0), at)]
    heads = [head for head in heads if head[0] != "->" or code.text[head.start() - 1] == " "]
    if not heads or code.closing.get(heads[-1].end() - 1, 0) < at:
        return False
    return heads[-1][1] in ("int", "long", "float", "double", "size_t", "unsigned", "decimal")
