"""A run as a task: its prompt, its checks, and its starting tree, which is kept from `gc`."""

from pathlib import Path

import msgspec

from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import CheckOrigin
from stepwatch.model.rows import Remark, RemarkKind, is_slash_command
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


def _folder(home: Project) -> Path:
    return home.state / "starts"


def as_task(home: Project, recording: Recording, prompts: tuple[str, ...]) -> TaskEntry:
    """`prompts` stand in for the run's own."""
    run = recording.run
    if recording.is_foreign or recording.project is None or recording.project.root != home.root:
        raise StepwatchError(
            "only a run that was recorded in this project can become its task",
            "give a run's id, as `stepwatch log` shows it",
        )
    _keep_start(home, recording)
    said = [
        row.text for row in run.rows if isinstance(row, Remark) and row.kind == RemarkKind.PROMPT
    ]
    said = [text.strip() for text in said if not is_slash_command(text)] or said
    if detached(recording.project) == Detached.TRIAL:
        trial, attempt = find_trial(home, run.info.id)
        assert attempt
        said = [*filter(None, [trial.plan.tasks[attempt.task].prompts[attempt.wording]]), *said]
    if not (prompts := prompts or tuple(said[:1])):
        raise StepwatchError(
            f"run {run.info.id} recorded no prompt, as its agent has no hooks",
            "give it with --prompt",
        )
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


def _keep_start(home: Project, recording: Recording) -> None:
    run = recording.run
    if run.start is None or recording.project is None:
        cause = "gc has removed its start" if run.pruned else "it has no checkpoint"
        raise StepwatchError(f"run {run.info.id} cannot be started from: {cause}", "choose another")
    copy_trees(recording.project.store, _folder(home) / "store", trees_in(run.start))
    replace_file(_folder(home) / f"{run.info.id}.json", msgspec.json.encode(run.start))


def start_of(home: Project, id: str) -> Checkpoint:
    """Its trees are then in `home`'s store."""
    file = _folder(home) / f"{id}.json"
    if "/" in id or not file.is_file():
        if (journal := find_run(id)) is None:
            raise StepwatchError(
                f'no run "{one_line(id, 60)}" is kept on this machine',
                "start the task from a commit instead, with git:REV",
            )
        _keep_start(home, open_journal(journal))
    start = msgspec.json.decode(file.read_bytes(), type=Checkpoint)
    copy_trees(_folder(home) / "store", home.store, trees_in(start))
    return start
