"""Makes the hold's status known: in the journal, and to installed hooks after the supervisor."""

import os
import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from stepwatch.files import read_small, replace_file
from stepwatch.model import events as ev
from stepwatch.model.states import State
from stepwatch.runs.check_scheduler import CheckScheduler
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.runs.recorder import Recorder
from stepwatch.store.project import Project
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.hold.status import status_of
from stepwatch.supervisor.open_steps import OpenSteps


class PauseFile:
    """The note on disk by which a watched agent's pause outlasts the supervisor.

    An installed hook that finds no supervisor lets its call run, unless this names its session.
    """

    def __init__(self, project: Project) -> None:
        self._file = project.paused
        noted = read_small(self._file)
        self.session = Path(os.fsdecode(noted)) if noted else None
        """The one that is paused. At first, the one that the last supervisor left paused."""

    def set(self, session: Path | None) -> None:
        if session == self.session:
            return
        with suppress(OSError):  # On a full disk it is tried again at the next change of state.
            if session is None:
                self._file.unlink(missing_ok=True)
            else:
                replace_file(self._file, os.fsencode(session))
            self.session = session


class StatusPublisher:
    def __init__(
        self,
        recorder: Recorder,
        hold: Hold,
        open_steps: OpenSteps,
        process_tree: ProcessTree,
        scheduler: CheckScheduler,
        pause_file: PauseFile,
    ) -> None:
        self._recorder = recorder
        self._hold = hold
        self._open_steps = open_steps
        self._process_tree = process_tree
        self._scheduler = scheduler
        self._pause_file = pause_file

    def publish(self) -> None:
        """Records the status, if it has changed."""
        run = self._recorder.run
        if run.ended:
            return
        state = self._hold.state
        status = replace(status_of(state, time.time()), checks_stopped=self._scheduler.is_off)
        if status.state == State.HELD and not state.are_processes_stopped:
            background = self._open_steps.name_processes(self._process_tree.commands())
            status = replace(status, background=background)
        if not state.traits.owns_agent and not state.is_ending:
            self._pause_file.set(state.session if state.pause else None)
        if status != run.status:
            self._recorder.record(ev.StatusChanged(time.time(), status))
