"""Puts text from a run into Markdown that shows it and does nothing else.

A backslash does not keep GitHub from making a mention or a reference, so all that is not a plain
word goes into a code span or a fence, where nothing is interpreted.
"""

import re
from collections.abc import Iterable
from itertools import groupby

from stepwatch.model.text import inert, one_line

MAX_BACKTICKS = 20
"""GitHub's parser gives up on very long runs of backticks."""
_PLAIN_WORD = re.compile(r"[(\"']{0,2}[^\W_]+(?:['’-][^\W\d_]+|(?<=\d),\d{3})*%?[)\"',.;:?]{0,3}")
_COMMIT_ID = re.compile(r"[0-9a-fA-F]{7}")
_BACKTICKS = re.compile("`+")


def code(text: str, limit: int = 200) -> str:
    """Returns the start of a text as a code span, which must not start a line or be in a table."""
    line = " ".join(one_line(text, limit).split())
    line, delimiter = _with_delimiter(line or " ", 1)
    if "`" in line:
        line = f" {line} "
    return f"{delimiter}{line}{delimiter}"


def prose(text: str, limit: int = 400) -> str:
    """Returns a sentence with all but its plain words in code spans. It must not start a line."""
    parts = []
    for is_plain, run in groupby(one_line(text, limit).split(), _is_plain):
        words = " ".join(run)
        parts.append(words if is_plain else _code_in_sentence(words))
    return " ".join(parts)


def fence(lines: Iterable[str], language: str = "text") -> str:
    """Returns lines as a fenced block that none of them can close."""
    text, delimiter = _with_delimiter(inert("\n".join(lines)), 3)
    return f"{delimiter}{language}\n{text}\n{delimiter}"


def _with_delimiter(text: str, shortest: int) -> tuple[str, str]:
    """Returns a text with its longest runs of backticks cut, and a run longer than any in it."""
    text = re.sub(f"(`{{{MAX_BACKTICKS}}})`+", r"\1…", text)
    longest = max(map(len, _BACKTICKS.findall(text)), default=0)
    return text, "`" * max(shortest, longest + 1)


def _is_plain(word: str) -> bool:
    """Whether GitHub makes nothing of a word: no markup, link, mention or reference."""
    if _COMMIT_ID.search(word) or word.lower().lstrip("(\"'").startswith("www."):
        return False
    return bool(_PLAIN_WORD.fullmatch(word))


def _code_in_sentence(words: str) -> str:
    """Returns words as a code span, with the sentence's punctuation left outside it."""
    if len(words) > 1 and words[-1] in ".,:":
        return code(words[:-1], len(words)) + words[-1]
    return code(words, len(words) + 1)
