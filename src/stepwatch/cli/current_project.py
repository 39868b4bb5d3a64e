"""The project that a command is about. Kept light: `status` imports it."""

import sys

from stepwatch.cli.output import say
from stepwatch.errors import StepwatchError
from stepwatch.store.locks import Lock
from stepwatch.store.project import Project
from stepwatch.store.project_lookup import NoProject, current_folder, find_project


def project_if_any() -> Project | None:
    """Finds the project, without touching it. Gives None in a folder that is no project."""
    try:
        return find_project(current_folder())
    except NoProject:
        return None


def this_project() -> Project:
    """Finds the project, and first finishes a rollback that a crash cut short."""
    project = find_project(current_folder())
    project.check_format()
    if project.pending.exists():
        _finish_rollback(project)
    return project


def _finish_rollback(project: Project) -> None:
    lock = Lock(project.state / "lock")
    if lock.acquire():  # Otherwise a supervisor is at it.
        import asyncio

        from stepwatch.runs.opening import recover

        try:
            if message := asyncio.run(recover(project)):
                say(message, None, sys.stderr)
        except StepwatchError as error:  # The command may be the `gc` that makes room.
            say(f"a rollback that was cut short is not finished: {error}", None, sys.stderr)
        finally:
            lock.release()
