"""For `report` and `export` with no source: the run that the user means."""

import asyncio

from stepwatch.errors import StepwatchError
from stepwatch.store.project import Project
from stepwatch.supervisor.history import Recording, open_journal, open_latest
from stepwatch.supervisor.opening import borrowed
from stepwatch.supervisor.sources import find_run


def latest_work(project: Project) -> Recording:
    """The latest run, or the attempt that was adopted after it."""
    run = (latest := open_latest(project)).run
    last = run.rollbacks[-1].started if run.rollbacks else None
    if last and last.target.adopts and all(step.at < last.at for step in run.steps[-1:]):
        journal = find_run(last.target.adopts)
        return open_journal(journal) if journal else latest
    return latest


def changed_since(project: Project, recording: Recording) -> tuple[str, ...]:
    """The files that differ from the last that the run knows of. Nothing is recorded."""

    async def look() -> tuple[str, ...]:
        async with borrowed(project, recording.journal, None) as space:
            assert space.run.checkpoint
            return await space.changed(space.run.checkpoint, await space.look())

    is_own = recording.journal in project.journals() and recording.run.ended
    try:
        return asyncio.run(look()) if is_own else ()
    except StepwatchError:  # Another run has begun, or the disk is full.
        return ()
