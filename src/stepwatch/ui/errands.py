"""What every action of a key needs: a worker, a dialog, and a place for its error."""

import asyncio
import functools
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from textual.screen import Screen
from textual.worker import Worker

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Point
from stepwatch.model.rows import Step
from stepwatch.ui.panes import Panes

T = TypeVar("T")
S = TypeVar("S", bound="Errands")
_TYPEAHEAD_SECONDS = 1.0


def errand(work: Callable[[S], Awaitable[None]]) -> Callable[[S], None]:
    """An action that may wait or fail. The screen goes on meanwhile, and shows its error."""

    @functools.wraps(work)
    def start(self: S) -> None:
        async def guarded() -> None:
            try:
                await work(self)
            except StepwatchError as error:
                self.notice(f"{error.message}. {error.hint}".rstrip(". "), "bad")
            except OSError as error:
                self.notice(str(error), "bad")

        self.clear_notice()
        self.last_errand = self.run_worker(guarded())

    del start.__wrapped__  # Textual would look through it, and take `start` for a coroutine.
    return start


class Errands(Panes):
    last_errand: Worker[None] | None = None

    async def settle(self) -> None:
        """Waits for the last key's dialog, so that a note typed at once is not taken for keys."""
        deadline = time.monotonic() + _TYPEAHEAD_SECONDS
        while self.last_errand and not self.last_errand.is_finished and time.monotonic() < deadline:
            if not self.is_active and self.app.focused:
                return
            await asyncio.sleep(0.005)
        if self.is_active:
            self.last_errand = None

    def _need_agent(self) -> None:
        if not self.link.is_live:
            raise StepwatchError("That needs a live agent", "This run has ended")

    async def _dialog(self, screen: Screen[T]) -> T:
        self.player.stop()
        return await self.app.push_screen_wait(screen)

    def _point(self) -> Point:
        item = self.steps.selected
        if point := self.selected_point:
            return point
        if self.link.project is None:
            raise StepwatchError(
                "A raw session has no checkpoints", "Runs that stepwatch recorded do"
            )
        running = isinstance(item, Step) and item.outcome is None
        raise StepwatchError(
            "This step is still running" if running else "This row has no checkpoint"
        )
