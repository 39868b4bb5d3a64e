"""Lets one thing happen at a time, and after each brings all else in line with the hold."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from stepwatch.model.points import now_point
from stepwatch.runs.check_scheduler import CheckScheduler
from stepwatch.runs.open_run import OpenRun
from stepwatch.shell import runs_checks
from stepwatch.supervisor.alarm_watch import AlarmWatch
from stepwatch.supervisor.end_request import EndRequest
from stepwatch.supervisor.hold.events import ChecksDone, FindingDue, FolderGone, Tick
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.hold.state import CheckWait
from stepwatch.supervisor.process.stopper import ProcessStopper
from stepwatch.supervisor.status import StatusPublisher

_OFFER_DELAY = 0.05
"""Seconds, so that starting a check never stands between a hook and its answer."""


class Coordinator:
    def __init__(
        self,
        open_run: OpenRun,
        hold: Hold,
        alarm_watch: AlarmWatch,
        scheduler: CheckScheduler,
        stopper: ProcessStopper,
        publisher: StatusPublisher,
        end_request: EndRequest,
    ) -> None:
        self._run = open_run.run
        self._root = open_run.project.root
        self._hold = hold
        self._alarm_watch = alarm_watch
        self._scheduler = scheduler
        self._stopper = stopper
        self._publisher = publisher
        self._end_request = end_request
        self._lock = asyncio.Lock()
        self._attempts: dict[CheckWait, set[str]] = {}
        """The work that has been begun for the present wait, so that none is begun for ever."""
        self._is_offer_planned = False

    @asynccontextmanager
    async def lock(self) -> AsyncIterator[None]:
        """Waits until nothing else changes the run. Afterwards, waiting hooks get their answers."""
        async with self._lock:
            try:
                yield
            finally:
                self._tick_until_settled()
                await self._stopper.follow_hold()
                self._publisher.publish()
                self._plan_offer()
                self._end_if_held_for_good()

    async def follow_checks(self) -> None:
        """Looks at the hold again whenever work with the checks has ended."""
        while True:
            await self._scheduler.wait_for_an_end()
            async with self.lock():
                pass

    def _tick_until_settled(self) -> None:
        while True:
            for finding in self._alarm_watch.take():
                self._hold.send(FindingDue(finding))
            if self._hold.send(Tick()):
                continue
            wait = self._hold.state.check_wait
            if wait is None:
                self._attempts.clear()
                return
            if not self._work_towards(wait):
                return
            self._hold.send(ChecksDone(wait))

    def _work_towards(self, wait: CheckWait) -> bool:
        """Starts or hurries what the agent waits for. True if there is no more to wait for."""
        point = now_point(self._run)
        if point is None or not wait.starts_checks:
            self._scheduler.hurry()
            return False
        checkpoint = wait.checkpoint or point.checkpoint
        attempts = self._attempts.setdefault(wait, set())
        return self._scheduler.settle(self._run, checkpoint, point.label, attempts, wait.since)

    def _plan_offer(self) -> None:
        if self._run.contract.runs_unasked and not self._is_offer_planned:
            self._is_offer_planned = True
            asyncio.get_running_loop().call_later(_OFFER_DELAY, self._offer_checks)

    def _offer_checks(self) -> None:
        """Lets the checks run unasked, unless the agent is running them itself just now."""
        self._is_offer_planned = False
        if self._lock.locked():  # A step may be half recorded. Its end plans the offer again.
            return
        state = self._hold.state
        commands = [call.command for call in state.busy_calls if call.command]
        if not state.is_ending and not any(runs_checks(command) for command in commands):
            self._scheduler.offer(self._run, turn_over=bool(self._run.turns) and not state.in_turn)

    def _end_if_held_for_good(self) -> None:
        if self._hold.state.pause and not self._root.is_dir():
            self._hold.send(FolderGone())
        if self._hold.state.is_held_for_good:
            self._end_request.make()
