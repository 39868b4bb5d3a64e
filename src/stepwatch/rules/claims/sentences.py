"""Splits a closing message into the statements of its prose."""

import re
from collections.abc import Iterator

from msgspec import Struct

from stepwatch.model.text import one_line
from stepwatch.rules.claims import phrases

_MAX_SENTENCE_LENGTH = 400
_MAX_CLAUSE_LENGTH = 60
_SENTENCE_END = re.compile(r"[ \t](?<=[.!?].)[ \t]*")
_BULLET = re.compile(
    r"[\s#|•*+-]*(?:\d{1,3}[.)] )?(?:\[[xX]\] )?(?:[^\w\s`\"'(]\ufe0f? ?)?(?:THOUGHT: ?)?"
)
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_QUOTED = re.compile(r'`[^`]*`|"[^"]*"|“[^“”]*”')
_CLAUSE_END = re.compile(r"[;:] |, | [—–-]{1,2} |—| \(|\)| but | and (?=all |the |every)| so ")


class Sentence(Struct, frozen=True):
    """One statement of a message."""

    text: str
    plain: str
    """The same length, in lower case, with quotations and code blanked out."""

    def clause_around(self, match: re.Match[str]) -> str:
        """Gives the clause that holds a match in `plain`, short enough to be quoted."""
        start, end = 0, len(self.text)
        for cut in _CLAUSE_END.finditer(self.plain):
            if cut.end() <= match.start():
                start = cut.end()
            elif cut.start() >= match.end():
                end = cut.start()
                break
        if match.end() - start > _MAX_CLAUSE_LENGTH:
            start = match.start()
        words = self.text[start:end].replace("`", "").strip(" .!:,|✅✓✔🎉")
        if len(words) > _MAX_CLAUSE_LENGTH:
            words = words[: _MAX_CLAUSE_LENGTH - 1].rsplit(" ", 1)[0] + "…"
        return one_line(words, _MAX_CLAUSE_LENGTH)


def sentences_of(message: str) -> list[Sentence]:
    """Gives a message's statements, without code blocks, quotations and questions."""
    sentences = []
    for line in _prose_lines(message):
        for part in _SENTENCE_END.split(line):
            text = _statement(part[:_MAX_SENTENCE_LENGTH])
            if text:
                sentences.append(Sentence(text, _plain(text)))
    return sentences


def _prose_lines(message: str) -> Iterator[str]:
    is_in_code_block = False
    for line in message.replace("’", "'").replace("**", "").splitlines():
        start = line.lstrip()
        if start.startswith(("```", "~~~")):
            if line.count("```") < 2:
                is_in_code_block = not is_in_code_block
        elif start and not is_in_code_block and not start.startswith(">"):
            yield line


def _statement(text: str) -> str:
    """Strips a sentence of its bullet, the targets of its links, and a question at its end."""
    if "](" in text:
        text = _LINK.sub(r"\1", text)
    text = text.rstrip()
    bullet = _BULLET.match(text)
    if bullet:
        text = text[bullet.end() :]
    if text.endswith("?"):
        return max(text.rpartition(mark)[0] for mark in (" — ", " - ", "; "))
    return text


def _plain(text: str) -> str:
    text = _QUOTED.sub(_blanked, text)
    return text.replace("İ", "i").lower()  # No other letter has a longer lower case.


def _blanked(quote: re.Match[str]) -> str:
    """Gives blanks of a quotation's length. A test command becomes "tests", and a count stays."""
    length, inside = len(quote[0]), quote[0][1:-1]
    if quote[0].startswith("`"):
        if phrases.TEST_COMMAND.search(inside):
            return " tests".rjust(length, "_")[-length:]
        if inside[:1].isdigit():
            return f" {inside} "
    return "_" * length
