"""The agent's processes: who belongs to it, and which of them work in the background."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from stepwatch import processes
from stepwatch.agents.agent import Agent
from stepwatch.agents.hook_command import RUN_VARIABLE, is_hook_command
from stepwatch.files import read_small, replace_file
from stepwatch.model.text import one_line
from stepwatch.process_set import ProcessSet
from stepwatch.runs.agent_command import run_folder

_LEFTOVERS = "leftovers.json"


def describe(process: psutil.Process) -> str:
    """Gives the start of a process's command line, and its id."""
    try:
        program, *arguments = process.cmdline() or [process.name()]
    except psutil.Error:
        program, arguments = "?", []
    return f"{one_line(' '.join([os.path.basename(program), *arguments]), 60)} (pid {process.pid})"


class ProcessTree:
    def __init__(self, kind: Agent, run: str, root: Path) -> None:
        self._kind = kind
        self._root = root
        self.members = ProcessSet(RUN_VARIABLE, run, root, self._is_started_by_agent)
        self.agent: psutil.Process | None = None
        self._has_begun = False
        """An agent may end before it is looked up, and still leave processes behind."""
        self._commands: dict[int, psutil.Process] = {}

    def adopt(self, pid: int) -> None:
        """Takes this process to be the agent."""
        self._has_begun = True
        if self.agent is None or self.agent.pid != pid:
            self.members.add(pid)
            with suppress(psutil.Error):
                self.agent = psutil.Process(pid)

    def _is_started_by_agent(self, env: Mapping[str, str]) -> bool:
        """Whether an environment has the agent's own mark. A watched agent's has none of ours."""
        return self.agent is not None and self._kind.parent_agent_pid(env) == self.agent.pid

    def includes(self, pid: int | None) -> bool:
        return pid is not None and self.members.includes(pid)

    @property
    def lives(self) -> bool:
        return self.agent is not None and processes.is_alive(self.agent)

    def _copies_above(self, pid: int | None) -> list[psutil.Process]:
        """Gives this kind of agent's processes among a process and its ancestors, nearest first."""
        found = []
        with suppress(psutil.Error):
            process = psutil.Process(pid) if pid else None
            while process and process != self.agent and process.pid != os.getpid():
                if self._kind.flags_start(process.cmdline()):
                    found.append(process)
                process = process.parent()
        return found

    def adopt_above(self, pid: int | None) -> None:
        """Adopts the agent that started a hook's process, or that agent's launcher."""
        copies = self._copies_above(pid)
        if not copies:
            return
        with suppress(psutil.Error):
            agent = copies[0]
            for launcher in copies[1:]:
                if agent.parent() != launcher:
                    break
                agent = launcher
            if not self._kind.is_helper(agent.cmdline(), processes.environment(agent)):
                self.adopt(agent.pid)

    def is_nested(self, pid: int | None) -> bool:
        """Whether a hook belongs to a second copy of the agent, started by one of its commands."""
        with suppress(psutil.Error, OSError):
            copies = self._copies_above(pid) if self.agent else []
            return any(self._is_command(copy) for copy in copies)
        return False

    def everyone(self) -> list[psutil.Process]:
        """Gives the agent, and then all of its living processes."""
        if self.agent is None:
            return []
        return list(dict.fromkeys((self.agent, *self.members.living())))

    def commands(self) -> list[psutil.Process]:
        """Gives the living processes of the agent's commands."""
        if not self._has_begun:
            return []
        known, self._commands = self._commands, {}
        for process in self.members.living():
            with suppress(psutil.Error, OSError):
                if known.get(process.pid) == process or self._is_command(process):
                    self._commands[process.pid] = process
        return list(self._commands.values())

    @property
    def has_a_command_ended(self) -> bool:
        """Whether one of the last `commands()` has ended, which costs far less than a new list."""
        return not all(map(processes.is_alive, self._commands.values()))

    def _is_command(self, process: psutil.Process) -> bool:
        """Whether a process runs a command, as opposed to being a wrapper or a server.

        Only a command gets a process group of its own.
        """
        argv, env = process.cmdline(), processes.environment(process)
        if not argv or is_hook_command(" ".join(argv)):
            return False
        if env and self._kind.is_helper(argv, env):
            return False
        if self.agent is None or not self.lives:
            return True
        return os.getpgid(process.pid) != os.getpgid(self.agent.pid)

    def writers(self) -> list[psutil.Process]:
        """Gives the processes of commands that could write in the project."""
        return [process for process in self.commands() if _may_write_in(self._root, process)]

    def note_leftovers(self, journal: Path) -> None:
        """Writes down the processes that outlive the run, for a later rollback to find."""
        if self._has_begun and (members := self.members.remembered()):
            with suppress(OSError):
                run_folder(journal).mkdir(mode=0o700, exist_ok=True)
                replace_file(run_folder(journal) / _LEFTOVERS, json.dumps(members).encode())


def leftover_writers(journal: Path, root: Path) -> list[psutil.Process]:
    """Gives the processes that an ended run has left, and that could write in the project."""
    members = ProcessSet(RUN_VARIABLE, journal.stem, root)
    members.recall(json.loads(read_small(run_folder(journal) / _LEFTOVERS) or "[]"))
    ours = {psutil.Process(), *psutil.Process().parents(), *processes.descendants(os.getpid())}
    others = (process for process in members.living() if process not in ours)
    return [process for process in others if _may_write_in(root, process)]


def _may_write_in(root: Path, process: psutil.Process) -> bool:
    """Whether a process works in the project, names it, or has one of its files open."""
    try:
        places = [process.cwd(), *(file.path for file in process.open_files())]
        named = any(str(root) in word for word in process.cmdline())
    except (psutil.Error, OSError):
        return False
    return named or any(Path(place).is_relative_to(root) for place in places)
