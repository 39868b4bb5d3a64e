"""What this machine allows the clean room and the watcher."""

import os
import tempfile
from pathlib import Path

from msgspec import Struct

from stepwatch import system
from stepwatch.store.inotify import Inotify
from stepwatch.verify import namespace

_LIMITS = Path("/proc/sys/fs/inotify")


class Watcher(Struct, frozen=True):
    kind: str
    """`inotify`, `watchdog`, or `scan` where every checkpoint looks at every file."""
    max_watches: int | None = None
    max_instances: int | None = None
    max_queued_events: int | None = None


def isolation() -> str:
    """Tried for real, in a child, since there is no way out of a namespace."""
    with tempfile.TemporaryDirectory() as scratch:
        if (child := os.fork()) == 0:
            entered = False
            try:
                entered = namespace.is_wanted() and namespace.enter(Path(scratch))
            finally:
                os._exit(not entered)
        return "copy" if os.waitpid(child, 0)[1] else "namespace"


def why_a_copy() -> str:
    if not namespace.is_wanted():
        return "STEPWATCH_ISOLATION says so"
    return "this host allows no mount namespace" if system.IS_LINUX else "this is not Linux"


def _limit(name: str) -> int | None:
    try:
        return int((_LIMITS / name).read_text())
    except (OSError, ValueError):
        return None


def watcher() -> Watcher:
    if not system.IS_LINUX:
        return Watcher("watchdog")
    if events := Inotify.open():
        events.close()
    names = "max_user_watches", "max_user_instances", "max_queued_events"
    return Watcher("inotify" if events else "scan", *map(_limit, names))
