"""The note on disk by which a watched agent's pause outlasts the supervisor.

An installed hook that finds no supervisor lets its call run, unless this file names its session.
"""

import os
from contextlib import suppress
from pathlib import Path

from stepwatch.files import read_small, replace_file
from stepwatch.store.project import Project


class PauseFile:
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
