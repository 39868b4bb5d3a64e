"""Runs the actions that take time, and keeps the keys that are typed meanwhile in order."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager

from textual.screen import Screen
from textual.worker import Worker, get_current_worker

from stepwatch.ui.notices import Notices

_MAX_TYPEAHEAD_SECONDS = 1.0
_JUMP_SECONDS = 0.05
"""For this long the next key waits for a jump, so that it acts on the row that is found."""
_JUMPS = "jumps"


class Jobs:
    def __init__(self, screen: Screen[None], notices: Notices) -> None:
        self._screen = screen
        self._notices = notices
        self._awaited: Worker[None] | None = None
        """The job of the last key, for which the next key waits."""
        self._jump_lock = asyncio.Lock()

    def start(self, work: Awaitable[object]) -> None:
        """Starts a job. The screen goes on meanwhile, and shows its error."""

        async def guarded() -> None:
            with self._notices.showing_errors():
                await work

        self._awaited = self._screen.run_worker(guarded())

    async def wait_for_last_key(self) -> None:
        """Waits for the last key's job or dialog, so that a note typed at once is not keys."""
        screen = self._screen
        deadline = time.monotonic() + _MAX_TYPEAHEAD_SECONDS
        if not screen.is_active:
            await self._drain_dialog(deadline)
        while self._is_working() and time.monotonic() < deadline:
            has_open_dialog = not screen.is_active and screen.app.focused is not None
            if has_open_dialog:
                return
            await asyncio.sleep(0.005)
        if screen.is_active:
            self._awaited = None

    def _is_working(self) -> bool:
        return self._awaited is not None and not self._awaited.is_finished

    async def _drain_dialog(self, deadline: float) -> None:
        """Waits until the dialog has dealt with the last key, which may be what closes it."""
        dialog = self._screen.app.screen
        innermost = dialog.focused or dialog
        for node in innermost.ancestors_with_self[:-1]:
            done = asyncio.Event()
            node.call_later(done.set)
            while not done.is_set() and dialog.is_active and time.monotonic() < deadline:
                await asyncio.sleep(0.001)

    def release_keys(self, *, after: float = 0) -> None:
        """Lets keys stop waiting for the job that calls this, which may take long."""
        worker = get_current_worker()

        def release() -> None:
            if self._awaited is worker:
                self._awaited = None

        asyncio.get_running_loop().call_later(after, release)

    @asynccontextmanager
    async def jumping(self) -> AsyncIterator[None]:
        """Runs one jump at a time, so that two presses make two. Other keys work meanwhile."""
        get_current_worker().group = _JUMPS
        self.release_keys(after=_JUMP_SECONDS)
        async with self._jump_lock:
            yield

    def cancel_jumps(self) -> None:
        self._screen.workers.cancel_group(self._screen, _JUMPS)
