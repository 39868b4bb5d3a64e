"""The project that a command is about. Kept light: `status` imports it."""

import sys

from stepwatch.cli.output import say
from stepwatch.errors import StepwatchError
from stepwatch.store.locks import Lock
from stepwatch.store.project import NoProject, Project, current_folder, find_project


def project_if_any() -> Project | None:
    try:
        return find_project(current_folder())
    except NoProject:
        return None


def this_project() -> Project:
    """A rollback that a crash cut short is finished first, whatever the command."""
    project = find_project(current_folder())
    project.check_format()
    if project.pending.exists() and (lock := Lock(project.state / "lock")).acquire():
        import asyncio

        from stepwatch.runs.opening import recover

        try:
            if news := asyncio.run(recover(project)):
                say(news, None, sys.stderr)
        except StepwatchError as error:  # The command may be the `gc` that makes room.
            say(f"a rollback that was cut short is not finished: {error}", None, sys.stderr)
        finally:
            lock.release()
    return project
