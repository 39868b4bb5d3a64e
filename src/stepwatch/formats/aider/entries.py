"""Who wrote each line of Aider's history.

The user's lines start with `####` and Aider's own messages with `>`. Both end in two spaces, which
tells them from the model's headings and quotes, and marks the end of a message of many lines.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

_HEADING = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\s*$")


class Author(Enum):
    START = auto()
    USER = auto()
    MODEL = auto()
    AIDER = auto()


class HistoryEntry(NamedTuple):
    by: Author
    text: str


class EntrySplitter:
    def __init__(self) -> None:
        self._by: Author | None = None
        self._lines: list[str] = []
        self._after_blank = True
        self._marked = False
        """False in a file whose trailing spaces were trimmed."""

    def is_whole(self, line: str) -> bool:
        return not (self._marked and line.startswith((">", "#"))) or line.endswith("  ")

    def read(self, line: str) -> Iterator[HistoryEntry]:
        after_blank, self._after_blank = self._after_blank, not line.strip()
        if heading := _HEADING.match(line):
            yield from self.flush()
            self._after_blank, self._marked = True, False
            yield HistoryEntry(Author.START, heading[1])
            return
        ends = line.endswith("  ")
        is_last = ends and bool(line[-3:-2].strip())  # More spaces are padding within a message.
        user, aider = line == "####" or line.startswith("#### "), line[:2] in (">", "> ")
        if self._by == Author.AIDER and self._lines[-1].endswith("  ") and aider and ends:
            yield from self.flush()
        self._marked |= ends and (user or aider)
        sure = ends or not self._marked or line.startswith("> Tokens: ")
        is_free = self._by in (None, Author.USER) or (self._by == Author.AIDER and not self._marked)
        if user and sure and (after_blank or self._by == Author.USER):
            if self._by != Author.USER or after_blank:
                yield from self.flush()
            self._by = Author.USER
            self._lines.append(line[5:].rstrip())
        elif aider and ((is_free and (sure or not after_blank)) or (sure and after_blank)):
            yield from self.flush()
            self._by, self._lines = Author.AIDER, [line[2:]]
            if is_last or (ends and not line[1:].strip()):
                yield from self.flush()
        elif not is_free or (self._by == Author.AIDER and line.strip()):
            self._lines.append(line)
            if self._by == Author.AIDER and is_last:
                yield from self.flush()
        else:
            yield from self.flush()
            if line.strip() and (after_blank or not ends):
                self._by, self._lines = Author.MODEL if after_blank else Author.AIDER, [line]

    def flush(self) -> Iterator[HistoryEntry]:
        by, text = self._by, "\n".join(self._lines).rstrip()
        self._by, self._lines = None, []
        if by:
            yield HistoryEntry(by, text)
