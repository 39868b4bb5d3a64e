"""Aider, which has no hooks: its steps come from its chat history."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from stepwatch.agents.agent import Agent, StoredSession, newest_first
from stepwatch.agents.flags import Argument, last_value, split
from stepwatch.formats.late_reader import LateReader
from stepwatch.formats.reader import Reader
from stepwatch.formats.untyped import string
from stepwatch.model import events as ev
from stepwatch.model.calls import Outcome
from stepwatch.model.states import State

_HISTORY = ".aider.chat.history.md"
_CONFIGURED = re.compile(r"""(?m)^\W?chat[-_]history[-_]file["']?\s*:\s*["']?([^"'#\r\n]+)""")
_CONFIGURED_IN_JSON = re.compile(r'"chat-history-file":\s*"([^"]+)')
_HEADLESS_FLAGS = {"-m", "--message", "--msg", "-f", "--message-file"}
_PASTE_ON, _PASTE_OFF = b"\x1b[?2004h", b"\x1b[?2004l"
"""It asks for bracketed paste while it reads a line, and at no other time."""


class _LiveHistory(LateReader):
    """Reads a growing history, which has no times and tells of a command before that has run."""

    def __init__(self, path: Path, *, from_now: bool) -> None:
        super().__init__(path)
        self._running: list[ev.Event] = []
        self._is_live = from_now
        if from_now:
            for _ in super().poll(final=True):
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
        """Yields the ends of the commands that were held back while they ran."""
        while self._running:
            yield replace(self._running.pop(), at=time.time())


def _history(given: Sequence[Argument], root: Path, cwd: Path) -> Path:
    """Gives the history's path. A flag outranks the environment, and that the config files."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
    chosen = last_value(given, "-c", "--config")
    if chosen:
        configs = [Path(chosen)]
    else:
        configs = [folder / ".aider.conf.yml" for folder in (cwd, top or root, Path.home())]
    named = string(
        last_value(given, "--chat-history-file"),
        os.environ.get("AIDER_CHAT_HISTORY_FILE"),
        *map(_history_named_in, configs),
    )
    if named:
        return cwd / named
    return (top or cwd) / _HISTORY


def _history_named_in(config: Path) -> str:
    """Gives the history file that a config file names, or an empty text."""
    try:
        text = config.read_text(errors="replace")
    except OSError:
        return ""
    found = _CONFIGURED.search(text) or _CONFIGURED_IN_JSON.search(text)
    return found[1].strip() if found else ""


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
        return not any(one.flag in _HEADLESS_FLAGS for one in self._arguments(argv))

    def _arguments(self, argv: Sequence[str]) -> list[Argument]:
        """Splits its flags. With no list of switches, at worst one takes a file for its value."""
        return split(argv[self.flags_start(argv) :], ())

    def session_for(self, argv: Sequence[str], root: Path) -> Path:
        self._is_launched = True
        return _history(self._arguments(argv), root, Path.cwd())

    def state_on_screen(self, output: bytes) -> State:
        if output.rfind(_PASTE_ON) <= output.rfind(_PASTE_OFF):
            return State.RUNNING
        asks = b"(Y)es/(N)o" in output.rpartition(_PASTE_ON)[2]
        return State.WAITING if asks else State.IDLE

    def reader(self, session: Path, root: str) -> Reader:
        return _LiveHistory(session, from_now=self._is_launched)

    def sessions(self, root: Path | None) -> Iterator[StoredSession]:
        """Yields the histories inside a project.

        Aider keeps no list of its projects, and a history elsewhere may be any project's.
        """
        if root is None:
            return iter(())
        files = {root / _HISTORY, Path(os.path.normpath(_history((), root, root)))}
        return iter(newest_first(file for file in files if file.is_relative_to(root)))


AGENT = Aider
