"""Who wrote each line of Aider's history.

The user's lines start with `####` and Aider's own messages with `>`. Both end in two spaces, which
tells them from the model's headings and quotes, and marks the end of a message of many lines.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

_END_MARK = "  "
_HEADING = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\s*$")


class EntryKind(Enum):
    START = auto()
    USER = auto()
    MODEL = auto()
    AIDER = auto()


class HistoryEntry(NamedTuple):
    kind: EntryKind
    text: str


class EntrySplitter:
    """Groups the history's lines into entries, each of one writer."""

    def __init__(self) -> None:
        self._kind: EntryKind | None = None
        self._lines: list[str] = []
        self._after_blank = True
        self._has_end_marks = False
        """Lines end in two spaces. False in a file whose trailing spaces were trimmed."""

    def is_whole(self, line: str) -> bool:
        """Whether a last line with no newline has been written to its end."""
        needs_mark = self._has_end_marks and line.startswith((">", "#"))
        return line.endswith(_END_MARK) or not needs_mark

    def read(self, line: str) -> Iterator[HistoryEntry]:
        """Takes a line, and yields the entries that it completes."""
        after_blank, self._after_blank = self._after_blank, not line.strip()
        heading = _HEADING.match(line)
        if heading:
            yield from self.flush()
            self._after_blank, self._has_end_marks = True, False
            yield HistoryEntry(EntryKind.START, heading[1])
            return
        if line.endswith(_END_MARK) and line.startswith(("> ", "#### ")):
            self._has_end_marks = True
            follows_marked = self._kind == EntryKind.AIDER and self._lines[-1].endswith(_END_MARK)
            if follows_marked and line.startswith(">"):
                yield from self.flush()
        if self._is_from_user(line, after_blank):
            if after_blank:
                yield from self.flush()
            self._kind = EntryKind.USER
            self._lines.append(line[5:].rstrip())
        elif self._starts_aider_message(line, after_blank):
            yield from self.flush()
            self._kind, self._lines = EntryKind.AIDER, [line[2:]]
            is_empty = line.endswith(_END_MARK) and not line[1:].strip()
            if _ends_message(line) or is_empty:
                yield from self.flush()
        else:
            yield from self._read_unprefixed(line, after_blank)

    def _read_unprefixed(self, line: str, after_blank: bool) -> Iterator[HistoryEntry]:
        """Takes a line that goes on with the open entry, or starts one with no prefix."""
        from_aider = self._kind == EntryKind.AIDER
        if self._awaits_more() or (from_aider and line.strip()):
            self._lines.append(line)
            if from_aider and _ends_message(line):
                yield from self.flush()
            return
        yield from self.flush()
        if not line.strip():
            return
        if after_blank:
            self._kind, self._lines = EntryKind.MODEL, [line]
        elif not line.endswith(_END_MARK):
            self._kind, self._lines = EntryKind.AIDER, [line]

    def _is_from_user(self, line: str, after_blank: bool) -> bool:
        if line[:5] not in ("####", "#### ") or not self._prefix_counts(line):
            return False
        return after_blank or self._kind == EntryKind.USER

    def _starts_aider_message(self, line: str, after_blank: bool) -> bool:
        if line[:2] not in (">", "> "):
            return False
        if after_blank:
            return self._prefix_counts(line)
        return not self._awaits_more()

    def _prefix_counts(self, line: str) -> bool:
        """Whether a line's prefix can be trusted not to be the model's own heading or quote."""
        return line.endswith(_END_MARK) or not self._has_end_marks or line.startswith("> Tokens: ")

    def _awaits_more(self) -> bool:
        """Whether the open entry is a reply, or a message of Aider's whose end mark is to come."""
        if self._kind == EntryKind.AIDER:
            return self._has_end_marks
        return self._kind == EntryKind.MODEL

    def flush(self) -> Iterator[HistoryEntry]:
        """Ends the open entry, and yields it."""
        kind, text = self._kind, "\n".join(self._lines).rstrip()
        self._kind, self._lines = None, []
        if kind:
            yield HistoryEntry(kind, text)


def _ends_message(line: str) -> bool:
    """Whether a line ends in exactly two spaces. More are padding within a message."""
    return line.endswith(_END_MARK) and bool(line[-3:-2].strip())
