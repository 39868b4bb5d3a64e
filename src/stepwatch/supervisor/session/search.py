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

_SESSION_ENDINGS = (".json", ".jsonl", ".traj", ".history.md")
_MAX_CANDIDATES = 50


class SessionSearch:
    def __init__(
        self, agent: Agent, process_tree: ProcessTree, root: Path, *, shares_path: bool
    ) -> None:
        """`shares_path`: other agents work at the same path, each in its own namespace."""
        self._agent = agent
        self._process_tree = process_tree
        self._root = root
        self._shares_path = shares_path
        self._tried_sizes: dict[Path, int] = {}
        """The files that were no session, with their size then."""

    def find(self, since: float, changed_files: Iterable[str]) -> tuple[Path, Agent] | None:
        """Gives the session and the agent that writes it, which a script may have started."""
        files = [self._root / name for name in changed_files]
        if not isinstance(self._agent, PlainCommand):
            return self._find_stored([self._agent], since, files)
        authors = {}
        for process in self._process_tree.everyone():
            with suppress(psutil.Error, OSError):
                argv = process.cmdline()
                if author := agent_started_by(argv):
                    authors[author.name] = author
                files += _files_of(process, argv)
        return self._find_stored(authors.values(), since, files) or self._find_among(files, since)

    def _find_stored(
        self, authors: Iterable[Agent], since: float, files: list[Path]
    ) -> tuple[Path, Agent] | None:
        """Looks where these agents keep their sessions."""
        count = _MAX_CANDIDATES if self._shares_path else 1
        for author in authors:
            for stored in islice(author.sessions(self._root), count):
                if stored.at > since and self._is_ours(author, stored.session, files):
                    return stored.session, author
        return None

    def _find_among(self, files: list[Path], since: float) -> tuple[Path, Agent] | None:
        """Looks for a file that reads as a session."""
        candidates = [file for file in dict.fromkeys(files) if file.name.endswith(_SESSION_ENDINGS)]
        for file in candidates[:_MAX_CANDIDATES]:
            if self._is_new_session(file, since):
                return file, self._agent
        return None

    def _is_ours(self, author: Agent, session: Path, files: list[Path]) -> bool:
        """Whether it is this agent's. Where others share the path, being newest proves nothing."""
        pid = author.pid_of(session, self._root)
        if pid is not None:
            return self._process_tree.includes(pid)
        return not self._shares_path or session in files or session.is_relative_to(self._root)

    def _is_new_session(self, file: Path, since: float) -> bool:
        """Whether a file is a session of this run, and no older one that was copied or edited."""
        try:
            info = file.stat()
            if info.st_mtime <= since or self._tried_sizes.get(file) == info.st_size:
                return False
            self._tried_sizes[file] = info.st_size
            last_at = max((event.at for event in read_session(file)), default=0)
        except (OSError, StepwatchError):
            return False
        return last_at == 0 or last_at >= since


def _files_of(process: psutil.Process, argv: list[str]) -> Iterator[Path]:
    """Gives the files that a process's command line names, and those that it has open."""
    folder = process.cwd()
    for word in argv[1:]:
        yield Path(os.path.normpath(os.path.join(folder, word.rpartition("=")[2])))
    for file in process.open_files():
        yield Path(file.path)
