"""For `report` and `export` with no source: the run that the user means."""

import asyncio
import os
import sys
from pathlib import Path

from stepwatch.cli.output import say
from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.run import Run
from stepwatch.model.text import listed
from stepwatch.runs.history import Recording, only_a_trial, open_journal, open_latest
from stepwatch.runs.opening import borrowed
from stepwatch.runs.sources import find_run
from stepwatch.runs.workspace import Workspace
from stepwatch.sharing import atif, report
from stepwatch.store.detached import is_bundle
from stepwatch.store.plan import look_up
from stepwatch.store.project import Project
from stepwatch.store.transfer import copy_trees, trees_in


def latest_work(project: Project, what: str) -> tuple[Recording, int | None]:
    """The latest run, or the attempt that was adopted after it. It warns of later changes.

    With the number of the files that have changed, or None if they cannot be looked at.
    """
    latest = open_latest(project)
    adopted = _adopted(latest.run)
    if adopted is None and (error := only_a_trial(project, latest.run)):
        raise error
    recording = adopted or latest
    try:
        files = [project.root / name for name in _changed_since(project, recording)]
    except StepwatchError as error:
        say(f"The {what} may not cover the present files: {error.message}.", "yellow", sys.stderr)
        return recording, None
    if changed := [file.name for file in files if not _is_ours(file)]:
        words = f"The {what} does not cover what has changed since: {listed(changed)}."
        say(f"{words} `stepwatch verify` judges the files as they are.", "yellow", sys.stderr)
    return recording, len(changed)


def _adopted(run: Run) -> Recording | None:
    last = run.rollbacks[-1].started if run.rollbacks else None
    if last and last.target.adopts and all(step.at < last.at for step in run.steps[-1:]):
        return open_journal(journal) if (journal := find_run(last.target.adopts)) else None
    return None


def _is_ours(file: Path) -> bool:
    return file.is_file() and (report.is_ours(file) or atif.is_ours(file) or is_bundle(file))


def _awaits_output(space: Workspace, last: Checkpoint, name: str) -> bool:
    """The shell has just made it, as for `report > pr.md` or `| tee pr.md`."""
    file = space.project.root / name
    is_empty = file.is_file() and not file.stat().st_size
    return is_empty and look_up(space.objects, last, os.fsencode(name))[0] is None


def _changed_since(project: Project, recording: Recording) -> tuple[str, ...]:
    """The files that differ from the last that the run knows of. Nothing is recorded."""

    async def look(last: Checkpoint) -> tuple[str, ...]:
        async with borrowed(project, None, None) as space:
            store = (recording.project or project).store
            if is_copy := store != project.store:
                copy_trees(store, project.store, trees_in(last))
            names = await space.changed_for_checks(last, await space.look(), is_copy=is_copy)
            return tuple(name for name in names if not _awaits_output(space, last, name))

    run = recording.run  # With an agent, its supervisor keeps up.
    return asyncio.run(look(run.checkpoint)) if run.checkpoint and not run.has_agent else ()
