"""The agent's processes: who belongs to it, and which of them work in the background."""

import os
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from stepwatch import processes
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


class Family:
    def __init__(self, run: str, root: Path) -> None:
        self._run, self._root = run, root
        self.agent: psutil.Process | None = None

    def adopt(self, pid: int) -> None:
        if self.agent is None or self.agent.pid != pid:
            with suppress(psutil.Error):
                self.agent = psutil.Process(pid)

    def _is_marked(self, process: psutil.Process) -> bool:
        """A daemon leaves the agent's process tree, but keeps its environment."""
        try:
            return process.environ().get(RUN_VARIABLE) == self._run
        except (psutil.Error, OSError):
            return False

    def includes(self, pid: int | None) -> bool:
        try:
            process = psutil.Process(pid) if pid else None
            return process is not None and (
                self._is_marked(process) or self.agent in (process, *process.parents())
            )
        except psutil.Error:
            return False

    def members(self) -> list[psutil.Process]:
        """All but the agent itself and stepwatch's hooks."""
        found = set(processes.descendants(self.agent.pid)) if self.agent else set()
        found.update(p for p in psutil.process_iter() if p not in found and self._is_marked(p))
        members = []
        for process in sorted(found, key=lambda process: process.pid):
            with suppress(psutil.Error):
                if process != self.agent and not is_hook_command(" ".join(process.cmdline())):
                    members.append(process)
        return members

    def background(self) -> list[psutil.Process]:
        """What the agent's commands have left running.

        Each command gets a process group of its own. The agent's wrappers, servers and hooks
        share the agent's.
        """
        found = []
        with suppress(OSError):
            own = os.getpgid(self.agent.pid) if self.agent else None
            for process in self.members():
                with suppress(OSError):
                    if os.getpgid(process.pid) != own:
                        found.append(process)
        return found

    def has_background(self, a_call_is_running: bool) -> bool:
        """Quick enough for every step, since it looks only at the agent's own children."""
        if self.agent is None or a_call_is_running:
            return False
        with suppress(OSError):
            own = os.getpgid(self.agent.pid)
            for children in Path(f"/proc/{self.agent.pid}/task").glob("*/children"):
                for pid in map(int, children.read_bytes().split()):
                    if os.getpgid(pid) != own and self._is_command(pid):
                        return True
        return False

    @staticmethod
    def _is_command(pid: int) -> bool:
        words = Path(f"/proc/{pid}/cmdline").read_bytes().decode(errors="replace")
        return bool(words) and not is_hook_command(words)

    def is_agents_child(self, pid: int | None) -> bool:
        try:
            return bool(pid) and psutil.Process(pid).parent() == self.agent
        except psutil.Error:
            return False

    def background_in_project(self) -> list[psutil.Process]:
        return [process for process in self.background() if self._is_in_project(process)]

    def _is_in_project(self, process: psutil.Process) -> bool:
        """It works in the project, or has one of its files open."""
        try:
            places = [process.cwd(), *(file.path for file in process.open_files())]
        except (psutil.Error, OSError):
            return False
        return any(Path(place).is_relative_to(self._root) for place in places)
