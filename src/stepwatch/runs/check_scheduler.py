"""Decides when checks run: at once when asked, and otherwise one job at a time."""

import asyncio
import time
from collections.abc import Callable, Sequence

from stepwatch.errors import NO_VERDICT, StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Checkpoint, Point
from stepwatch.model.contract import CONTRACT_FILE, Check, Contract, When
from stepwatch.model.points import now_point
from stepwatch.model.run import Run
from stepwatch.model.text import listed, one_line
from stepwatch.model.verdicts import LEFT_OUT
from stepwatch.rules.culprit import known_trees
from stepwatch.runs.verify_requests import request_in_run
from stepwatch.store.project import Project
from stepwatch.verify.job import Job
from stepwatch.verify.orders import BisectTask, Haste, VerifyRequest, VerifyTask


def no_checks() -> StepwatchError:
    return StepwatchError(
        "not verified: no build or tests were found in this project",
        f'name one with --check "COMMAND" or in {CONTRACT_FILE}, or press C in the UI',
        exit_code=NO_VERDICT,
    )


class CheckScheduler:
    def __init__(self, project: Project, record: Callable[[ev.Event], None]) -> None:
        self._project = project
        self._record = record
        self._jobs: dict[Job, asyncio.Task[None]] = {}
        self._job_ended = asyncio.Event()
        self.is_off = False
        """The user has switched the automatic checks off."""

    def verify(self, request: VerifyRequest, *, fail_fast: bool = False) -> str:
        """Starts a verification that the user asks for, and gives its id."""
        if not request.contract.checks:
            raise no_checks()
        task = VerifyTask(haste=Haste.FAIL_FAST if fail_fast else Haste.SHOW_RED)
        for job in self._jobs:
            is_the_same = job.task == task and job.request == request
            if is_the_same and not (job.cancelled or job.automatic):
                return job.id
        self._cancel_automatic_jobs()
        return self._start_verification(request, task, automatic=False)

    def bisect(self, run: Run, checkpoint: Checkpoint, *, automatic: bool = False) -> str:
        """Starts the search for the culprit of a tree's symptom, and gives its id."""
        symptom = run.verdicts.symptom(checkpoint)
        assert symptom
        search = run.bisection(checkpoint)
        if search and not automatic:
            self.hurry()
        under_way = {job.id for job in self._jobs if not job.cancelled}
        if search and (search.culprit or search.id in under_way):
            return search.id
        self._cancel_automatic_jobs()
        task = BisectTask(symptom, known_trees(run, checkpoint, symptom))
        job = Job(self._project, request_in_run(run, checkpoint, ""), task, automatic=automatic)
        arrival = run.tree_history.arrival(checkpoint)
        started = ev.BisectStarted(time.time(), job.id, checkpoint.state, symptom, arrival)
        return self._start(job, started)

    def offer(self, run: Run, *, turn_over: bool) -> None:
        """Does the next thing that is due unasked: a verdict on the newest tree, or a culprit."""
        point = now_point(run)
        if self.is_off or point is None or not run.contract.checks:
            return
        if _is_start_of_later_stage(run, point):
            return  # The files that passed the last stage are not expected to pass this one.
        is_verdict_due = _is_verdict_due(run, point, turn_over=turn_over)
        has_moved_on = is_verdict_due and not run.verdicts.judged(point.checkpoint)
        is_verdict_urgent = has_moved_on and turn_over  # A claim waits for it.
        if is_verdict_urgent:
            self.cancel_outdated(point.checkpoint, run)
        if self._jobs:
            if turn_over:
                self.hurry()
            return
        failing = _tree_that_needs_culprit(run, has_moved_on=has_moved_on)
        if failing and not is_verdict_urgent:
            self.bisect(run, failing, automatic=True)
        elif is_verdict_due:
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
        # It loads the clean room and every language, which would slow down each start.
        from stepwatch.verify.ignored_folders import has_needed_code_changed

        self.cancel_outdated(checkpoint, run)
        self.hurry()
        if self._jobs or self.is_off or not run.contract.checks:
            return not self._jobs
        judged = run.verdicts.judged(checkpoint)
        if judged and not tried and has_needed_code_changed(self._project, judged.started):
            self._record(ev.DependenciesChanged(time.time()))  # No checkpoint shows that.
            judged = None
        has_verdict = judged is not None and judged.started >= since and not judged.is_partial
        if not has_verdict and "verify" not in tried:
            tried.add("verify")
            self._verify_unasked(run, checkpoint, label, automatic=False)
        elif _lacks_culprit(run, checkpoint) and "bisect" not in tried:
            tried.add("bisect")
            self.bisect(run, checkpoint)
        return not self._jobs

    def hurry(self) -> None:
        """Gives all jobs the usual priority, since the agent or the user waits for them."""
        for job in self._jobs:
            job.hurry()

    def cancel(self) -> None:
        for job in self._jobs:
            job.cancel()

    def cancel_outdated(self, checkpoint: Checkpoint | None, run: Run) -> None:
        """Stops automatic work on any other tree, or under another contract or baseline."""
        for job in self._jobs:
            if job.automatic and not _is_current(job, checkpoint, run):
                job.cancel()

    def switch_off(self) -> None:
        """Stops the running checks, and starts none unasked until `switch_on`."""
        self.is_off = True
        self.cancel()

    def switch_on(self) -> None:
        self.is_off = False

    async def wait(self) -> None:
        """Returns once no job is left."""
        while self._jobs:
            await asyncio.wait(self._jobs.values())

    async def wait_for_an_end(self) -> None:
        """Returns once a job has ended since the last call."""
        await self._job_ended.wait()
        self._job_ended.clear()

    def _cancel_automatic_jobs(self) -> None:
        """Makes way for another job: two runs of one suite would fight over ports and databases."""
        for job in self._jobs:
            if job.automatic:
                job.cancel()

    def _verify_unasked(
        self, run: Run, checkpoint: Checkpoint, label: str, *, automatic: bool
    ) -> None:
        confirmed = run.verdicts.latest.confirmed if run.verdicts.latest else ()
        request = request_in_run(run, checkpoint, label)
        judged = run.verdicts.judged(checkpoint)
        haste = Haste.END_AT_RED if automatic else Haste.SHOW_RED
        if judged and judged.is_partial:  # Its red is known, and the rest is not.
            haste = Haste.NONE
        self._start_verification(request, VerifyTask(confirmed, haste), automatic=automatic)

    def _start_verification(
        self, request: VerifyRequest, task: VerifyTask, *, automatic: bool
    ) -> str:
        job = Job(self._project, request, task, automatic=automatic)
        started = ev.VerifyStarted(
            time.time(),
            job.id,
            request.checkpoint.state,
            request.label,
            request.contract.checks,
            automatic,
            request.baseline.label if request.baseline else "",
            request.aside,
            _notes_on(request.contract),
        )
        return self._start(job, started)

    def _start(self, job: Job, started: ev.VerifyStarted | ev.BisectStarted) -> str:
        """Records a job's start, and runs it once all earlier jobs have ended."""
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
        """Runs a job, and records its end even if its worker fails."""
        answers: list[ev.Event] = []

        def hear(event: ev.Event) -> None:
            is_result = isinstance(event, ev.CheckEnded) and not event.result.partial
            if is_result or isinstance(event, ev.BisectEnded):
                answers.append(event)
            self._record(event)

        trouble = ""
        try:
            await job.run(hear)
        except StepwatchError as error:
            trouble = f"could not run in a clean copy: {error.message}"
        if isinstance(job.task, BisectTask):
            if not answers:
                self._record(ev.BisectEnded(time.time(), job.id, cause=trouble))
            return
        if trouble:
            self._record_unrun(job.id, job.request.contract.checks[len(answers) :], trouble)
        self._record(ev.VerifyEnded(time.time(), job.id))

    def _record_unrun(self, id: str, checks: Sequence[Check], trouble: str) -> None:
        """Records the results of the checks that a failed worker did not get to."""
        from stepwatch.cleanroom.outcome import CheckOutcome
        from stepwatch.verify.decide import decide
        from stepwatch.verify.evidence import Evidence

        for check in checks:
            result = decide(Evidence(check, CheckOutcome(error=trouble)))
            self._record(ev.CheckEnded(time.time(), id, result))


def _notes_on(contract: Contract) -> tuple[str, ...]:
    left_out = [f"`{one_line(check.run, 60)}`" for check in contract.left_out]
    return (f"{LEFT_OUT}: {listed(left_out, 5)}",) if left_out else ()


def _is_current(job: Job, checkpoint: Checkpoint | None, run: Run) -> bool:
    """Whether a job is about this tree, under the run's present contract and baseline."""
    verification = run.verdicts.running.get(job.id)
    if checkpoint is None or (verification and verification.aside):
        return False
    is_same_tree = job.request.checkpoint.state == checkpoint.state
    return is_same_tree and job.request.contract.checks == run.contract.checks


def _is_start_of_later_stage(run: Run, point: Point) -> bool:
    place = run.contract.stage
    start = run.stage(place).start
    return place > 0 and start is not None and start.checkpoint.tree == point.checkpoint.tree


def _is_verdict_due(run: Run, point: Point, *, turn_over: bool) -> bool:
    when = run.contract.when
    may_run = when == When.BACKGROUND or (when == When.TURN_END and turn_over)
    judged = run.verdicts.judged(point.checkpoint)
    return may_run and (judged is None or judged.is_partial)


def _lacks_culprit(run: Run, checkpoint: Checkpoint) -> bool:
    symptom = run.verdicts.symptom(checkpoint)
    if symptom is None or symptom.unproven or not run.tree_history.arrival(checkpoint):
        return False
    search = run.bisection(checkpoint)
    return search is None or not (search.culprit or search.cause)


def _tree_that_needs_culprit(run: Run, *, has_moved_on: bool) -> Checkpoint | None:
    """Gives the last judged tree if its culprit is unknown.

    While the agent keeps moving on, each symptom is searched for only once.
    """
    judged = run.last_judged()
    symptom = run.verdicts.symptom(judged)
    if judged is None or symptom is None or not _lacks_culprit(run, judged):
        return None
    searches = run.verdicts.bisections.values()
    is_solved = any(search.culprit and search.symptom.key == symptom.key for search in searches)
    if has_moved_on and is_solved:
        return None
    return judged
