"""Makes a task of a run: its prompt, its checks, and its starting tree, kept from `gc`."""

from pathlib import Path

import msgspec

from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import CheckOrigin
from stepwatch.model.rows import Remark, RemarkKind, is_slash_command
from stepwatch.model.run import Run
from stepwatch.model.text import one_line
from stepwatch.runs.recordings import Recording, open_journal
from stepwatch.runs.sources import find_run
from stepwatch.stats.trial.plan import find_trial
from stepwatch.stats.trial.tasks import TaskEntry
from stepwatch.store.detached import Detached, detached
from stepwatch.store.project import Project
from stepwatch.store.transfer import copy_trees, trees_in

PREFIX = "run:"
"""In `from`, before the id of the run whose start it means."""


def _starts_folder(home: Project) -> Path:
    return home.state / "starts"


def as_task(home: Project, recording: Recording, prompts: tuple[str, ...]) -> TaskEntry:
    """Returns a task that starts where a run did. Any `prompts` stand in for the run's own."""
    run = recording.run
    if recording.is_foreign or recording.project is None or recording.project.root != home.root:
        raise StepwatchError(
            "only a run that was recorded in this project can become its task",
            "give a run's id, as `stepwatch log` shows it",
        )
    _keep_start(home, recording)
    prompts = prompts or (_first_prompt(home, recording.project, run),)
    contract = run.contract
    given = [
        check for check in contract.checks if check.origin == CheckOrigin.GIVEN and not check.hidden
    ]
    return TaskEntry(
        run.info.label or one_line(prompts[0], 40),
        prompts,
        tuple(check.run for check in given if not check.done),
        tuple(check.run for check in given if check.done),
        contract.overrides.protect,
        PREFIX + run.info.id,
    )


def _first_prompt(home: Project, recorded_in: Project, run: Run) -> str:
    """Returns a run's first prompt. A slash command counts only if there is no other."""
    if detached(recorded_in) == Detached.TRIAL:
        trial, attempt = find_trial(home, run.info.id)
        assert attempt
        planned = trial.plan.tasks[attempt.task].prompts[attempt.wording]
        if planned:
            return planned
    prompts = [
        row.text for row in run.rows if isinstance(row, Remark) and row.kind == RemarkKind.PROMPT
    ]
    if not prompts:
        raise StepwatchError(
            f"run {run.info.id} recorded no prompt, as its agent has no hooks",
            "give it with --prompt",
        )
    return next((text.strip() for text in prompts if not is_slash_command(text)), prompts[0])


def _keep_start(home: Project, recording: Recording) -> None:
    """Copies a run's starting trees to where `gc` leaves them alone."""
    run = recording.run
    if run.start is None or recording.project is None:
        cause = "gc has removed its start" if run.pruned else "it has no checkpoint"
        raise StepwatchError(f"run {run.info.id} cannot be started from: {cause}", "choose another")
    copy_trees(recording.project.store, _starts_folder(home) / "store", trees_in(run.start))
    replace_file(_starts_folder(home) / f"{run.info.id}.json", msgspec.json.encode(run.start))


def start_of(home: Project, id: str) -> Checkpoint:
    """Returns the checkpoint that a run started from, and puts its trees in `home`'s store."""
    file = _starts_folder(home) / f"{id}.json"
    if "/" in id or not file.is_file():
        journal = find_run(id)
        if journal is None:
            raise StepwatchError(
                f'no run "{one_line(id, 60)}" is kept on this machine',
                "start the task from a commit instead, with git:REV",
            )
        _keep_start(home, open_journal(journal))
    start = msgspec.json.decode(file.read_bytes(), type=Checkpoint)
    copy_trees(_starts_folder(home) / "store", home.store, trees_in(start))
    return start
