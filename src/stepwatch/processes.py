"""Process trees: the agent's, and a check's."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

from stepwatch import system

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def _prctl(option: int, value: int) -> None:
    if libc := system.linux_libc():
        libc.prctl(option, value, 0, 0, 0)


def adopt_orphans() -> None:
    """Keeps a descendant that turns itself into a daemon among this process's descendants."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent(number: int) -> None:
    """Has the kernel send this process a signal when its parent dies, where it can."""
    _prctl(_PR_SET_PDEATHSIG, number)


def is_under_nohup() -> bool:
    """Whether this process was started with hang-ups ignored."""
    return signal.getsignal(signal.SIGHUP) == signal.SIG_IGN


def ending_signals() -> list[signal.Signals]:
    """Gives the signals that ask a command to end."""
    hang_up = [] if is_under_nohup() else [signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM, *hang_up]


def lower_priority(pid: int) -> None:
    """Gives the lowest priority to a process that leads a session of its own."""
    with suppress(OSError, psutil.Error):
        psutil.Process(pid).nice(19)
        system.lower_session_priority(pid)


def restore_priority(pid: int) -> bool:
    """Takes `lower_priority` back, for its descendants too. False where only root may do that."""
    usual, is_done = psutil.Process().nice(), True
    for member in (pid, *(child.pid for child in descendants(pid))):
        with suppress(OSError):
            system.restore_session_priority(member)
        try:
            os.setpriority(os.PRIO_PROCESS, member, usual)
        except PermissionError:
            is_done = False
        except OSError:
            continue  # It has ended.
    return is_done


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def environment(process: psutil.Process) -> dict[str, str]:
    """Gives a process's variables. They are empty where the system hides them."""
    try:
        return process.environ()
    except (psutil.Error, OSError):
        return {}


def descendants(pid: int) -> list[psutil.Process]:
    """Gives the living processes below one."""
    try:
        return [child for child in psutil.Process(pid).children(recursive=True) if is_alive(child)]
    except psutil.Error:
        return []


def end(processes: Iterable[psutil.Process], grace: float) -> None:
    """Asks processes to end, and kills those that have not gone after `grace` seconds."""
    living = list(processes)
    for ask in (psutil.Process.terminate, psutil.Process.kill):
        for process in living:
            with suppress(psutil.Error):
                ask(process)
                process.resume()  # One that is stopped would never hear it.
        deadline = time.monotonic() + grace
        while any(map(is_alive, living)) and time.monotonic() < deadline:
            time.sleep(0.01)
        living = [process for process in living if is_alive(process)]


def stop(find: Callable[[], Iterable[psutil.Process]]) -> list[psutil.Process]:
    """Stops all that `find` gives, until it gives none that is new: one may fork meanwhile.

    Parents must come before their children.
    """
    stopped: list[psutil.Process] = []
    while new := [process for process in find() if process not in stopped]:
        deadline = time.monotonic() + 2
        for process in new:
            with suppress(psutil.Error):
                process.suspend()
            # A shell that was still running would see its job stop, and take the terminal back.
            while _runs(process) and time.monotonic() < deadline:
                time.sleep(0.0005)
        stopped += new
    return stopped


def kill(find: Callable[[], Iterable[psutil.Process]]) -> None:
    """Ends all that `find` gives, with no warning: no `trap` runs, and none sees another end."""
    signal_all(stop(find), signal.SIGKILL)


def _runs(process: psutil.Process) -> bool:
    try:
        return process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_SLEEPING)
    except psutil.Error:
        return False


def signal_all(processes: Iterable[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def age(process: psutil.Process) -> float:
    """Gives the seconds since a process was started."""
    return system.process_age(process.create_time())


def own_module(name: str) -> list[str]:
    """Gives the command that runs a module of ours, reading file names as this process does."""
    return [sys.executable, "-P", "-X", f"utf8={sys.flags.utf8_mode}", "-m", name]
