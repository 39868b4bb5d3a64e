"""What this machine allows the clean room and the watcher."""

import os
import tempfile
from pathlib import Path

from msgspec import Struct

from stepwatch import system
from stepwatch.cleanroom import landlock, namespace
from stepwatch.cleanroom.write_guard import LANDLOCK, MOUNT, SANDBOX, sandbox_works
from stepwatch.store.inotify import Inotify

_LIMITS = Path("/proc/sys/fs/inotify")


class Watcher(Struct, frozen=True):
    """What notices changes to the work tree, and its limits."""

    kind: str
    """`inotify`, `watchdog`, or `scan` where every checkpoint looks at every file."""
    max_watches: int | None = None
    max_instances: int | None = None
    max_queued_events: int | None = None


def isolation() -> str:
    """Names how a room would be set apart from the project here."""
    return "namespace" if namespace.is_wanted() and _allows_namespaces() else "copy"


def write_guard() -> str | None:
    """Names what keeps a check in a plain copy from writing to the project, if anything does."""
    if system.IS_MACOS:
        with tempfile.TemporaryDirectory() as scratch:
            return SANDBOX if sandbox_works(Path(scratch)) else None
    if _allows_namespaces():
        return MOUNT
    return LANDLOCK if landlock.is_available() else None


def _allows_namespaces() -> bool:
    """Tries for real, in a child, since there is no way out of a namespace."""
    with tempfile.TemporaryDirectory() as scratch:
        child = os.fork()
        if child == 0:
            entered = False
            try:
                entered = namespace.enter(Path(scratch))
            finally:
                os._exit(not entered)
        return not os.waitpid(child, 0)[1]


def why_a_copy() -> str:
    """Says why a room is a plain copy here."""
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
    events = Inotify.open()
    if events:
        events.close()
    names = "max_user_watches", "max_user_instances", "max_queued_events"
    return Watcher("inotify" if events else "scan", *map(_limit, names))
