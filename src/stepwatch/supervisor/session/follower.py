"""Notices when a session file grows."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from watchdog.events import (
    FileCreatedEvent,
    FileModifiedEvent,
    FileMovedEvent,
    FileSystemEvent,
    FileSystemEventHandler,
)
from watchdog.observers import Observer

_WRITES: list[type[FileSystemEvent]] = [FileCreatedEvent, FileModifiedEvent, FileMovedEvent]


class Follower(FileSystemEventHandler):
    """Its events are a hint for speed. The supervisor also looks unprompted."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self._loop, self._changed = asyncio.get_running_loop(), changed
        self._observer = Observer()
        self._folders: dict[Path, bool] = {}

    def watch(self, folder: Path) -> bool:
        """Whether it is watched. A folder that is not there yet can be offered again."""
        if folder not in self._folders and folder.is_dir():
            self._folders[folder] = False
            with suppress(OSError):
                if not self._observer.is_alive():
                    self._observer.start()
                self._observer.schedule(self, str(folder), event_filter=_WRITES)
                self._folders[folder] = True
        return self._folders.get(folder, False)

    def on_any_event(self, event: FileSystemEvent) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._changed)

    def close(self) -> None:
        if self._observer.is_alive():
            self._observer.stop()
            self._observer.join()
