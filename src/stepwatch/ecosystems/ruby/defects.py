"""Defects for Ruby, on single lines only: its statements cannot be delimited without a parser."""

import re
from collections.abc import Iterator

from stepwatch.ecosystems.defects.code import code_of
from stepwatch.ecosystems.defects.edit import MISSING, DefectKind, Edit, Source


def edits(source: Source) -> Iterator[Edit]:
    code = code_of(source.text, "ruby")
    first = source.span(source.line_of(code.skip_space(0)))[0]
    yield source.line_before(first, f'require "{MISSING}"')
    for found in re.finditer(r"(?<![\w.:@$])(if|unless|elsif) +(?=\S)", code.text):
        start, end = code.trimmed(found.end(), code.find(found.end(), ";\n"))
        outline = code.outline(start, end)
        if re.search(r"\b(?:then|do|if|unless)\b|__FILE__|(?:[,.\\|&=<>+*-]|and|or)\Z", outline):
            continue
        if outline and not code.text.startswith((".", "&."), code.skip_space(end)):
            yield source.around(DefectKind.FLIPPED_CONDITION, start, end, "!(", ")")
    explicit = r"(?<![\w.:])return +([^\n;]+?)(?= +(?:if|unless) |[ \r]*$)"
    last = (
        r"(?<![,.\\|&=<>+*({\[-])\r?\n( *)  "
        r"(?!end\b|raise\b|return\b)([^\s.&)\]}][^\n;]*?)[ \r]*\n\1end\b"
    )
    for found in re.finditer(explicit, code.text, re.MULTILINE):
        yield from _wrong(code.text, *found.span(1))
    for found in re.finditer(last, code.text):
        opener = code.text.rfind(f"\n{found[1]}def ", 0, found.start() + 1)
        is_last = opener >= 0 and f"\n{found[1]}end" not in code.text[opener : found.start()]
        if is_last and not code.text.startswith("def initialize", opener + 1 + len(found[1])):
            yield from _wrong(code.text, *found.span(2))


def _wrong(code: str, start: int, end: int) -> Iterator[Edit]:
    text = code[start:end]
    balanced = all(text.count(a) == text.count(b) for a, b in ("()", "[]", "{}"))
    unfinished = re.search(r"\bdo\b|[,.\\|&=<>+*-]\Z", text) or text.count('"') % 2
    if text != "nil" and balanced and not unfinished and len(text) < 200:
        yield Edit(DefectKind.WRONG_RETURN, start, end, "true" if text == "false" else "nil")
