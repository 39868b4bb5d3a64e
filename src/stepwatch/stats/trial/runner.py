"""Runs a trial's attempts, some at a time, and keeps each as it ends."""

import asyncio
import json
import os
import signal
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from stepwatch import processes
from stepwatch.cleanroom.room import clear_rooms, remove
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.run import Run
from stepwatch.model.text import one_line, without_escapes
from stepwatch.model.verdicts import Verification
from stepwatch.processes import own_module
from stepwatch.runs.check_scheduler import CheckScheduler
from stepwatch.stats.trial.attempt import ENDED
from stepwatch.stats.trial.plan import Attempt, Task, Trial
from stepwatch.store.detached import RUNNING
from stepwatch.store.journal import read_journal, write_journal
from stepwatch.store.locks import Lock
from stepwatch.store.objects import sync_paths
from stepwatch.store.project import Project
from stepwatch.store.transfer import copy_trees, trees_in
from stepwatch.verify.orders import VerifyRequest


class TrialListener(Protocol):
    """Is told how a trial goes on."""

    def at_step(self, attempt: Attempt, step: int) -> None: ...
    def noted(self, note: str) -> None: ...
    def ended(self, attempt: Attempt) -> None: ...


async def verify_start(project: Project, task: Task) -> Verification:
    """Runs a task's checks on its start, to see if they tell doing the task from doing nothing."""
    run = Run()
    scheduler = CheckScheduler(project, run.apply)
    id = scheduler.verify(VerifyRequest(task.start, "the start", task.contract, None))
    try:
        await asyncio.shield(scheduler.wait())
    finally:
        scheduler.cancel()
        await scheduler.wait()
    return run.verdicts.verifications[id]


class TrialRunner:
    """Runs the attempts that a trial has left, `jobs` at a time."""

    def __init__(self, trial: Trial, jobs: int, listener: TrialListener) -> None:
        self._trial, self._jobs, self._listener = trial, jobs, listener
        self._copies = trial.project.state / "copies"
        self._children: set[int] = set()
        self._keeping = asyncio.Lock()
        self._is_stopping = False
        self._error: StepwatchError | None = None

    async def run(self) -> None:
        """Runs them all, or returns early on a signal. One that is cut short does not count."""
        trial, lock = self._trial, Lock(self._trial.project.state / RUNNING)
        if not lock.acquire(0.5):
            raise StepwatchError(f"trial {trial.id} is running already", "wait for it, or stop it")
        try:
            for number in processes.ending_signals():
                asyncio.get_running_loop().add_signal_handler(number, self._stop)
            self._copies.mkdir(exist_ok=True)
            for folder in sorted(self._copies.iterdir()):  # Of a runner that was killed.
                await asyncio.to_thread(self._keep_left_over, folder)
            left = trial.left()
            await asyncio.gather(*(self._work(left) for _ in range(self._jobs)))
            clear_rooms(trial.project)
        finally:
            lock.release()
        if self._error:
            raise self._error

    def _stop(self) -> None:
        self._is_stopping = True
        for pid in self._children:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)

    async def _work(self, left: list[Attempt]) -> None:
        """Takes attempts from a list that all jobs share, until it is empty or the trial stops."""
        while left and not (self._is_stopping or self._error):
            attempt = left.pop(0)
            try:
                await self._attempt(attempt)
            except OSError as error:
                self._error = StepwatchError(
                    str(error), "check the disk space, and the permissions"
                )
            except StepwatchError as error:
                self._error = error

    async def _attempt(self, attempt: Attempt) -> None:
        """Runs one attempt in a child process, passes on its messages, and keeps its run."""
        trial = self._trial
        folder = Path(tempfile.mkdtemp(prefix=f"{attempt.number}-", dir=self._copies))
        with trial.log(attempt).open("wb") as log:
            child = await asyncio.create_subprocess_exec(
                *own_module("stepwatch.stats.trial.attempt"),
                *(trial.project.state, str(attempt.number), folder, str(self._jobs)),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        assert child.stdout
        self._children.add(child.pid)
        if self._is_stopping:
            self._stop()
        self._listener.at_step(attempt, 0)
        cause, hint = "its supervisor died", f"see {trial.log(attempt)}"
        async for line in child.stdout:
            message = json.loads(line)
            cause, hint = message.get("error", (cause, hint))
            for note in message.get("notes", ()):
                self._listener.noted(note)
            self._listener.at_step(attempt, message.get("step", 0))
        await child.wait()
        self._children.discard(child.pid)
        async with self._keeping:
            await asyncio.to_thread(self._keep, attempt, folder)
        if trial.journal(attempt).exists():
            self._listener.ended(attempt)
        elif not self._is_stopping:
            raise StepwatchError(
                f"attempt {attempt.number} could not run: {cause}",
                f"{hint}; `stepwatch trial --resume` then goes on",
            )

    def _keep_left_over(self, folder: Path) -> None:
        """Keeps the attempt in a folder that a killed runner left, if it had ended."""
        attempts = {str(attempt.number): attempt for attempt in self._trial.left()}
        for file in folder.glob("rooms/0/lock"):  # Its process may still be ending.
            lock = Lock(file)
            if not lock.acquire(30):
                return
            lock.release()
        self._keep(attempts.get(folder.name.partition("-")[0]), folder)

    def _keep(self, attempt: Attempt | None, folder: Path) -> None:
        """Moves an ended attempt's run into the trial's state, and removes its folder."""
        if attempt and (folder / ENDED).exists():
            source = next(folder.glob("state/*/*/runs/*.jsonl"))
            journal = self._trial.journal(attempt)
            events = [
                replace(event, id=journal.stem) if isinstance(event, ev.RunStarted) else event
                for event in read_journal(source)
            ]
            # The trees come first, so that a journal never names one that is missing.
            trees = (tree for event in events for tree in trees_in(event))
            copy_trees(source.parents[1] / "store", self._trial.project.store, trees)
            write_journal(journal, events)
            sync_paths([journal])
        with suppress(PermissionError):  # A container's root wrote there.
            clear_rooms(Project(self._trial.project.root, folder))  # They may lie elsewhere.
            remove(folder)


def last_words(trial: Trial, attempt: Attempt) -> str:
    """Returns the last line that an attempt's agent printed."""
    with suppress(OSError), trial.log(attempt).open("rb") as log:
        log.seek(max(log.seek(0, os.SEEK_END) - 2000, 0))
        lines = without_escapes(log.read().decode(errors="replace")).strip().splitlines()
        return one_line(lines[-1]) if lines else ""
    return ""
