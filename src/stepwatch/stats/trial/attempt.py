"""The child process of one attempt: it makes a copy, and supervises the agent there, headless.

The copy is a clean room's. So on Linux it stands at the project's own path, where the agent's
trust, its settings and editable installs all fit, and the user's tree is out of its reach.
It reports on standard output, and its agent prints to standard error.
"""

import asyncio
import json
import os
import signal
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from stepwatch import processes
from stepwatch.cleanroom.prepare import PreparedRoom, prepare_room
from stepwatch.cleanroom.room import Room
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.ecosystems.registry import CHECK_VARIABLES
from stepwatch.errors import StepwatchError
from stepwatch.files import read_small
from stepwatch.formats.registry import project_settings
from stepwatch.model import events as ev
from stepwatch.model.states import Mode
from stepwatch.model.words import STOPPED_BY_USER
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.orders import Orders
from stepwatch.stats.trial.plan import Attempt, Trial
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.snapshot import File
from stepwatch.store.transfer import copy_trees, trees_in
from stepwatch.supervisor.lifecycle import supervise
from stepwatch.verify.baseline.unreviewed import copy_table

ENDED = "ended"
"""A file in its folder, written last."""
_SET_FOR_CHECKS = "CI", *CHECK_VARIABLES
_USERS_GIT_VARIABLES = "GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG", "GIT_SSH"
"""An agent is to have these as the user does, where a check has not."""


def _tell_runner(**message: object) -> None:
    with suppress(OSError):
        os.write(1, json.dumps(message).encode() + b"\n")


def _enter_copy(trial: Trial, attempt: Attempt, folder: Path) -> PreparedRoom:
    """Prepares a copy of the task's start, and moves this process and its environment into it."""
    root, task = trial.project.root, trial.plan.tasks[attempt.task]
    # No checkpoint has the permissions that the user has given the agent in this project.
    edits = {}
    for path in project_settings():
        settings = read_small(root / path)
        if settings:
            edits[os.fsencode(path)] = File(0o100600, settings)
    copy_trees(trial.project.store, folder / "hidden", trees_in(task.contract))
    copy_table(folder / "state")
    with closing(Objects(trial.project.store)) as objects:
        room = prepare_room(Room(Project(root, folder)), objects, RoomSpec(task.start, edits))
    own = {
        n: v
        for n, v in os.environ.items()
        if n in _SET_FOR_CHECKS or n.startswith(_USERS_GIT_VARIABLES)
    }
    os.environ.clear()
    os.environ.update({name: v for name, v in room.env.items() if name not in _SET_FOR_CHECKS})
    cwd = room.folder / os.fsdecode(trial.plan.cwd)
    if not cwd.is_dir():
        cwd = room.folder
    os.chdir(cwd)
    os.environ.update(own, STEPWATCH_HOME=str(folder / "state"), PWD=str(cwd))
    project = Project(room.folder)
    project.prepare()
    copy_trees(folder / "hidden", project.store, trees_in(task.contract))
    return room


def _path_in_copy(word: str, root: Path, cwd: Path, copy: Path) -> str:
    """Makes a path in an argument lead into a copy that lies elsewhere, or out of it as before."""
    if word.startswith("../") and os.path.lexists(cwd / word):
        word = os.path.normpath(cwd / word)
    return str(copy) if word == str(root) else word.replace(f"{root}/", f"{copy}/")


def _run(trial: Trial, attempt: Attempt, folder: Path, jobs: int) -> None:
    """Supervises the agent in the copy, and marks the attempt as ended unless it was stopped."""
    plan, root = trial.plan, trial.project.root
    room, argv = _enter_copy(trial, attempt, folder), plan.command(attempt)
    task = plan.tasks[attempt.task]
    if room.folder != root:
        argv = [
            _path_in_copy(word, root, root / os.fsdecode(plan.cwd), room.folder) for word in argv
        ]
    os.environ["STEPWATCH_PROMPT"] = task.prompts[attempt.wording]
    os.environ["STEPWATCH_ATTEMPT"] = str(attempt.number)

    def ready(open_run: OpenRun) -> None:
        def on_event(event: ev.Event, _line: bytes) -> None:
            if isinstance(event, ev.CallStarted):
                _tell_runner(step=len(open_run.run.steps))

        words = f"attempt {attempt.number} of trial {trial.id}, in a copy ({room.isolation})"
        for text in (words, *room.notes):
            open_run.record(ev.Noticed(time.time(), text))
        open_run.recorder.subscribe(on_event)
        _tell_runner(step=0, notes=room.notes)

    orders = Orders(
        Mode.RUN,
        os.fsencode(room.folder),
        argv=tuple(map(os.fsencode, argv)),
        label=plan.label,
        headless=True,
        contract=task.contract,
        has_twins=jobs > 1 and room.folder == root,
    )
    run = asyncio.run(supervise(orders, progress=lambda _: None, ready=ready, output=2))
    if run.ended and run.ended.reason != STOPPED_BY_USER:
        (folder / ENDED).touch()


def main() -> None:
    processes.die_with_parent(signal.SIGTERM)
    processes.adopt_orphans()
    state, number, folder, jobs = sys.argv[1:]
    try:
        trial = Trial.open(Project.stored_in(Path(state)))
        _run(trial, trial.plan.attempts()[int(number) - 1], Path(folder), int(jobs))
    except StepwatchError as error:
        _tell_runner(error=[error.message, error.hint])
    except OSError as error:
        _tell_runner(error=[str(error), "check the disk space, and the permissions"])
    finally:
        processes.end(processes.descendants(os.getpid()), 2.0)


if __name__ == "__main__":
    main()
