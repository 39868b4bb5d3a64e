"""The work tree's file events through watchdog, for systems with no inotify.

Such events come late, from another thread. To know that it has all that a step did, `drain` makes
and removes a file in the tree, and waits for the event of that. Whenever that event does not come,
or others may be missing, it says so, and the checkpoint looks at every file.
"""

import os
import threading
from itertools import count

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

_COOKIE = b".stepwatch-sync-"
_COOKIE_TIMEOUT = 2.0
_MAX_EVENTS = 5000
"""macOS drops events in a flood, and watchdog does not tell of that."""
_REPLACING: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
]
_OTHERS: list[type[events.FileSystemEvent]] = [
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.DirModifiedEvent,
    events.DirAttribEvent,
    events.EventsLostEvent,
]


class WatchdogEvents(events.FileSystemEventHandler):
    """Has the methods of `Inotify`, so that a `WorkTree` can use either."""

    def __init__(self, root: bytes) -> None:
        self._root = root
        self.complete = True
        """False once the tree could not be watched."""
        self._numbers = count()
        self._folders: dict[bytes, int] = {}
        self._lock, self._cookie_seen = threading.Lock(), threading.Event()
        self._cookie = b""
        self._touched: dict[bytes, bool] = {}
        self._event_count = 0
        self._is_lost = self._is_unsure = False
        self._observer: BaseObserver | None = None

    def add(self, folder: bytes) -> int:
        """Gives the number by which `drain` names a folder that a scan has entered."""
        return self._folders.setdefault(folder.rstrip(b"/"), next(self._numbers))

    def after_new_folders(self) -> None:
        """Has the next `drain` start anew, since watchdog may not follow a new or moved folder."""
        self._is_unsure = True

    def remove(self, number: int) -> None:
        """Does nothing: one watch covers the whole tree."""

    @property
    def has_events(self) -> bool:
        with self._lock:
            is_touched = any(os.path.dirname(path) in self._folders for path in self._touched)
            return is_touched or self._is_lost

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Notes an event. watchdog calls it in its own thread."""
        is_replaced = type(event) in _REPLACING
        with self._lock:
            self._event_count += 1
            if isinstance(event, events.EventsLostEvent) or self._event_count > _MAX_EVENTS:
                self._is_lost = True
            for path in map(os.fsencode, filter(None, (event.src_path, event.dest_path))):
                self._note(path, is_replaced)

    def _note(self, path: bytes, is_replaced: bool) -> None:
        if path == self._root:
            self._is_lost |= is_replaced
        elif path == self._cookie:
            self._cookie_seen.set()
        elif not self._is_lost and not os.path.basename(path).startswith(_COOKIE):
            self._touched[path] = self._touched.get(path, False) or is_replaced

    def drain(self) -> dict[tuple[int, bytes], bool] | None:
        """Gives for each (folder, name) touched whether it was replaced. None if unknown."""
        is_whole = self._observer is not None and not self._is_unsure and self._catch_up()
        with self._lock:
            touched, is_lost = self._touched, self._is_lost
            self._touched, self._is_lost, self._event_count = {}, False, 0
        if is_lost or not is_whole:
            self._start_again()
            return None
        places = ((os.path.split(path), is_replaced) for path, is_replaced in touched.items())
        return {
            (self._folders[folder], name): is_replaced
            for (folder, name), is_replaced in places
            if folder in self._folders
        }

    def _catch_up(self) -> bool:
        """Waits for all events so far, and says whether they came."""
        self._cookie = os.path.join(self._root, _COOKIE + os.urandom(4).hex().encode())
        self._cookie_seen.clear()
        try:
            os.close(os.open(self._cookie, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            os.unlink(self._cookie)
        except OSError:
            return False
        # A network disk may raise no events.
        self.complete = self._cookie_seen.wait(_COOKIE_TIMEOUT)
        return self.complete

    def _start_again(self) -> None:
        self.close()
        self._is_unsure = False
        if not self.complete:
            return
        observer = Observer()
        try:
            wanted = [*_REPLACING, *_OTHERS]
            observer.schedule(self, os.fsdecode(self._root), recursive=True, event_filter=wanted)
            observer.start()
        except OSError:
            self.complete = not os.path.isdir(self._root)
        else:
            self._observer = observer

    def close(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer.join()
            self._observer = None
