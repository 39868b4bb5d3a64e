"""Decides when checks run: at once when asked, and otherwise one job at a time."""

import asyncio
import time
from collections.abc import Callable

from stepwatch.errors import NO_VERDICT, StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import FILE, When
from stepwatch.model.points import now_point
from stepwatch.model.run import Run
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.rules.culprit import known_trees
from stepwatch.runs.subjects import of_run
from stepwatch.store.project import Project
from stepwatch.verify import orders
from stepwatch.verify.ignored_folders import has_lent_code_changed
from stepwatch.verify.job import Job


def no_checks() -> StepwatchError:
    return StepwatchError(
        "not verified: no build or tests were found in this project",
        f'name one with --check "COMMAND" or in {FILE}, or press C in the UI',
        exit_code=NO_VERDICT,
    )


class CheckScheduler:
    def __init__(self, project: Project, record: Callable[[ev.Event], None]) -> None:
        self._project, self._record = project, record
        self._jobs: dict[Job, asyncio.Task[None]] = {}
        self._job_ended = asyncio.Event()
        self.is_off = False
        """The user has switched the automatic checks off."""

    def switch_off(self) -> None:
        """Stops the running checks, and starts none unasked until `switch_on`."""
        self.is_off = True
        self.cancel()

    def switch_on(self) -> None:
        self.is_off = False

    async def wait_for_an_end(self) -> None:
        """Returns once a job has ended since the last call."""
        await self._job_ended.wait()
        self._job_ended.clear()

    def verify(self, subject: orders.Subject) -> str:
        """Gives the verification's id."""
        if not subject.contract.checks:
            raise no_checks()
        for job in self._jobs:
            same = isinstance(job.task, orders.Verify) and job.subject == subject
            if same and not (job.cancelled or job.automatic):
                return job.id
        self._make_way()
        return self._verify(subject, orders.Verify(), automatic=False)

    def bisect(self, run: Run, checkpoint: Checkpoint, *, automatic: bool = False) -> str:
        """For a tree whose verdict has a symptom. Gives the search's id."""
        symptom, search = run.ledger.symptom(checkpoint), run.search(checkpoint)
        assert symptom
        if search and not automatic:
            self.hurry()
        under_way = {job.id for job in self._jobs if not job.cancelled}
        if search and (search.culprit or search.id in under_way):
            return search.id
        self._make_way()
        subject = of_run(run, checkpoint, "")
        task = orders.Bisect(symptom, known_trees(run, checkpoint, symptom))
        job = Job(self._project, subject, task, automatic=automatic)
        about = checkpoint.state, symptom, run.trail.arrival(checkpoint)
        return self._start(job, ev.BisectStarted(time.time(), job.id, *about))

    def _make_way(self) -> None:
        for job in self._jobs:
            if job.automatic:  # Two runs of one suite would fight over its ports and databases.
                job.cancel()

    def offer(self, run: Run, *, turn_over: bool) -> None:
        """Does the next thing that is due unasked: a verdict on the newest tree, or a culprit."""
        ledger, point = run.ledger, now_point(run)
        if self.is_off or point is None or not ledger.contract.checks:
            return
        when = ledger.contract.when
        due = when == When.BACKGROUND or (when == When.TURN_END and turn_over)
        due = due and not ledger.judged(point.checkpoint)
        begun = run.meter.stage(ledger.contract.stage).start
        if begun and ledger.contract.stage and begun.checkpoint.tree == point.checkpoint.tree:
            return  # The files that passed the last stage are not expected to pass this one.
        if due and turn_over:  # A claim waits for its verdict. What a search has learnt is kept.
            self.cancel_outdated(point.checkpoint, run)
        if self._jobs:
            if turn_over:
                self.hurry()
            return
        red = None if due and turn_over else _wants_culprit(run, busy=due)
        if red:
            self.bisect(run, red, automatic=True)
        elif due:
            self._verify_unasked(run, point.checkpoint, point.label, automatic=True)
        for job in self._jobs:
            job.gives_way = not turn_over  # An idle agent cannot be slowed.

    def settle(
        self, run: Run, checkpoint: Checkpoint, label: str, tried: set[str], since: float = 0
    ) -> bool:
        """Works towards a tree's verdict and culprit. True once there is no more to wait for.

        `tried` is the caller's own, so that work that gives no answer is not begun for ever.
        A verdict from before `since` does not count.
        """
        ledger = run.ledger
        self.cancel_outdated(checkpoint, run)
        self.hurry()
        if self._jobs or self.is_off or not ledger.contract.checks:
            return not self._jobs
        judged = ledger.judged(checkpoint)
        if judged and not tried and has_lent_code_changed(self._project, judged.started):
            self._record(ev.DependenciesChanged(time.time()))  # No checkpoint shows that.
            judged = None
        if not (judged and judged.started >= since) and "verify" not in tried:
            tried.add("verify")
            self._verify_unasked(run, checkpoint, label, automatic=False)
        elif _lacks_culprit(run, checkpoint) and "bisect" not in tried:
            tried.add("bisect")
            self.bisect(run, checkpoint)
        return not self._jobs

    def _verify_unasked(
        self, run: Run, checkpoint: Checkpoint, label: str, *, automatic: bool
    ) -> None:
        known = run.ledger.latest.confirmed if run.ledger.latest else ()
        self._verify(of_run(run, checkpoint, label), orders.Verify(known), automatic=automatic)

    def _verify(self, subject: orders.Subject, task: orders.Verify, *, automatic: bool) -> str:
        job = Job(self._project, subject, task, automatic=automatic)
        what = subject.checkpoint.state, subject.label, subject.contract.checks
        baseline = subject.basis.label if subject.basis else ""
        started = ev.VerifyStarted(time.time(), job.id, *what, automatic, baseline, subject.aside)
        return self._start(job, started)

    def _start(self, job: Job, started: ev.VerifyStarted | ev.BisectStarted) -> str:
        earlier = list(self._jobs.values())

        async def run() -> None:
            try:
                if earlier:
                    await asyncio.wait(earlier)
                await self._carry_out(job)
            finally:
                del self._jobs[job]
                self._job_ended.set()

        self._record(started)
        self._jobs[job] = asyncio.create_task(run())
        return job.id

    async def _carry_out(self, job: Job) -> None:
        """A check with no result is an error, unless it was stopped."""
        answers: list[ev.Event] = []
        trouble = ""

        def hear(event: ev.Event) -> None:
            if isinstance(event, ev.CheckEnded | ev.BisectEnded):
                answers.append(event)
            self._record(event)

        try:
            await job.run(hear)
        except StepwatchError as error:
            trouble = f"could not run in a clean copy: {error.message}"
        if isinstance(job.task, orders.Bisect):
            if not answers:
                self._record(ev.BisectEnded(time.time(), job.id, cause=trouble))
            return
        for check in job.subject.contract.checks[len(answers) :] if trouble else ():
            result = CheckResult(check.name, Verdict.ERROR, cause=trouble)
            self._record(ev.CheckEnded(time.time(), job.id, result))
        self._record(ev.VerifyEnded(time.time(), job.id))

    def hurry(self) -> None:
        """The agent waits, so there is nobody to give way to."""
        for job in self._jobs:
            job.hurry()

    def cancel(self) -> None:
        for job in self._jobs:
            job.cancel()

    def cancel_outdated(self, checkpoint: Checkpoint | None, run: Run) -> None:
        """Automatic work on any other tree, or under another contract or baseline."""
        wanted = checkpoint and checkpoint.state, run.ledger.contract.checks
        for job in self._jobs:
            void = job.id in run.ledger.running and run.ledger.running[job.id].aside
            about = job.subject.checkpoint.state, job.subject.contract.checks
            if job.automatic and (void or about != wanted):
                job.cancel()

    async def wait(self) -> None:
        while self._jobs:
            await asyncio.wait(self._jobs.values())


def _lacks_culprit(run: Run, checkpoint: Checkpoint) -> bool:
    symptom, search = run.ledger.symptom(checkpoint), run.search(checkpoint)
    has_answer = search and (search.culprit or search.cause)
    return bool(symptom and not (symptom.unproven or has_answer) and run.trail.arrival(checkpoint))


def _wants_culprit(run: Run, *, busy: bool) -> Checkpoint | None:
    """While the agent is `busy`, each symptom is searched for only once."""
    judged = run.last_judged()
    symptom = run.ledger.symptom(judged)
    if judged is None or symptom is None or not _lacks_culprit(run, judged):
        return None
    searches = run.ledger.bisections.values()
    is_solved = any(search.culprit and search.symptom.key == symptom.key for search in searches)
    return None if busy and is_solved else judged
