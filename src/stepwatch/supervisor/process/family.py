"""The agent's processes: who belongs to it, and which of them work in the background."""

import os
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from stepwatch import processes
from stepwatch.agents.agent import Agent
from stepwatch.agents.hook_command import RUN_VARIABLE, is_hook_command
from stepwatch.model.text import one_line


def peer_pid(link: socket.socket) -> int | None:
    with suppress(OSError):
        if sys.platform == "linux":
            credentials = link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            return int(struct.unpack("3i", credentials)[0])
        return link.getsockopt(0, 2)  # SOL_LOCAL and LOCAL_PEERPID on macOS.
    return None


def describe(process: psutil.Process) -> str:
    try:
        program, *arguments = process.cmdline() or [process.name()]
    except psutil.Error:
        program, arguments = "?", []
    return f"{one_line(' '.join([os.path.basename(program), *arguments]), 60)} (pid {process.pid})"


def _environment(process: psutil.Process) -> dict[str, str]:
    try:
        return process.environ()
    except (psutil.Error, OSError):
        return {}


def _descends(process: psutil.Process, ancestor: psutil.Process) -> bool:
    """It is asked of every new process on the machine, and `parents` costs three times as much."""
    seen = set()
    with suppress(psutil.NoSuchProcess):
        while (pid := process.ppid()) > 1 and pid != ancestor.pid and pid not in seen:
            seen.add(pid)
            process = psutil.Process(pid)
        return pid == ancestor.pid and ancestor.is_running()
    return False


class Family:
    def __init__(self, kind: Agent, run: str, root: Path) -> None:
        self._kind, self._run, self._root = kind, run, root
        self.agent: psutil.Process | None = None
        self._has_begun = False
        """An agent may end before it is looked up, and still leave processes behind."""
        self._strangers: set[int] = set()
        self._commands: dict[int, psutil.Process] = {}

    def adopt(self, pid: int) -> None:
        self._has_begun = True
        if self.agent is None or self.agent.pid != pid:
            with suppress(psutil.Error):
                self.agent, self._strangers = psutil.Process(pid), set()

    def _is_member(self, process: psutil.Process, env: dict[str, str]) -> bool:
        """A daemon leaves the agent's process tree, but keeps its environment."""
        if env.get(RUN_VARIABLE) == self._run:
            return True
        if self.agent is None:
            return False
        return self._kind.starter(env) == self.agent.pid or _descends(process, self.agent)

    def includes(self, pid: int | None) -> bool:
        try:
            process = psutil.Process(pid) if pid else None
            return process is not None and self._is_member(process, _environment(process))
        except psutil.Error:
            return False

    @property
    def lives(self) -> bool:
        return self.agent is not None and processes.is_alive(self.agent)

    def _copies_above(self, pid: int | None) -> list[psutil.Process]:
        """This kind of agent's processes among a hook's own and its ancestors, nearest first."""
        found = []
        with suppress(psutil.Error):
            process = psutil.Process(pid) if pid else None
            while process and process != self.agent and process.pid != os.getpid():
                if self._kind.flags_start(process.cmdline()):
                    found.append(process)
                process = process.parent()
        return found

    def adopt_above(self, pid: int | None) -> None:
        """The agent that started a hook. Its launcher, if it has one, stands for it."""
        copies = self._copies_above(pid)
        with suppress(psutil.Error):
            while copies[1:] and copies[0].parent() == copies[1]:
                del copies[0]
            if copies and not self._kind.is_helper(copies[0].cmdline(), _environment(copies[0])):
                self.adopt(copies[0].pid)

    def is_nested(self, pid: int | None) -> bool:
        """The hook is that of a second copy of the agent, which one of its commands started."""
        with suppress(psutil.Error, OSError):
            copies = self._copies_above(pid) if self.agent else []
            return any(self._is_command(copy, _environment(copy)) for copy in copies)
        return False

    def everyone(self) -> list[psutil.Process]:
        """The agent first."""
        if self.agent is None:
            return []
        found = self.agent, *processes.descendants(self.agent.pid), *self.commands()
        return list(dict.fromkeys(found))

    def commands(self) -> list[psutil.Process]:
        """The living processes of the agent's commands. It looks only at pids that are new."""
        if not self._has_begun:
            return []
        pids = set(psutil.pids())
        self._strangers &= pids
        for pid in pids - self._strangers - self._commands.keys():
            try:
                process = psutil.Process(pid)
                env = _environment(process)
                if not self._is_member(process, env):
                    self._strangers.add(pid)
                elif self._is_command(process, env):
                    self._commands[pid] = process
            except (psutil.Error, OSError):
                self._strangers.add(pid)
        self._commands = {pid: p for pid, p in self._commands.items() if processes.is_alive(p)}
        return [self._commands[pid] for pid in sorted(self._commands)]

    @property
    def has_thinned(self) -> bool:
        """A command of the last list has ended. To ask costs far less than a new list."""
        return not all(map(processes.is_alive, self._commands.values()))

    def _is_command(self, process: psutil.Process, env: dict[str, str]) -> bool:
        """A command gets a process group of its own; the agent's wrappers and servers do not."""
        argv = process.cmdline()
        if not env or self._kind.is_helper(argv, env) or is_hook_command(" ".join(argv)):
            return False
        if self.agent is None or not self.lives:
            return True
        return os.getpgid(process.pid) != os.getpgid(self.agent.pid)

    def writers(self) -> list[psutil.Process]:
        return [process for process in self.commands() if _may_write_in(self._root, process)]


def leftover_writers(run: str, root: Path) -> list[psutil.Process]:
    """What the agent of a run that has ended left running, and could write in the project."""
    ours = {psutil.Process(), *psutil.Process().parents(), *processes.descendants(os.getpid())}
    return [
        process
        for process in psutil.process_iter()
        if _environment(process).get(RUN_VARIABLE) == run and process not in ours
        if _may_write_in(root, process)
    ]


def _may_write_in(root: Path, process: psutil.Process) -> bool:
    """It works in the project, names it, or has one of its files open."""
    try:
        places = [process.cwd(), *(file.path for file in process.open_files())]
        named = any(str(root) in word for word in process.cmdline())
    except (psutil.Error, OSError):
        return False
    return named or any(Path(place).is_relative_to(root) for place in places)
