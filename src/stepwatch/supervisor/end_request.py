"""The request to end a run, which any part of the supervisor may make."""

import asyncio

from stepwatch.runs.check_scheduler import CheckScheduler


class EndRequest:
    def __init__(self, scheduler: CheckScheduler) -> None:
        self._scheduler = scheduler
        self._made = asyncio.Event()
        self.is_users = False
        self.halts_agent = False
        """A watched agent is told to stop. Otherwise it goes on by itself."""
        self.fulfilled = asyncio.Event()

    @property
    def is_made(self) -> bool:
        return self._made.is_set()

    def make(self) -> None:
        """Ends the run because its agent has exited, or is held with nobody to hand back."""
        self._made.set()

    def make_for_user(self, *, halts_agent: bool = True) -> None:
        """Ends the run at the user's wish, and stops its checks even if it is ending already."""
        self._scheduler.switch_off()
        if not self.is_made:
            self.is_users = True
            self.halts_agent = halts_agent
            self._made.set()

    async def wait(self) -> None:
        await self._made.wait()
