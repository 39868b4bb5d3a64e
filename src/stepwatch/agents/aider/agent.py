"""Aider, which has no hooks: its steps come from its chat history."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from stepwatch.agents.agent import Agent, StoredSession, newest_first
from stepwatch.agents.flags import Argument, last_value, split
from stepwatch.formats.late_reader import LateReader
from stepwatch.formats.reader import Reader
from stepwatch.model import events as ev
from stepwatch.model.calls import Outcome
from stepwatch.model.states import State

_HISTORY, _FLAG = ".aider.chat.history.md", "--chat-history-file"
_CONFIGURED = re.compile(r"""(?m)^\W?chat[-_]history[-_]file["']?\s*:\s*["']?([^"'#\r\n]+)""")
_ONE_SHOT = {"-m", "--message", "--msg", "-f", "--message-file"}
_READS, _HAS_READ = b"\x1b[?2004h", b"\x1b[?2004l"
"""It asks for bracketed paste while it reads a line, and at no other time."""


class _LiveHistory(LateReader):
    """The history has no times, and tells of a command before that has run."""

    def __init__(self, path: Path, *, from_now: bool) -> None:
        super().__init__(path)
        self._running: list[ev.Event] = []
        self._is_live = from_now
        for _ in super().poll(final=True) if from_now else ():
            pass

    def poll(self, *, final: bool = False) -> Iterator[ev.Event]:
        if not self._is_live:
            self._is_live = True
            yield from super().poll(final=final)
            return
        for event in super().poll(final=final):
            if isinstance(event, ev.Noticed) and not event.at:
                continue  # It says that a run starts.
            yield from self._ended()
            if isinstance(event, ev.CallEnded) and event.outcome == Outcome.UNKNOWN:
                self._running.append(event)
            else:
                yield replace(event, at=time.time())
        if final:
            yield from self._ended()

    def _ended(self) -> Iterator[ev.Event]:
        while self._running:
            yield replace(self._running.pop(), at=time.time())


def _history(given: Sequence[Argument], root: Path, cwd: Path) -> Path:
    """A flag outranks the environment, and that its config files, the nearest first."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
    named = last_value(given, _FLAG) or os.environ.get("AIDER_CHAT_HISTORY_FILE")
    configs = [folder / ".aider.conf.yml" for folder in (cwd, top or root, Path.home())]
    for config in [Path(chosen)] if (chosen := last_value(given, "-c", "--config")) else configs:
        with suppress(OSError):
            text = config.read_text(errors="replace")
            found = _CONFIGURED.search(text) or re.search(r'"chat-history-file":\s*"([^"]+)', text)
            named = named or (found[1].strip() if found else None)
    return cwd / named if named else (top or cwd) / _HISTORY


class Aider(Agent):
    name = format = "aider"
    title = "Aider"
    program_pattern = re.compile(r"aider(?:-chat)?(?:[@=].+)?")
    tested_version = "0.86.2"
    headless_words = "--message"
    session_glob = ".aider*"

    def __init__(self) -> None:
        self._is_launched = False

    def is_interactive(self, argv: Sequence[str]) -> bool:
        return not any(one.flag in _ONE_SHOT for one in self._arguments(argv))

    def _arguments(self, argv: Sequence[str]) -> list[Argument]:
        """Its switches need not be known: at worst one takes a file's name for its value."""
        return split(argv[self.flags_start(argv) :], ())

    def session_for(self, argv: Sequence[str], root: Path) -> Path:
        self._is_launched = True
        return _history(self._arguments(argv), root, Path.cwd())

    def state_on_screen(self, output: bytes) -> State:
        if output.rfind(_READS) <= output.rfind(_HAS_READ):
            return State.RUNNING
        asks = b"(Y)es/(N)o" in output.rpartition(_READS)[2]
        return State.WAITING if asks else State.IDLE

    def reader(self, session: Path, root: str) -> Reader:
        return _LiveHistory(session, from_now=self._is_launched)

    def sessions(self, root: Path | None) -> Iterator[StoredSession]:
        """It keeps no list of its projects. A history outside this one may be any project's."""
        if root is None:
            return iter(())
        files = {root / _HISTORY, Path(os.path.normpath(_history((), root, root)))}
        return iter(newest_first(file for file in files if file.is_relative_to(root)))


AGENT = Aider
