"""Asks the system which writes a guard denies, since a test may catch a denial and not tell."""

import dataclasses
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from stepwatch.cleanroom.room import Room
from stepwatch.cleanroom.write_guard import SANDBOX, WriteGuard
from stepwatch.ecosystems.file_names import CACHE_ENDINGS, PACKAGE_FOLDERS
from stepwatch.ecosystems.registry import installer_of
from stepwatch.files import read_small

_TRACER = Path(__file__).with_name("write_tracer.py")
_LOGGED = re.compile(rb"deny\(\d+\) file-write\S* (/.*)")
_WRITTEN_BY_TOOLS = frozenset({".git", *PACKAGE_FOLDERS, *map(os.fsdecode, CACHE_ENDINGS)})
"""Caches and locks lie there, which a tool does without if it has to."""


class DeniedWrites:
    """Gathers what commands are denied from now on, if they run under its `guard`."""

    def __init__(self, guard: WriteGuard, room: Room) -> None:
        self._own_folder, self._list = room.folder.resolve(), room.scratch / "attempts"
        self._since = time.strftime("%Y-%m-%d %H:%M:%S")
        self.guard = guard
        if guard.kind != SANDBOX:
            tracer = sys.executable, "-I", "-S", "-B", str(_TRACER), str(self._list)
            self.guard = dataclasses.replace(guard, prefix=tracer)

    def first(self) -> Path | None:
        """Gives the first of the user's own files that a command was kept from changing."""
        if self.guard.kind == SANDBOX:
            attempts = self._logged_by_macos()
        else:
            attempts = read_small(self._list, 1 << 30).split(b"\0")[:-1]
        return next(
            filter(self._is_users_own, (Path(os.fsdecode(each)) for each in attempts)), None
        )

    def _logged_by_macos(self) -> list[bytes]:
        ours = f'eventMessage ENDSWITH "{self.guard.log_mark}"'
        command = "log", "show", "--style", "compact", "--start", self._since, "--predicate", ours
        log = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        return _LOGGED.findall(log.stdout)

    def _is_users_own(self, path: Path) -> bool:
        if path.is_relative_to(self._own_folder) or not self.guard.denies(path):
            return False
        return _WRITTEN_BY_TOOLS.isdisjoint(path.parts) and not any(map(installer_of, path.parents))
