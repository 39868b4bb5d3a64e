"""Holds an agent that has no hooks, by stopping its whole process tree."""

import asyncio
import signal

import psutil

from stepwatch import processes
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.supervisor.checkpointer import Checkpointer
from stepwatch.supervisor.hold.events import ProcessesContinued, ProcessesStopped
from stepwatch.supervisor.hold.owner import Hold


class ProcessStopper:
    """Only for an agent that stepwatch started: a shell would take a stopped one's terminal."""

    def __init__(self, hold: Hold, process_tree: ProcessTree, checkpointer: Checkpointer) -> None:
        self._hold = hold
        self._process_tree = process_tree
        self._checkpointer = checkpointer
        self._stopped: list[psutil.Process] = []

    async def follow_hold(self) -> None:
        """Stops the processes or lets them continue, as the hold needs."""
        state = self._hold.state
        if state.needs_processes_stopped == state.are_processes_stopped:
            return
        if state.needs_processes_stopped:
            self._stopped = await asyncio.to_thread(processes.stop, self._process_tree.everyone)
            await self._checkpointer.try_save()  # What it has changed so far is its own doing.
            self._hold.send(ProcessesStopped())
            return
        await self._checkpointer.try_save()
        self._hold.send(ProcessesContinued())
        if not state.is_ending:  # Children first, or a parent might see that they had stopped.
            processes.signal_all(reversed(self._stopped), signal.SIGCONT)
