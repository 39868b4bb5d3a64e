"""Defects for JavaScript, and for TypeScript, where they must leave the types as they were."""

import re
from collections.abc import Iterator

from stepwatch.ecosystems.defects.code import Code, code_of
from stepwatch.ecosystems.defects.edit import MISSING, DefectKind, Edit, Source
from stepwatch.ecosystems.defects.values import added, flipped, negated, wrong_literal

_NOTHING = ("", "undefined", "null")
_GOES_ON = re.compile(r"[.?:+*/%&|^<>=,(\[\"-]|!=|(?:instanceof|in|as|satisfies)\b")
_UNFINISHED = re.compile(r"(?:[.?:*/%&|^<=,!]|=>|\s>|(?<!\+)\+|(?<!-)-|\b(?:new|await|typeof))\Z")
_ORDERING = re.compile(r"\s[<>]=?\s")
_APART = re.compile(r"\bif\s*\((?:import\.meta\.(?:vitest|main)|require\.main ===? module)\)\s*\{")
_NAME = re.compile(
    r"(?<![\w$])(?<![^.]\.)(?!(?:true|false|null|undefined|typeof|instanceof|in)\b)"
    r"(?:this\.)?[A-Za-z_$][\w$]*"
)
_PLAIN_TEST = re.compile(
    r"!?[\w$.]+\.(?:includes|has|startsWith|endsWith|test|some)\( *\)"
    r"|!?[\w$.]+(?:\.size| % \d+)(?: [!=]==? \d+)?|[\w$.]+\.length [!=]==? 0"
)
_FUNCTION_HEAD = re.compile(
    r"(?:=>|\):[^;{}\n]{1,200}|\bfunction\b[^;{}\n]{0,200}"
    r"|\n[ \t]*(?!(?:if|for|while|switch|else|catch)\b)[\w ]{1,60}\([^;{}\n]{0,200}\)) ?\{"
)
_INNER = re.compile(r"=>\s*\{|\bfunction\b|\bclass\b|[{,]\s*[\w$ ]+\([^()]*\)[^;(){}]*\{")
_NAMED_ARROW = re.compile(
    r"^(?:export )?(?:(?:const|let|var) )?[\w$.]+ = (?:async )?"
    r"(?:\([^()\n]*\)|[\w$]+) => (?=[^\s{])",
    re.MULTILINE,
)
_TYPED_BODY = re.compile(r"\)\s*:\s*(number|string|boolean)\s*(?:=>\s*)?\{")


def edits(source: Source, suffix: str) -> Iterator[Edit]:
    code, typed = code_of(source.text, "javascript"), "t" in suffix
    if typed and re.search(r"(?m)^declare (?:module|global)\b", code.text):
        return
    yield _broken_import(source, code, suffix)
    tests = [(f.start(), code.closing.get(f.end() - 1, 0)) for f in _APART.finditer(code.text)]
    arrows = () if typed else _arrows(code)
    for edit in (*_conditions(source, code, typed), *_returns(source, code, typed), *arrows):
        if not any(start <= edit.start <= end for start, end in tests):
            yield edit


def _broken_import(source: Source, code: Code, suffix: str) -> Edit:
    """A new one, as a compiler drops an import that is only used for its types."""
    is_module = re.search(r"(?m)^\s*(?:import\b(?!\s*\()|export\b)", code.text)
    module = suffix in (".mjs", ".mts") or (is_module and suffix != ".cjs")
    line = f'import "./{MISSING}.js";' if module else f'require("./{MISSING}.js");'
    # After a `#!` line, the comments that may configure a tool, and the directives.
    head = re.match(r"(?:#![^\n]*)?(?:\s*+(?:\" *\"|' *');?(?=[ \t]*[\r\n]))*\s*", code.text)
    at = head.end() if head else 0
    start = source.span(source.line_of(at))[0]
    if source.text[start:at].strip():
        return Edit(DefectKind.BROKEN_IMPORT, at, at, f"{line} ")
    return source.line_before(start, line)


def _conditions(source: Source, code: Code, typed: bool) -> Iterator[Edit]:
    for found in re.finditer(r"(?<![\w$.#])if\s*\(", code.text):
        close = code.closing.get(found.end() - 1)
        if close is None or not _starts_statement(code, found.start()):
            continue
        start, end = code.trimmed(found.end(), close)
        if not (typed and _narrows(code, start, end)):
            yield from flipped(source, code, start, end)


def _narrows(code: Code, start: int, end: int) -> bool:
    """Whether the code after a condition may rely on what it says about a type."""
    condition = code.text[start:end]
    if _ORDERING.search(code.outline(start, end)) and not re.search(r"&&|\|\||\?", condition):
        return False
    if re.search(r"[^=!<>]=[^=>]", condition):
        return True
    above, below = code.text[max(start - 5000, 0) : start], code.text[end : _scope_end(code, start)]
    of_types = re.search(r"\b(?:typeof|instanceof|in|null|undefined)\b|\?\.", condition)
    compared_again = "==" in condition and "==" in below
    if not of_types and _PLAIN_TEST.fullmatch(code.outline(start, end)):
        return compared_again
    for name in set(_NAME.findall(condition)):
        word = rf"(?<![\w$])(?<![^.]\.){re.escape(name)}(?![\w$])"
        declared = re.findall(rf"{word}(\??: [^,;=)\n]+)", above)
        is_plain = declared and declared[-1].strip() in (": number", ": string", ": boolean")
        if re.search(word, below) and (of_types or compared_again or not is_plain):
            return True
    # A constant may stand for a test of a type, as in `const isText = typeof x === "string"`.
    tests = (
        rf"\bconst {re.escape(n)} = .*(?:[=!]=|instanceof|\bis[A-Z])"
        for n in _NAME.findall(condition)
    )
    return any(re.search(test, above) for test in tests)


def _scope_end(code: Code, at: int) -> int:
    """Where the enclosing function ends, or else the file."""
    heads = [*_FUNCTION_HEAD.finditer(code.text, max(at - 20_000, 0), at)]
    ends = (code.closing.get(head.end() - 1, 0) for head in reversed(heads))
    return next((end for end in ends if end > at), len(code.text))


def _starts_statement(code: Code, at: int) -> bool:
    """Not so in the text between two tags."""
    before = code.text[max(at - 200, 0) : at].rstrip(" \t")
    return not before or before.endswith((";", "{", "}", ")", "\n", "\r", "else", ":"))


def _returns(source: Source, code: Code, typed: bool) -> Iterator[Edit]:
    declared = _declared(code) if typed else []
    kind = DefectKind.WRONG_RETURN
    for found in re.finditer(r"(?<![\w$.#])return\b(?![ \t]*[:=,}.\r\n])", code.text):
        start, end = code.trimmed(found.end(), _statement_end(code, found.end()))
        text = code.text[start:end]
        if (
            text in _NOTHING
            or text.startswith("void")
            or not _starts_statement(code, found.start())
        ):
            continue
        if code.text[start] == "(" and code.text[code.skip_space(end) :][:1] == "{":
            continue  # A method with this name.
        if "<" in code.outline(start, end).replace(" < ", "").replace(" <= ", "") and (
            code.text[start] == "<" or "\n" in text or "," in code.outline(start, end)
        ):
            continue  # Tags or type arguments, whose end is not known.
        inside = [name for first, last, name in declared if first < start < last]
        name = inside[-1] if inside else ""
        if name == "boolean":
            yield negated(kind, source, code, start, end)
        elif name in ("number", "string"):
            yield added(source, code, start, end, "1" if name == "number" else '"wrong"')
        elif not typed and (edit := wrong_literal(source, code, start, end)):
            yield edit
        elif not typed:
            yield Edit(kind, start, end, "undefined", (start, end))
        else:
            # The old value stays in, for its type and for the names that it uses.
            yield source.around(kind, start, end, "Math.PI ? (undefined as never) : ", "")


def _arrows(code: Code) -> Iterator[Edit]:
    """Named functions whose body is one expression."""
    for found in _NAMED_ARROW.finditer(code.text):
        start, end = code.trimmed(found.end(), _statement_end(code, found.end()))
        if code.text[start:end] not in _NOTHING and not re.search(
            r",|<\w|</", code.outline(start, end)
        ):
            yield Edit(DefectKind.WRONG_RETURN, start, end, "undefined", (start, end))


def _declared(code: Code) -> list[tuple[int, int, str]]:
    """The bodies that declare a plain type, each followed by those of the functions inside it."""
    bodies = []
    for found in _TYPED_BODY.finditer(code.text):
        start, end = found.end() - 1, code.closing.get(found.end() - 1, 0)
        bodies.append((start, end, found[1]))
        if inner := _INNER.search(code.text, start + 1, end):
            bodies.append((inner.start(), end, ""))
    return sorted(bodies)


def _statement_end(code: Code, at: int) -> int:
    """Without a semicolon it ends with its line, unless that or the next one says otherwise."""
    while True:
        end = code.find(at, ";\n")
        if code.text[end : end + 1] != "\n":
            return end
        following = code.skip_space(end)
        unfinished = _UNFINISHED.search(code.text[max(end - 200, 0) : end].rstrip())
        if not (unfinished or _GOES_ON.match(code.text, following)):
            return end
        at = following
