"""Runs the user's own command when a rule calls for them, whether or not a UI is there."""

import os
import subprocess
import threading
from contextlib import suppress

from stepwatch.model import events as ev
from stepwatch.model.findings import Finding, Level
from stepwatch.model.text import one_line
from stepwatch.store.project import Project


class Notifier:
    def __init__(self, project: Project, command: str) -> None:
        self._root = project.root
        self._command = command

    def hear(self, event: ev.Event, _line: bytes) -> None:
        if not self._command or not isinstance(event, ev.Alarmed):
            return
        if event.finding.level == Level.HOLD:
            with suppress(OSError, ValueError):
                self._run_command(event.finding)

    def _run_command(self, finding: Finding) -> None:
        details = {  # In variables, so that no word of the agent's becomes part of the command.
            "STEPWATCH_MESSAGE": one_line(finding.message, 500),
            "STEPWATCH_RULE": finding.kind,
            "STEPWATCH_STEP": str(finding.step or 0),
            "STEPWATCH_PROJECT": str(self._root),
        }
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
