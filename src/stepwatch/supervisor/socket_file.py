"""The supervisor's socket on disk: a short path, and a link to it in the project's state."""

import os
import shutil
import socket
import tempfile
from contextlib import suppress
from pathlib import Path

from stepwatch.store.project import Project

_MAX_PATH = 100
"""Bytes. The kernel takes no longer path for a socket."""
_FOLDER_PREFIX = "stepwatch-"


class SocketFile:
    def __init__(self, project: Project) -> None:
        """Removes what an earlier supervisor has left, and makes a private folder."""
        self._link = project.socket
        self._pause_file = project.paused
        self._has_been_linked = False
        self._remove_linked()
        longest = Path(tempfile.gettempdir(), f"{_FOLDER_PREFIX}12345678", "socket")
        parent = None if len(os.fsencode(longest)) <= _MAX_PATH else "/tmp"
        self.path = Path(tempfile.mkdtemp(prefix=_FOLDER_PREFIX, dir=parent), "socket")

    @property
    def is_reachable(self) -> bool:
        return self._has_been_linked and self._link.exists()

    def prepare_folder(self) -> None:
        """Makes the folder again, if something has cleaned the temporary files."""
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        if self.path.parent.lstat().st_uid != os.geteuid():
            raise PermissionError(f"{self.path.parent} belongs to someone else")

    def link(self) -> None:
        self._link.unlink(missing_ok=True)
        self._link.symlink_to(self.path)
        self._has_been_linked = True

    def remove(self) -> None:
        """Removes the socket. While a pause outlasts the supervisor, a dead one takes its place.

        An installed hook starts its client, which honours the pause, only if it sees a socket.
        """
        self._remove_linked()
        shutil.rmtree(self.path.parent, ignore_errors=True)
        if self._has_been_linked and self._pause_file.exists():
            with suppress(OSError), socket.socket(socket.AF_UNIX) as dead:
                self.path.parent.mkdir(mode=0o700)
                dead.bind(str(self.path))
                self._link.symlink_to(self.path)

    def _remove_linked(self) -> None:
        with suppress(OSError):
            folder = self._link.readlink().parent
            self._link.unlink()
            if folder.name.startswith(_FOLDER_PREFIX):
                shutil.rmtree(folder)
