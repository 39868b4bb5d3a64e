"""Holds an agent that has no hooks, by stopping its whole process tree."""

import asyncio
import signal
import subprocess
from contextlib import suppress

import psutil

from stepwatch import processes
from stepwatch.supervisor.holding.barrier import Barrier
from stepwatch.supervisor.process.family import Family
from stepwatch.supervisor.steps import Steps

_GUARD = 'read -r _ || { kill -TERM "$@"; kill -CONT "$@"; }'
"""If the supervisor dies, nothing else would ever wake them to end."""


class Brake:
    """Only for one that stepwatch started: a shell would take back a stopped one's terminal."""

    def __init__(self, barrier: Barrier, family: Family, steps: Steps) -> None:
        self._barrier, self._family, self._steps = barrier, family, steps
        self._stopped: list[psutil.Process] = []
        self._guard: subprocess.Popen[bytes] | None = None

    async def follow_barrier(self) -> None:
        barrier = self._barrier
        wanted = (
            barrier.brakes and (not barrier.lets_through or barrier.judging) and not barrier.closed
        )
        if wanted and not barrier.stopped:
            self._stopped = await asyncio.to_thread(processes.stop, self._family.everyone)
            with suppress(OSError):
                self._guard = subprocess.Popen(
                    ["/bin/sh", "-c", _GUARD, "sh", *(str(p.pid) for p in self._stopped)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            await self._steps.try_save()  # What it has changed so far is still its own doing.
            barrier.stopped = True
        elif barrier.stopped and not wanted:
            await self._steps.try_save()
            barrier.stopped = False
            if not barrier.closed:  # Children first, or a parent might see that they had stopped.
                processes.signal_all(reversed(self._stopped), signal.SIGCONT)
            if guard := self._guard:
                self._guard = None
                await asyncio.to_thread(guard.communicate, b"\n")
