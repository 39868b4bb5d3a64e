"""Cuts Rust source into its items, which is as far as finding the tests needs to go."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_LITERAL = re.compile(
    r"//[^\n]*|/\*|(?<!\w)[bc]?r(#*)\".*?\"\1|\"(?:[^\"\\]|\\.)*+\""
    # A lifetime has no closing quote.
    r"|'(?:[^'\\\n]|\\(?:u\{\w*\}|x\w\w|.))'",
    re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_EDGE = re.compile(r"[][(){};]")
_ATTRIBUTE = re.compile(r"\s*#\s*(!?)\s*\[")
_HEAD = re.compile(
    r"\s*(?:pub\s*(?:\([^)]*\))?\s*)?(?:(?:default|async|unsafe|const(?=\s+(?:fn|async|unsafe|extern))"
    r"|extern(?!\s+crate)(?:\s*\"[^\"]*\")?)\s+)*"
    r"(?:(mod|fn|struct|enum|union|trait|type|const|static|macro_rules\s*!)\s*(?:mut\s+)?"
    r"(?<!\w)([\w#]+)|(use)\b)?"
)
_TO_SEMICOLON = ("use", "const", "static", "type")


@dataclass(frozen=True)
class Item:
    start: int
    """At its first attribute, or at its doc comment."""
    end: int
    attributes: str
    """With no white space, and strings blanked."""
    code: str
    """The rest, with comments and strings blanked."""
    kind: str
    name: str

    @property
    def body(self) -> tuple[int, int] | None:
        """Where the items of an inline module lie."""
        if self.kind != "mod" or not self.code.endswith("}"):
            return None
        return self.end - len(self.code) + self.code.index("{") + 1, self.end - 1


def masked(text: str) -> str:
    """As long as the text, with comments and what is inside of literals turned to spaces."""
    parts: list[str] = []
    at = 0
    while found := _LITERAL.search(text, at):
        end = _comment_end(text, found.start()) if found[0] == "/*" else found.end()
        size = end - found.start()
        blank = " " * size if found[0][0] == "/" else f'"{" " * (size - 2)}"'
        parts += text[at : found.start()], blank
        at = end
    return "".join(parts) + text[at:]


def _comment_end(text: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(text, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(text)


def items(text: str, code: str) -> Iterator[Item]:
    """`code` is the masked text. An inner attribute is an item with no code."""
    at = 0
    while found := re.compile(r"[^\s;]").search(code, at):
        start = head = found.start()
        while attribute := _ATTRIBUTE.match(code, head):
            head = _end(code, attribute.end() - 1, "]")
            if attribute[1]:
                break
        words = _HEAD.match(code, head)
        assert words
        kind, name = words[1] or words[3] or "", words[2] or ""
        end = head if attribute else _end(code, head, ";" if kind in _TO_SEMICOLON else ";}")
        attributes = "".join(code[start:head].split())
        named = ("", "") if attribute else (kind, name)
        yield Item(_with_docs(text, at, start), end, attributes, code[head:end], *named)
        at = end


def _end(code: str, start: int, closers: str) -> int:
    depth = 0
    for edge in _EDGE.finditer(code, start):
        depth += (edge[0] in "([{") - (edge[0] in ")]}")
        if depth <= 0 and edge[0] in closers:
            return edge.end()
    return len(code)


def _with_docs(text: str, after: int, start: int) -> int:
    """A doc comment that lost its item would not compile."""
    docs = re.compile(r"(?<!/)(?:///(?!/)|/\*\*(?![*/]))").search(text, after, start)
    if docs and not text[max(text.rfind("\n", after, docs.start()), after) : docs.start()].strip():
        return docs.start()
    return start
