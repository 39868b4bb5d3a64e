"""Holds an agent that has no hooks, by stopping its whole process tree."""

import asyncio
import signal

import psutil

from stepwatch import processes
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.supervisor.checkpointer import Steps
from stepwatch.supervisor.hold.state import Barrier


class Brake:
    """Only for one that stepwatch started: a shell would take back a stopped one's terminal."""

    def __init__(self, barrier: Barrier, family: ProcessTree, steps: Steps) -> None:
        self._barrier, self._family, self._steps = barrier, family, steps
        self._stopped: list[psutil.Process] = []

    async def follow_barrier(self) -> None:
        barrier = self._barrier
        wanted = (
            barrier.brakes and (not barrier.lets_through or barrier.judging) and not barrier.closed
        )
        if wanted and not barrier.stopped:
            self._stopped = await asyncio.to_thread(processes.stop, self._family.everyone)
            await self._steps.try_save()  # What it has changed so far is still its own doing.
            barrier.stopped = True
        elif barrier.stopped and not wanted:
            await self._steps.try_save()
            barrier.stopped = False
            if not barrier.closed:  # Children first, or a parent might see that they had stopped.
                processes.signal_all(reversed(self._stopped), signal.SIGCONT)
