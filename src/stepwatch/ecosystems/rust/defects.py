"""Defects for Rust. Tests in the same file, and the insides of macros, are left alone."""

import re
from collections.abc import Iterator

from stepwatch.ecosystems.defects.code import Code, code_of
from stepwatch.ecosystems.defects.edit import MISSING, DefectKind, Edit, Source
from stepwatch.ecosystems.defects.values import flipped, negated, wrong_literal

_TEST_ITEM = re.compile(r"#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?(?:test|bench|rstest)\b)")
_MACRO = re.compile(r"\b(?!(?:if|return|while|match|else|in)\b)\w+!\s*(?:\w+\s*)?[(\[{]")
_BLOCK = re.compile(r"(?:'\w+:\s*)?(?:if|match|for|while|loop|unsafe|fn|impl|struct|enum)\b|[{#]")
_BRACED_PATTERN = re.compile(r"(?:if let|while let|for) [^={]*?\{ *\}[ )]*(?:=|in)\s")
_NEVER = re.compile(r"(?:return|panic!|todo!|unimplemented!|unreachable!|loop\b|.*\bexit\()")
_CLOSURE = re.compile(r"\|\s*(?:->[^{;]*)?\{|\basync\b|\bfn\b|[(,=]\s*(?:move\s*)?\|")


def edits(source: Source) -> Iterator[Edit]:
    code = code_of(source.text, "rust")
    if re.search(r"#!\[cfg\(test\)\]", code.text):
        return
    yield _broken_import(source, code)
    apart = bytearray(len(code.text) + 1)
    for found in (*_TEST_ITEM.finditer(code.text), *_MACRO.finditer(code.text)):
        if not apart[found.start()]:
            opens = found.end() - 1 if found.re is _MACRO else code.find(found.start(), "{;")
            end = code.closing.get(opens, opens)
            apart[found.start() : end] = b"\1" * (end - found.start())
    yield from _conditions(source, code, apart)
    for found in re.finditer(r"\bfn\s+\w", code.text):
        if not apart[found.start()]:
            yield from _returns(source, code, found.start(), apart)


def _broken_import(source: Source, code: Code) -> Edit:
    """After the inner attributes and comments, and above the comments on the first item."""
    at = code.skip_space(0)
    while code.text.startswith("#![", at) and at + 2 in code.closing:
        at = code.skip_space(code.closing[at + 2] + 1)
    start = source.span(source.line_of(at))[0]
    while start and re.match(
        r"\s*///", source.text[slice(*source.span(source.line_of(start) - 1))]
    ):
        start = source.span(source.line_of(start) - 1)[0]
    return source.line_before(start, f"use {MISSING}::Missing;")


def _conditions(source: Source, code: Code, apart: bytearray) -> Iterator[Edit]:
    for found in re.finditer(r"(?<!#)\bif\b", code.text):
        if apart[found.start()]:
            continue
        end = code.find(found.end(), "{;,")
        outline = code.outline(found.end(), end)
        if "=>" in outline:  # The guard of an arm.
            end, outline = found.end() + outline.index("=>"), outline.partition("=>")[0]
        elif code.text[end : end + 1] != "{":
            continue
        unfinished = re.search(r"\b(?:let|match|unsafe|if)\b|[|&=!<>]\s*\Z", outline)
        if not unfinished:
            yield from flipped(source, code, *code.trimmed(found.end(), end))


def _returns(source: Source, code: Code, at: int, apart: bytearray) -> Iterator[Edit]:
    brace = code.find(at, "{;")
    head = code.outline(at, brace)
    arrow = re.match(r"fn\s+\w+\s*(?:<.*>)?\s*\( *\)\s*->", head.split("where")[0], re.DOTALL)
    if arrow is None or brace not in code.closing:
        return
    name = re.split(r"\bwhere\b", code.text[at + arrow.end() : brace])[0].strip()
    is_const = "const" in code.text[max(at - 20, 0) : at]
    close = code.closing[brace]
    spans = [_tail(code, brace + 1, close)]
    closure = _CLOSURE.search(code.text, brace, close)  # Its `return` has another type.
    for found in re.compile(r"\breturn\b").finditer(
        code.text, brace, closure.start() if closure else close
    ):
        if not apart[found.start()]:
            end = code.find(found.end(), ";,")
            spans += (
                [] if "::<" in code.outline(found.end(), end) else [code.trimmed(found.end(), end)]
            )
    for start, end in spans:
        text = code.text[start:end]
        if (
            text
            and not _NEVER.match(text)
            and (edit := _wrong(source, code, start, end, name, is_const))
        ):
            yield edit


def _tail(code: Code, start: int, close: int) -> tuple[int, int]:
    """The expression that a block ends in; empty if there is none."""
    while (semicolon := code.find(start, ";", close)) < close:
        start = semicolon + 1
    start, end = code.trimmed(start, close)
    while start < end and _BLOCK.match(code.text, start):
        if code.text[start] == "#" or _BRACED_PATTERN.match(code.outline(start, end)):
            return end, end
        after = start
        while True:
            after = code.skip_space(code.closing.get(code.find(after, "{", end), end) + 1)
            if not code.text.startswith("else", after):
                break
        if after >= end or code.text[after] in ".?":
            break
        start = after
    if re.match(r"[\w:]+!\s*\{", code.text[start:end]):
        return end, end
    return start, max(start, end)


def _wrong(
    source: Source, code: Code, start: int, end: int, name: str, is_const: bool
) -> Edit | None:
    text, kind = code.text[start:end], DefectKind.WRONG_RETURN
    if inner := re.fullmatch(
        r"(?:[\w:]*Result|Option)<\s*([&'\w ]+?)\s*(?:,.*)?>", name, re.DOTALL
    ):
        opens = re.match(r"(?:Ok|Some)\(", text)
        if opens and code.closing.get(start + opens.end() - 1) == end - 1:
            first, last = code.trimmed(start + opens.end(), end - 1)
            last -= code.text[last - 1] == ","
            if edit := _wrong(source, code, first, last, inner[1], is_const):
                return edit
    if name == "bool":
        return negated(kind, source, code, start, end)
    is_whole = re.fullmatch(r"[iu](?:8|16|32|64|128|size)", name)
    if (is_whole or name in ("f32", "f64")) and (edit := wrong_literal(source, code, start, end)):
        return edit
    # As an argument, `sum()` or `parse()` still learns its type from where its value goes.
    if is_whole:
        return source.around(kind, start, end, f"{name}::wrapping_add(", ", 1)")
    if re.fullmatch(r"&(?:'\w+ )?str", name):
        return wrong_literal(source, code, start, end)
    if is_const:
        return None
    if name in ("f32", "f64"):
        return source.around(kind, start, end, f"{name}::abs(", ") + 1.0")
    if name == "String":
        return source.around(kind, start, end, "{ let right: String = ", '; right + "wrong" }')
    if name.startswith("Option<") and text != "None":
        return source.around(kind, start, end, "if true { None } else { ", " }")
    if name.startswith("Vec<") and not re.fullmatch(r"Vec::new\(\)|vec!\[\s*\]", text):
        return source.around(kind, start, end, "if true { Vec::new() } else { ", " }")
    return None
