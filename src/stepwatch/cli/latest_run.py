"""Finds the run that `report` and `export` mean when they are given no source."""

import asyncio
import os
import sys
from pathlib import Path

from stepwatch.cli.output import say
from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.run import Run
from stepwatch.model.text import listed
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.opening import open_ended_run
from stepwatch.runs.recordings import Recording, error_if_only_a_trial, open_journal, open_latest
from stepwatch.runs.sources import find_run
from stepwatch.sharing import atif, report
from stepwatch.store.detached import is_bundle
from stepwatch.store.plan import look_up
from stepwatch.store.project import Project
from stepwatch.store.transfer import copy_trees, trees_in


def latest_run_to_share(project: Project, output_name: str) -> tuple[Recording, int | None]:
    """Gives the latest run, or the attempt adopted after it, and warns of later changes.

    With it comes the number of files that have changed, or None if they cannot be looked at.
    """
    latest = open_latest(project)
    adopted = _adopted_attempt(latest.run)
    if adopted is None:
        error = error_if_only_a_trial(project, latest.run)
        if error:
            raise error
    recording = adopted or latest
    try:
        files = [project.root / name for name in _changed_since(project, recording)]
    except StepwatchError as error:
        say(
            f"The {output_name} may not cover the present files: {error.message}.",
            "yellow",
            sys.stderr,
        )
        return recording, None
    changed = [file.name for file in files if not _is_shared_output(file)]
    if changed:
        words = f"The {output_name} does not cover what has changed since: {listed(changed)}."
        say(f"{words} `stepwatch verify` judges the files as they are.", "yellow", sys.stderr)
    return recording, len(changed)


def _adopted_attempt(run: Run) -> Recording | None:
    """Gives the attempt of a trial whose work was brought in after the run's last step."""
    if not run.rollbacks:
        return None
    rollback = run.rollbacks[-1].started
    if not rollback.target.adopts:
        return None
    if run.steps and run.steps[-1].at >= rollback.at:
        return None
    journal = find_run(rollback.target.adopts)
    return open_journal(journal) if journal else None


def _is_shared_output(file: Path) -> bool:
    """Whether a file is a report or an export that stepwatch wrote."""
    return file.is_file() and (
        report.is_own_report(file) or atif.is_own_atif(file) or is_bundle(file)
    )


def _awaits_output(workspace: OpenRun, last: Checkpoint, name: str) -> bool:
    """Whether the shell has just made this file, as for `report > pr.md` or `| tee pr.md`."""
    file = workspace.project.root / name
    is_empty = file.is_file() and not file.stat().st_size
    return is_empty and look_up(workspace.objects, last, os.fsencode(name))[0] is None


def _changed_since(project: Project, recording: Recording) -> tuple[str, ...]:
    """Gives the files that differ from the last that the run knows of. It records nothing."""

    async def look(last: Checkpoint) -> tuple[str, ...]:
        async with open_ended_run(project, None, None) as workspace:
            store = (recording.project or project).store
            is_copy = store != project.store
            if is_copy:
                copy_trees(store, project.store, trees_in(last))
            names = await workspace.changed_for_checks(
                last, await workspace.look(), is_copy=is_copy
            )
            return tuple(name for name in names if not _awaits_output(workspace, last, name))

    run = recording.run
    if run.checkpoint is None or run.has_agent:  # With an agent, its supervisor keeps up.
        return ()
    return asyncio.run(look(run.checkpoint))
