"""Finds all that one process has started, daemons too.

A daemon leaves its process tree, so the tree alone would lose it. On Linux it keeps a mark that the
kernel hands on. macOS has no such mark, and hides the environment of its own programs, every shell
among them. There a process is known by having been seen in the tree, by its environment where that
shows, or as an orphan that works in the folder.
"""

import hashlib
import math
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from stepwatch import processes, system

_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh"})


class ProcessSet:
    """The processes that descend from those given to `add`, or that carry this set's name."""

    def __init__(
        self,
        variable: str,
        name: str,
        folder: Path,
        has_other_sign: Callable[[Mapping[str, str]], bool] = lambda env: False,
    ) -> None:
        """`variable` holds `name` in their environment, and `folder` is where they work."""
        self._has_other_sign = has_other_sign
        self._variable, self._name, self._folder = variable, name, folder
        self._mark = int.from_bytes(hashlib.sha256(os.fsencode(f"{name} {folder}")).digest()[:7])
        self._members: dict[int, psutil.Process] = {}
        self._non_members: set[int] = set()
        self._first_start = math.inf
        self._groups: set[int] = set()

    @property
    def environment(self) -> dict[str, str]:
        """What a process that is started for this set must have in its environment."""
        return {self._variable: self._name}

    def mark_this_process(self) -> None:
        """Marks a child for this set. It is called between fork and exec."""
        system.mark_this_process(self._mark)

    @property
    def needs_watching(self) -> bool:
        """Whether a daemon may be lost unless `living` is called often."""
        return system.process_mark(os.getpid()) is None

    def add(self, pid: int) -> None:
        """Takes in a process that was started for this set. It may have ended already."""
        self.forget_non_members()
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            self._first_start = min(self._first_start, process.create_time())
            self._members[pid] = process
            self._groups.add(os.getpgid(pid))

    def forget_non_members(self) -> None:
        """Has `living` look at every process again, since an id may have been used again."""
        self._non_members.clear()

    def remembered(self) -> list[tuple[int, float]]:
        """Gives the members in a form that `recall` takes in another process."""
        return [(process.pid, process.create_time()) for process in self.living()]

    def recall(self, members: Iterable[tuple[int, float]]) -> None:
        """Takes in those that still live, and not a newer process with the same id."""
        for pid, created in members:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if abs(process.create_time() - created) < 1:
                    self._members[pid] = process

    def living(self) -> list[psutil.Process]:
        """Gives the members, oldest first. It looks only at the processes that are new."""
        pids = set(psutil.pids())
        self._non_members &= pids
        for pid in pids - self._non_members - self._members.keys():
            self.includes(pid)
        self._members = {pid: p for pid, p in self._members.items() if processes.is_alive(p)}
        return sorted(self._members.values(), key=lambda p: (p.create_time(), p.pid))

    def includes(self, pid: int) -> bool:
        """Whether a process is a member. The answer is remembered."""
        if pid in self._members and self._members[pid].is_running():
            return True
        if pid <= 1 or pid == os.getpid():
            return False
        try:
            process = psutil.Process(pid)
            process.create_time()  # It is remembered, and can then be asked after its end.
            is_member = self._is_member(process)
        except (psutil.Error, OSError):
            is_member = False
        if is_member:
            self._members[pid] = process
        else:
            self._non_members.add(pid)
        return is_member

    def _is_member(self, process: psutil.Process) -> bool:
        mark = system.process_mark(process.pid)
        if mark == self._mark:
            return True
        parent = process.ppid()
        if parent not in self._non_members and self.includes(parent):
            return True
        env = processes.environment(process)
        if env:
            return env.get(self._variable) == self._name or self._has_other_sign(env)
        return mark is None and parent == 1 and self._is_our_orphan(process)

    def _is_our_orphan(self, process: psutil.Process) -> bool:
        """Whether an orphan that shows nothing else was left by a member, rather than the user."""
        if process.create_time() < self._first_start:
            return False
        if not Path(process.cwd()).is_relative_to(self._folder):
            return False
        leader = os.getsid(process.pid)
        if leader == process.pid:  # Not `screen`, ssh's shared connection or git's own upkeep.
            return process.name() in _SHELLS
        if os.getpgid(process.pid) in self._groups:
            return True
        # One from another terminal is in the session of that terminal's shell.
        return not psutil.pid_exists(leader) or self.includes(leader)
