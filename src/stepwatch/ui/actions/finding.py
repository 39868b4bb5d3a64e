"""What the keys do that search, and that jump to a change, a failure or a finding."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cached_property, partial
from typing import TypeVar

from stepwatch.errors import StepwatchError
from stepwatch.model.calls import Call
from stepwatch.model.run import Run
from stepwatch.model.text import one_line
from stepwatch.ui import jump_targets as landmarks
from stepwatch.ui.dialogs.search import SearchLine
from stepwatch.ui.jobs import Errands, errand
from stepwatch.ui.keys.keymap import shown
from stepwatch.ui.panes.area import DIFF, STEPS, VERIFY
from stepwatch.ui.panes.details import Scope
from stepwatch.ui.search import Search, needle_for, own_verification
from stepwatch.ui.text.cursor_view import CursorView

T = TypeVar("T")
_Kind = Callable[[Run], landmarks.Landmark]
_HOLD_KEYS_SECONDS = 0.05
"""For this long the next key waits for a jump, so that it acts on the row that is found."""
_FINDING = "finding"


class FindActions(Errands):
    _last_words = ""
    _match_pane: CursorView | None = None

    @errand
    async def action_search(self) -> None:
        words = await self._dialog(SearchLine(self._last_words, self._mark))
        if words is None:
            self._mark(self.search.words if self.search else "")
            return
        self.end_search()
        if words.strip():
            self.search = search = Search(self.link, words)
            self._last_words = words
            self.steps.found = self.search.rows
            self._mark(words)
            await self._go_to_match(1, afresh=True)
            await self._scan(partial(search.count, self.run.rows[:]))
            self.redraw()

    def _mark(self, words: str) -> None:
        for pane in (self.steps, self.diff, self.checks):
            pane.mark(needle_for(words))
        self.redraw()

    def end_search(self) -> None:
        self.workers.cancel_group(self, _FINDING)
        self.search, self.steps.found, self._match_pane = None, set(), None
        self._mark("")

    @errand
    async def action_next_match(self) -> None:
        await self._go_to_match(1)

    @errand
    async def action_previous_match(self) -> None:
        await self._go_to_match(-1)

    @cached_property
    def _turn_to_jump(self) -> asyncio.Lock:
        return asyncio.Lock()

    @asynccontextmanager
    async def _jumping(self) -> AsyncIterator[None]:
        """One at a time, so that two presses make two jumps. Other keys go on working meanwhile."""
        self.player.stop()
        self.run_on(_FINDING, after=_HOLD_KEYS_SECONDS)
        async with self._turn_to_jump:
            yield

    async def _scan(self, work: Callable[[threading.Event], T]) -> T:
        stop = threading.Event()
        task = asyncio.ensure_future(asyncio.to_thread(work, stop))
        try:
            while not (await asyncio.wait([task], timeout=0.2))[0]:
                self.redraw()
            return task.result()
        finally:
            stop.set()

    async def _go_to_match(self, direction: int, *, afresh: bool = False) -> None:
        if (search := self.search) is None:
            raise StepwatchError("Nothing has been searched for", f"{shown('search')} searches")
        async with self._jumping():
            if not await self._match_in_panes(search, direction, afresh=afresh):
                await self._match_in_rows(search, direction)
        self.redraw()

    async def _match_in_rows(self, search: Search, direction: int) -> None:
        """The selected row comes last, after a turn round the end."""
        rows, selected = list(self.steps.sieve.rows), self.steps.selected
        cut = self.steps.index + (direction > 0)
        row = await self._scan(partial(search.first_row, (rows[cut:] + rows[:cut])[::direction]))
        if row is None:
            words, is_sieved = one_line(search.words, 40), self.steps.sieve.is_on
            self.end_search()
            hint = f"Only the listed rows were searched: {shown('show_all')} shows all"
            raise StepwatchError(f'No step, output or diff has "{words}"', hint * is_sieved)
        has_moved = self.steps.selected is not selected and not self.steps.following
        if not has_moved and row in (listed := self.steps.sieve.rows):
            self.diff.scope = Scope.STEP
            self.steps.select(listed.index(row), follow=False)
            await self._match_in_panes(search, direction, afresh=True)

    async def _match_in_panes(self, search: Search, direction: int, *, afresh: bool) -> bool:
        await self._catch_up()
        item, panes = self.steps.selected, list[CursorView]([self.diff])
        is_own = item and not isinstance(item, Call) and own_verification(self.link, item)
        panes = [*panes, *[self.checks] * (bool(is_own) or self.front == VERIFY)][::direction]
        current = self._match_pane
        if afresh or current not in panes or not (current and current.is_placed):
            current = None
        for pane in panes[panes.index(current) if current else 0 :]:
            lines = pane.lines
            among = range(len(lines))[::direction]
            if pane is current:
                among = range(pane.cursor + direction, among.stop, direction)
            index = await self._scan(partial(search.first_line, lines, among))
            if index is not None and pane.lines is lines:
                self._show_match(pane, index)
                return True
        return False

    def _show_match(self, pane: CursorView, index: int) -> None:
        self._match_pane, self.steps.following = pane, False
        if not pane.display or self.front != STEPS:
            self.bring(DIFF if pane is self.diff else VERIFY)
        pane.go_to_match(index)

    @errand
    async def action_next_change(self) -> None:
        await self._go_to_change(1)

    @errand
    async def action_previous_change(self) -> None:
        await self._go_to_change(-1)

    async def _go_to_change(self, direction: int) -> None:
        """In the diff, its own changes come before those of the next step."""
        async with self._jumping():
            if self.front != DIFF:
                await self._seek(landmarks.changes, "change", direction)
                return
            await self._catch_up()
            if self.diff.go_to_next(self.diff.drawn.changes, direction):
                return
            if await self._seek(landmarks.changes, "change", direction):
                await self._catch_up()
                if changes := self.diff.drawn.changes:
                    self.diff.go_to(changes[0 if direction > 0 else -1])

    @errand
    async def action_next_failure(self) -> None:
        await self._go_to_landmark(landmarks.failures, "failure", 1)

    @errand
    async def action_previous_failure(self) -> None:
        await self._go_to_landmark(landmarks.failures, "failure", -1)

    @errand
    async def action_next_finding(self) -> None:
        await self._go_to_landmark(landmarks.findings, "finding", 1)

    @errand
    async def action_previous_finding(self) -> None:
        await self._go_to_landmark(landmarks.findings, "finding", -1)

    async def _go_to_landmark(self, kind: _Kind, noun: str, direction: int) -> None:
        async with self._jumping():
            await self._seek(kind, noun, direction)

    async def _seek(self, kind: _Kind, noun: str, direction: int) -> bool:
        """The rules are not for threads, so a long way is gone in stretches."""
        is_one, rows, index = kind(self.run), self.steps.sieve.rows, self.steps.index
        rested = time.perf_counter()
        for place in range(index + direction, len(rows) if direction > 0 else -1, direction):
            if place < len(rows) and is_one(rows[place]):
                self.steps.select(place, follow=False)
                return True
            if time.perf_counter() - rested > 0.002:
                await asyncio.sleep(0.001)
                rested = time.perf_counter()
                has_moved = self.steps.index != index and not self.steps.following
                if has_moved or self.steps.sieve.rows is not rows:
                    return False
        way, back = ("after", "previous") if direction > 0 else ("before", "next")
        self.notice(f"No {noun} {way} this row. {shown(f'{back}_{noun}')} looks the other way.")
        return False

    @errand
    async def action_next_file(self) -> None:
        await self._go_to_file(1)

    @errand
    async def action_previous_file(self) -> None:
        await self._go_to_file(-1)

    async def _go_to_file(self, direction: int) -> None:
        await self._catch_up()
        if not (files := self.diff.drawn.files):
            raise StepwatchError("This row has no diff", f"{shown('next_change')} finds the next")
        if not self.diff.display:
            self.bring(DIFF)
        if not self.diff.go_to_next(files, direction):
            self.diff.go_to(files[0 if direction > 0 else -1])
        self.diff.put_at_top((self.diff.cursor, 0))
