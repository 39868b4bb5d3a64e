"""What every action of a key needs: a worker, a dialog, and a place for its error."""

import asyncio
import functools
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from textual.screen import Screen
from textual.worker import Worker, get_current_worker

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Point
from stepwatch.model.rows import Step
from stepwatch.ui.obstacles import obstacle
from stepwatch.ui.screen import Panes
from stepwatch.ui.sentences import sentences

T = TypeVar("T")
S = TypeVar("S", bound="Errands")
_TYPEAHEAD_SECONDS = 1.0


def errand(work: Callable[[S], Awaitable[None]]) -> Callable[[S], None]:
    """An action that may wait or fail. The screen goes on meanwhile, and shows its error."""

    @functools.wraps(work)
    def start(self: S) -> None:
        self.clear_notice()
        if self.allows(work.__name__.removeprefix("action_")):
            self.start_errand(work(self))

    del start.__wrapped__  # Textual would look through it, and take `start` for a coroutine.
    return start


class Errands(Panes):
    last_errand: Worker[None] | None = None

    def start_errand(self, work: Awaitable[object]) -> None:
        async def guarded() -> None:
            try:
                await work
            except StepwatchError as error:
                self.notice(sentences(error), "bad")
            except OSError as error:
                self.notice(str(error), "bad")

        self.last_errand = self.run_worker(guarded())

    async def settle(self) -> None:
        """Waits for the last key's dialog, so that a note typed at once is not taken for keys."""
        deadline = time.monotonic() + _TYPEAHEAD_SECONDS
        if not self.is_active:
            await self._drain(deadline)
        while self.last_errand and not self.last_errand.is_finished and time.monotonic() < deadline:
            if not self.is_active and self.app.focused:
                return
            await asyncio.sleep(0.005)
        if self.is_active:
            self.last_errand = None

    async def _drain(self, deadline: float) -> None:
        """Until the dialog has dealt with the last key, which may be the one that closes it."""
        dialog = self.app.screen
        for node in (dialog.focused or dialog).ancestors_with_self[:-1]:
            done = asyncio.Event()
            node.call_later(done.set)
            while not done.is_set() and dialog.is_active and time.monotonic() < deadline:
                await asyncio.sleep(0.001)

    def run_on(self, group: str = "default", *, after: float = 0) -> None:
        """For an errand that may take long: keys stop waiting for it, and it joins a group."""
        worker = get_current_worker()
        worker.group = group

        def release() -> None:
            if self.last_errand is worker:
                self.last_errand = None

        asyncio.get_running_loop().call_later(after, release)

    async def _catch_up(self) -> None:
        """Until the panes show the selected row, which the key before may just have changed."""
        self.draw()
        await self.diff.loaded()

    def allows(self, action: str) -> bool:
        """If not, it says why."""
        if why := obstacle(self.link, action):
            self.notice(why, "bad")
        return why is None

    async def _dialog(self, screen: Screen[T]) -> T:
        self.player.stop()
        return await self.app.push_screen_wait(screen)

    def _point(self) -> Point:
        item = self.steps.selected
        if point := self.selected_point:
            return point
        running = isinstance(item, Step) and item.outcome is None
        raise StepwatchError(
            "This step is still running" if running else "This row has no checkpoint"
        )
