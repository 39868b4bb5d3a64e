"""Decides when checks run: at once when asked, and otherwise one at a time, newest tree first."""

import asyncio
from collections.abc import Callable

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Point
from stepwatch.model.contract import Check, When
from stepwatch.model.points import now_point
from stepwatch.model.run import Run
from stepwatch.store.project import Project
from stepwatch.verify.job import Job


def no_checks() -> StepwatchError:
    return StepwatchError(
        "not verified: no build or tests were found in this project",
        'name one with --check "COMMAND", or press C in the UI',
        exit_code=3,
    )


class Verifier:
    def __init__(self, project: Project, run: Run, record: Callable[[ev.Event], None]) -> None:
        self._project, self._run, self._record = project, run, record
        self._jobs: dict[Job, asyncio.Task[None]] = {}
        self.stopped = False
        """The user has switched the automatic checks off."""
        self.on_done: Callable[[], None] = lambda: None

    def request(self, point: Point, checks: tuple[Check, ...]) -> Job:
        if not checks:
            raise no_checks()
        for job in self._jobs:
            same = job.point.checkpoint == point.checkpoint and job.order.checks == checks
            if same and not (job.cancelled or job.automatic):
                return job
        for job in self._jobs:
            if job.automatic:  # Two runs of one suite would fight over its ports and databases.
                job.cancel()
        return self._start(Job(self._project, point, checks))

    def offer(self, *, turn_over: bool) -> None:
        """Verifies the newest tree, if the contract says that now is a time for it."""
        ledger, point = self._run.ledger, now_point(self._run)
        when = ledger.contract.when
        due = when == When.BACKGROUND or (when == When.TURN_END and turn_over)
        free = not (self.stopped or self._jobs)
        if (
            due
            and free
            and point
            and ledger.contract.checks
            and not ledger.judged(point.checkpoint)
        ):
            self._start(Job(self._project, point, ledger.contract.checks, automatic=True))

    def _start(self, job: Job) -> Job:
        earlier = list(self._jobs.values())

        async def run() -> None:
            try:
                await job.run(self._record, after=earlier)
            finally:
                del self._jobs[job]
                self.on_done()

        job.announce(self._record)
        self._jobs[job] = asyncio.create_task(run())
        return job

    def cancel(self) -> None:
        for job in self._jobs:
            job.cancel()

    def cancel_outdated(self) -> None:
        """Automatic checks of any tree but the newest, or under another contract."""
        now, checks = self._run.checkpoint, self._run.ledger.contract.checks
        for job in self._jobs:
            if job.automatic and (job.point.checkpoint, job.order.checks) != (now, checks):
                job.cancel()

    async def wait(self) -> None:
        while self._jobs:
            await asyncio.wait(self._jobs.values())
