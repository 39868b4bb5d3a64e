"""Text from a run, in Markdown that shows it and does nothing else.

A backslash does not keep GitHub from making a mention or a reference, so all that is not a plain
word goes into a code span or a fence, where nothing is interpreted.
"""

import re
from collections.abc import Iterable
from itertools import groupby

from stepwatch.model.text import inert, one_line

_PLAIN = re.compile(r"[(\"']{0,2}[^\W_]+(?:['’-][^\W\d_]+|(?<=\d),\d{3})*%?[)\"',.;:?]{0,3}")
_COMMIT = re.compile(r"[0-9a-fA-F]{7}")
_TICKS = re.compile("`+")
_TICKS_MOST = 20
"""GitHub's parser gives up on very long runs of backticks."""


def _enclosed(text: str, least: int) -> tuple[str, str]:
    text = re.sub(f"(`{{{_TICKS_MOST}}})`+", r"\1…", text)
    return text, "`" * max([least, *(len(run) + 1 for run in _TICKS.findall(text))])


def code(text: str, limit: int = 200) -> str:
    """One line. It must not start a line of the document, nor stand in a table."""
    text, ticks = _enclosed(" ".join(one_line(text, limit).split()) or " ", 1)
    pad = " " * ("`" in text)
    return f"{ticks}{pad}{text}{pad}{ticks}"


def prose(text: str, limit: int = 400) -> str:
    """A sentence. It must not start a line of the document either."""
    runs = groupby(one_line(text, limit).split(), _is_plain)
    return " ".join(" ".join(run) if plain else _in_sentence(" ".join(run)) for plain, run in runs)


def _is_plain(word: str) -> bool:
    is_link = word.lower().lstrip("(\"'").startswith("www.")
    return bool(_PLAIN.fullmatch(word)) and not _COMMIT.search(word) and not is_link


def _in_sentence(words: str) -> str:
    inner = words[:-1] if words[-1] in ".,:" and len(words) > 1 else words
    return code(inner, len(inner) + 1) + words[len(inner) :]


def fence(lines: Iterable[str], language: str = "text") -> str:
    text, ticks = _enclosed(inert("\n".join(lines)), 3)
    return f"{ticks}{language}\n{text}\n{ticks}"
