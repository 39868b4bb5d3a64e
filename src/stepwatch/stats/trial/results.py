"""What a trial's attempts come to. The fields are the JSON's."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import asdict

from stepwatch.stats.digests.digest import Digest, RunResult
from stepwatch.stats.digests.digesting import digest_journal
from stepwatch.stats.figures import Rate, share
from stepwatch.stats.reliability import AtK, Reliability, pass_at_k, reliability
from stepwatch.stats.summary import Group, KindCount, failure_kinds, group_of, kinds_of
from stepwatch.stats.trial.plan import Attempt, Task, Trial


class AttemptResult(Struct, frozen=True):
    run: str
    task: str
    wording: int
    """From 1."""
    result: RunResult
    verdict: str | None
    score: float | None
    claimed: bool | None
    steps: int
    tokens: int
    seconds: float
    failure_kinds: list[str]


class WordingResult(Struct, frozen=True):
    prompt: str | None
    passed: Rate


class TaskResult(Struct, frozen=True):
    name: str
    passed: Rate
    wordings: list[WordingResult]
    best: str | None
    """None unless an attempt passed."""


class TrialResults(Group, frozen=True, kw_only=True):
    trial: str
    label: str | None
    left: int
    """Attempts that are still to be run."""
    passed: Rate
    """Of all attempts: one with no verdict has not passed."""
    attempts: list[AttemptResult]
    tasks: list[TaskResult]
    pass_k: list[AtK]
    reliability: Reliability
    failure_kinds: list[KindCount]


def digest_of(trial: Trial, attempt: Attempt) -> Digest:
    return digest_journal(trial.journal(attempt), trial.journal(attempt))


def attempt_result(trial: Trial, attempt: Attempt, run: Digest) -> AttemptResult:
    return AttemptResult(
        run.id,
        trial.plan.tasks[attempt.task].name,
        attempt.wording + 1,
        run.result,
        run.verdict,
        run.score,
        run.claimed,
        run.steps,
        run.tokens,
        run.seconds,
        sorted(kinds_of(run)),
    )


def best_of(runs: Sequence[Digest]) -> Digest | None:
    """Returns the solved run that changed files, and has the fewest flaws and then steps."""

    def flaws(run: Digest) -> tuple[int, ...]:
        return not run.changed_files, len(run.broken), len(run.kinds), run.steps

    return min((run for run in runs if run.solved), key=flaws, default=None)


def trial_results(trial: Trial) -> TrialResults:
    """Computes all figures of a trial, from the attempts that have ended."""
    ended = {attempt: digest_of(trial, attempt) for attempt in trial.ended()}
    runs = [*ended.values()]
    by_task = [[list[Digest]() for _ in task.prompts] for task in trial.plan.tasks]
    for attempt, run in ended.items():
        by_task[attempt.task][attempt.wording].append(run)
    tasks = [*map(_task_result, trial.plan.tasks, by_task)]
    return TrialResults(
        **asdict(group_of(runs)),
        trial=trial.id,
        label=trial.plan.label or None,
        left=len(trial.plan.attempts()) - len(runs),
        passed=share(run.solved for run in runs),
        attempts=[attempt_result(trial, attempt, run) for attempt, run in ended.items()],
        tasks=tasks,
        pass_k=pass_at_k([(task.passed.count, task.passed.of) for task in tasks if task.passed.of]),
        reliability=reliability(by_task),
        failure_kinds=failure_kinds(runs),
    )


def _task_result(task: Task, by_wording: list[list[Digest]]) -> TaskResult:
    runs = [run for wording in by_wording for run in wording]
    wordings = [
        WordingResult(prompt or None, share(run.solved for run in wording))
        for prompt, wording in zip(task.prompts, by_wording, strict=True)
    ]
    best = best_of(runs)
    passed = share(run.solved for run in runs)
    return TaskResult(task.name, passed, wordings, best.id if best else None)
