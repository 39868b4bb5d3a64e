"""Process trees: the agent's, and a check's."""

import ctypes
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def adopt_orphans() -> None:
    """Keeps a descendant that turns itself into a daemon among this process's descendants."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent(signal: int) -> None:
    _prctl(_PR_SET_PDEATHSIG, signal)


def give_way(pid: int) -> None:
    """Gives the lowest priority to a process that leads a session of its own."""
    with suppress(OSError, psutil.Error):
        psutil.Process(pid).nice(19)
        if sys.platform == "linux":
            psutil.Process(pid).ionice(psutil.IOPRIO_CLASS_BE, 7)
            Path(f"/proc/{pid}/autogroup").write_text("19")  # Sessions share the processor first.


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def descendants(pid: int) -> list[psutil.Process]:
    try:
        return [child for child in psutil.Process(pid).children(recursive=True) if is_alive(child)]
    except psutil.Error:
        return []


def end(processes: Iterable[psutil.Process], grace: float) -> None:
    """Asks first, and kills those that have not gone after `grace` seconds."""
    living = list(processes)
    for ask in (psutil.Process.terminate, psutil.Process.kill):
        for process in living:
            with suppress(psutil.Error):
                ask(process)
        deadline = time.monotonic() + grace
        while (living := [p for p in living if is_alive(p)]) and time.monotonic() < deadline:
            time.sleep(0.01)
