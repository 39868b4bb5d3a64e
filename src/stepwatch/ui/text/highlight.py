"""Syntax colours and word-level marks for the lines of a diff."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from pygments.token import Comment, Keyword, Literal, Name, Operator, String, is_token_subtype

if TYPE_CHECKING:
    from pygments.lexer import Lexer

Spans = list[tuple[int, int, str]]
"""Start, end, and the name of a colour in the theme."""

_COLOURS = (
    (Comment, "comment"),
    (String, "string"),
    (Literal, "number"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (Name.Function, "definition"),
    (Name.Class, "definition"),
    (Name.Tag, "definition"),
    (Name.Decorator, "builtin"),
    (Name.Builtin, "builtin"),
)
_WORD = re.compile(r"\w+|\s+|.")
_MAX_WORD_PAIRS = 20_000
"""Pairs of words, between the parts that two lines start and end with."""
_MAX_LEXED_LENGTH = 300
"""Longer lines are minified or data, and some lexers take very long over them."""


def lexer_for(path: str) -> "Lexer | None":
    """Finds a file's lexer. Pygments is slow at that, so it is asked once for each kind."""
    file = PurePosixPath(path)
    if file.suffix in ("", ".txt"):  # Such a file is known by its whole name.
        return _lexer_by_name(file.name)
    return _lexer_by_name(f"a{file.suffix}")


@lru_cache(maxsize=256)
def _lexer_by_name(name: str) -> "Lexer | None":
    from pygments.lexers import get_lexer_for_filename  # Slow to load.
    from pygments.util import ClassNotFound

    try:
        return get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        return None


def syntax_spans(lexer: "Lexer | None", lines: Sequence[str]) -> list[Spans]:
    """Colours lines together, so that a string or comment over several keeps its colour."""
    spans: list[Spans] = [[] for _ in lines]
    if lexer is None:
        return spans
    source = "".join(f"{line}\n" if len(line) <= _MAX_LEXED_LENGTH else "\n" for line in lines)
    row = column = 0
    for _, token, text in lexer.get_tokens_unprocessed(source):
        colour = next((name for kind, name in _COLOURS if is_token_subtype(token, kind)), None)
        for number, piece in enumerate(text.split("\n")):
            if number:
                row += 1
                column = 0
            if colour and piece and row < len(spans):
                spans[row].append((column, column + len(piece), colour))
            column += len(piece)
    return spans


def changed_words(line: str, other: str) -> list[tuple[int, int]]:
    """The stretches of `line` that `other` lacks; none if the two have little in common."""
    words = _WORD.findall(line)
    others = _WORD.findall(other)
    start = _common_start(words, others)
    end = _common_start(words[start:][::-1], others[start:][::-1])
    middle = words[start : len(words) - end]
    theirs = others[start : len(others) - end]
    if len(middle) * len(theirs) > _MAX_WORD_PAIRS:
        return []
    matcher = SequenceMatcher(None, middle, theirs, autojunk=False)
    shared = start + end + sum(block.size for block in matcher.get_matching_blocks())
    if 4 * shared < len(words) + len(others):
        return []
    starts = [0, *accumulate(map(len, words))][start:]
    changes = (code for code in matcher.get_opcodes() if code[0] in ("replace", "delete"))
    return [(starts[first], starts[last]) for _, first, last, _, _ in changes]


def _common_start(words: list[str], others: list[str]) -> int:
    """How many words both start with."""
    pairs = enumerate(zip(words, others, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(words), len(others)))


def partners(signs: str) -> dict[int, int]:
    """Pairs each removed line with the added line that took its place, both ways."""
    pairs = {}
    for block in re.finditer(r"(-+)\\?(\++)", signs):
        for old, new in zip(range(*block.span(1)), range(*block.span(2)), strict=False):
            pairs[old], pairs[new] = new, old
    return pairs
