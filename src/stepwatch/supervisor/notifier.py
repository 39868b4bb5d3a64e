"""Runs the user's own command when a rule calls for them, whether or not a UI is there."""

import os
import subprocess
import threading
from contextlib import suppress

from stepwatch.model import events as ev
from stepwatch.model.findings import Level
from stepwatch.model.text import one_line
from stepwatch.store.project import Project


class Notifier:
    def __init__(self, project: Project, command: str) -> None:
        self._root, self._command = project.root, command

    def hear(self, event: ev.Event, _line: bytes) -> None:
        if self._command and isinstance(event, ev.Alarmed) and event.finding.level == Level.HOLD:
            details = {  # In variables, so that no word of the agent's becomes part of the command.
                "STEPWATCH_MESSAGE": one_line(event.finding.message, 500),
                "STEPWATCH_RULE": event.finding.kind,
                "STEPWATCH_STEP": str(event.finding.step or 0),
                "STEPWATCH_PROJECT": str(self._root),
            }
            with suppress(OSError, ValueError):
                process = subprocess.Popen(
                    ["/bin/sh", "-c", self._command],
                    cwd=self._root,
                    env=os.environ | details,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
                threading.Thread(target=process.wait, daemon=True).start()
