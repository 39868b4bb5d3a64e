"""A search through a run: commands, outputs, messages and diffs. Its scans are for a thread."""

import re
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from stepwatch.errors import StepwatchError
from stepwatch.model.rows import Kind, Remark, Row, Step
from stepwatch.model.text import without_escapes
from stepwatch.model.verdicts import Verification
from stepwatch.ui.connection import Link
from stepwatch.ui.panes.details import details_of
from stepwatch.ui.text.lines import Line

T = TypeVar("T")
_BURST = 0.001
"""Seconds of work between pauses. With none, each step of a paint would wait for the GIL."""


def needle_for(words: str) -> re.Pattern[str] | None:
    """The words as they are. Case counts only if they have a capital."""
    flags = re.IGNORECASE if words == words.lower() else re.NOFLAG
    return re.compile(re.escape(words), flags) if words.strip() else None


def own_verification(link: Link, row: Row) -> Verification | None:
    """A tree's verdict is searched at the row that made the tree, not at each that kept it."""
    made_it = row.files or (isinstance(row, Remark) and row.kind == Kind.START)
    return link.run.ledger.judged(row.after) if made_it else None


def paced(items: Iterable[T], stop: threading.Event) -> Iterator[T]:
    rested = time.perf_counter()
    for item in items:
        if stop.is_set():
            return
        yield item
        if time.perf_counter() - rested > _BURST:
            time.sleep(_BURST / 5)
            rested = time.perf_counter()


class Search:
    def __init__(self, link: Link, words: str) -> None:
        self._link, self.words = link, words
        self._folds_case = words == words.lower()
        self._in_diff: dict[object, bool] = {}
        """By pair of trees, since each costs a run of git."""
        self.rows: set[Row] = set()
        """Those found so far."""
        self.progress: float | None = 0.0
        """The share of the rows that the count has been through; None once it is whole."""

    def _is_in(self, text: str) -> bool:
        return self.words in (text.lower() if self._folds_case else text)

    def _is_printed(self, output: str) -> bool:
        return self._is_in(without_escapes(output) if "\x1b" in output else output)

    def _has(self, row: Row) -> bool:
        details = details_of(self._link, row)
        names = (row.call.summary, row.tag) if isinstance(row, Step) else (row.text,)
        if any(map(self._is_in, (*names, details.input))) or self._is_printed(details.text):
            return True
        if verification := own_verification(self._link, row):
            shown = (result for result in verification.results.values() if not result.hidden)
            if any(self._is_printed("\n".join((*r.failed, r.output))) for r in shown):
                return True
        key = (details.trees, details.only) if details.trees else row
        if details.has_diff and key not in self._in_diff:
            with suppress(StepwatchError, OSError):  # Its pane says why it has no diff.
                self._in_diff[key] = any(
                    self._is_in(f"{file.old_path or ''}\n{file.path}")
                    or any(self._is_in(line[1:]) for hunk in file.hunks for line in hunk.lines)
                    for file in details.files(self._link)
                )
        return self._in_diff.get(key, False)

    def _look_at(self, row: Row) -> bool:
        if row not in self.rows and self._has(row):
            self.rows.add(row)
        return row in self.rows

    def first_row(self, rows: Iterable[Row], stop: threading.Event) -> Row | None:
        return next(filter(self._look_at, paced(rows, stop)), None)

    def count(self, rows: Sequence[Row], stop: threading.Event) -> None:
        for place, row in paced(enumerate(rows), stop):
            self._look_at(row)
            self.progress = place / len(rows)
        if not stop.is_set():
            self.progress = None

    def first_line(self, lines: Sequence[Line], among: range, stop: threading.Event) -> int | None:
        for index in paced(among, stop):
            if any(self._is_in(h.text) or self._is_in(h.whole) for h in lines[index].halves):
                return index
        return None
