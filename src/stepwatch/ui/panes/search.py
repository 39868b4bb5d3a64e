"""A search through a run: commands, outputs, messages and diffs."""

import asyncio
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from stepwatch.errors import StepwatchError
from stepwatch.model.diffs import FileDiff
from stepwatch.model.rows import Remark, RemarkKind, Row, Step
from stepwatch.model.run import Run
from stepwatch.model.text import without_escapes
from stepwatch.model.verdicts import Verification
from stepwatch.ui.connection import RunConnection
from stepwatch.ui.keys.keymap import Keymap
from stepwatch.ui.panes.details import RowDetails, details_of
from stepwatch.ui.text.cursor_view import CursorView
from stepwatch.ui.text.lines import ScreenLine

T = TypeVar("T")
_BURST_SECONDS = 0.001
"""Of work between pauses. With no pause, each step of a paint would wait for the GIL."""
_PROGRESS_SECONDS = 0.2


def own_verification(run: Run, row: Row) -> Verification | None:
    """The verification of the tree that this row made. A row that only kept a tree has none."""
    is_start = isinstance(row, Remark) and row.kind == RemarkKind.START
    if row.files or is_start:
        return run.verdicts.judged(row.after)
    return None


def _paced(items: Iterable[T], stop: threading.Event) -> Iterator[T]:
    """Yields the items with short pauses, until `stop` is set."""
    rested_at = time.perf_counter()
    for item in items:
        if stop.is_set():
            return
        yield item
        if time.perf_counter() - rested_at > _BURST_SECONDS:
            time.sleep(_BURST_SECONDS / 5)
            rested_at = time.perf_counter()


class TextSearch:
    """One search for some words. Its scans block, and so are for a thread."""

    def __init__(self, connection: RunConnection, keymap: Keymap, words: str) -> None:
        self._connection = connection
        self._keymap = keymap
        self.words = words
        self._ignores_case = words == words.lower()
        self._is_in_diff: dict[object, bool] = {}
        """By pair of trees, since each costs a run of git."""
        self.rows: set[Row] = set()
        """Those found so far."""
        self.progress: float | None = 0.0
        """The share of the rows that the count has been through; None once it is whole."""

    def first_row(self, rows: Iterable[Row], stop: threading.Event) -> Row | None:
        for row in _paced(rows, stop):
            if self._check(row):
                return row
        return None

    def count(self, rows: Sequence[Row], stop: threading.Event) -> None:
        """Finds all the rows that match."""
        for index, row in _paced(enumerate(rows), stop):
            self._check(row)
            self.progress = index / len(rows)
        if not stop.is_set():
            self.progress = None

    def first_line(
        self, lines: Sequence[ScreenLine], indexes: range, stop: threading.Event
    ) -> int | None:
        for index in _paced(indexes, stop):
            for half in lines[index].halves:
                if self._is_in(half.text) or self._is_in(half.whole):
                    return index
        return None

    def _check(self, row: Row) -> bool:
        """Whether the row matches. A match is noted in `rows`."""
        if row not in self.rows and self._matches(row):
            self.rows.add(row)
        return row in self.rows

    def _matches(self, row: Row) -> bool:
        details = details_of(self._connection, self._keymap, row)
        texts = [row.call.summary, row.tag, details.input] if isinstance(row, Step) else [row.text]
        if any(map(self._is_in, texts)) or self._is_in_output(details.text):
            return True
        return self._checks_match(row) or self._diff_matches(row, details)

    def _checks_match(self, row: Row) -> bool:
        verification = own_verification(self._connection.run, row)
        if verification is None:
            return False
        return any(
            self._is_in_output("\n".join((*result.failed, result.output)))
            for result in verification.results.values()
            if not result.hidden
        )

    def _diff_matches(self, row: Row, details: RowDetails) -> bool:
        if not details.has_diff:
            return False
        key = (details.trees, details.only) if details.trees else row
        if key not in self._is_in_diff:
            with suppress(StepwatchError, OSError):  # Its pane says why it has no diff.
                files = details.read_files(self._connection.objects)
                self._is_in_diff[key] = any(map(self._is_in_file, files))
        return self._is_in_diff.get(key, False)

    def _is_in_file(self, file: FileDiff) -> bool:
        if any(self._is_in(path) for path in (file.old_path, file.path) if path):
            return True
        return any(self._is_in(line[1:]) for hunk in file.hunks for line in hunk.lines)

    def _is_in_output(self, output: str) -> bool:
        if "\x1b" in output:
            output = without_escapes(output)
        return self._is_in(output)

    def _is_in(self, text: str) -> bool:
        if self._ignores_case:
            text = text.lower()
        return self.words in text


class SearchState:
    """The search that is on, if one is, and the words that the panes mark."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self.current: TextSearch | None = None
        self.last_words = ""
        self.pattern: re.Pattern[str] | None = None
        """What the panes mark. It also follows words that are still being typed."""
        self.match_view: CursorView | None = None
        """The view whose cursor was last put on a match."""

    def begin(self, search: TextSearch) -> None:
        self.current = search
        self.last_words = search.words
        self.mark(search.words)

    def end(self) -> None:
        self.current = None
        self.match_view = None
        self.mark("")

    def mark(self, words: str) -> None:
        """Has the words marked as they are. Case counts only if they have a capital."""
        flags = re.IGNORECASE if words == words.lower() else re.NOFLAG
        self.pattern = re.compile(re.escape(words), flags) if words.strip() else None
        self._changed()

    async def scan(self, work: Callable[[threading.Event], T]) -> T:
        """Runs a scan in a thread, with its progress on screen. Cancelling this stops it."""
        stop = threading.Event()
        task = asyncio.ensure_future(asyncio.to_thread(work, stop))
        try:
            while not task.done():
                await asyncio.wait([task], timeout=_PROGRESS_SECONDS)
                self._changed()
            return task.result()
        finally:
            stop.set()
