"""Finds the session of an agent that stepwatch started, and that no hook has named."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil

from stepwatch.agents.agent import Agent
from stepwatch.agents.plain import PlainCommand
from stepwatch.agents.registry import agent_started_by
from stepwatch.errors import StepwatchError
from stepwatch.formats.registry import read_session
from stepwatch.runs.process_tree import ProcessTree

_ENDINGS = (".json", ".jsonl", ".traj", ".history.md")
_CANDIDATES_MOST = 50


class Finder:
    def __init__(self, agent: Agent, family: ProcessTree, root: Path, has_twins: bool) -> None:
        self._agent, self._family, self._root = agent, family, root
        self._has_twins = has_twins
        self._refused: dict[Path, int] = {}
        """Files that were no session, by their size then."""

    def find(self, since: float, changed: Iterable[str]) -> tuple[Path, Agent] | None:
        """With the agent that writes it, which a script may have started."""
        family = self._family.everyone()
        is_plain = isinstance(self._agent, PlainCommand)
        authors = {} if is_plain else {self._agent.name: self._agent}
        named = [self._root / name for name in changed]
        for process in family if is_plain else ():
            with suppress(psutil.Error, OSError):
                argv = process.cmdline()
                if author := agent_started_by(argv):
                    authors[author.name] = author
                named += _files_of(process, argv)
        for author in authors.values():
            newest = islice(author.sessions(self._root), _CANDIDATES_MOST if self._has_twins else 1)
            for stored in newest:
                if stored.at > since and self._is_ours(author, stored.session, named):
                    return stored.session, author
        files = [file for file in dict.fromkeys(named) if file.name.endswith(_ENDINGS)]
        sessions = (f for f in files[:_CANDIDATES_MOST] if is_plain and self._is_session(f, since))
        return next(((session, self._agent) for session in sessions), None)

    def _is_ours(self, author: Agent, session: Path, named: list[Path]) -> bool:
        """Among twins, whose sessions are filed together, being the newest proves nothing."""
        if (pid := author.pid_of(session, self._root)) is not None:
            return self._family.includes(pid)
        return not self._has_twins or session in named or session.is_relative_to(self._root)

    def _is_session(self, file: Path, since: float) -> bool:
        """A recording that was only copied or edited has no time in it since the run began."""
        with suppress(OSError, StepwatchError):
            info = file.stat()
            if info.st_mtime > since and self._refused.get(file) != info.st_size:
                self._refused[file] = info.st_size
                return not 0 < max((one.at for one in read_session(file)), default=0) < since
        return False


def _files_of(process: psutil.Process, argv: list[str]) -> Iterator[Path]:
    """Those that its command line names, and those that it has open."""
    folder = process.cwd()
    for word in argv[1:]:
        yield Path(os.path.normpath(os.path.join(folder, word.rpartition("=")[2])))
    yield from (Path(file.path) for file in process.open_files())
