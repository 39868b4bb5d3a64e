"""A Gemini CLI session with its subagents, as events."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.formats.gemini.chat import GeminiChat
from stepwatch.formats.gemini.files import SessionFile
from stepwatch.formats.gemini.folder import noted_folder, shown_folder
from stepwatch.formats.json_lines import DAMAGED_RECORD
from stepwatch.formats.untyped import Fields, fields, first_string, items, objects, string
from stepwatch.model import events as ev
from stepwatch.model.calls import Action
from stepwatch.model.text import clip

_SUBAGENT_FILE = re.compile(r"(.+)\.jsonl?(?:\.gz)?")


def subagent_files(session: Path, id: str) -> dict[str, Path]:
    """Gives each subagent's file. They lie in a folder that is named after the session."""
    if not id:
        return {}
    folder = session.parent / re.sub(r"[^\w-]", "_", id, flags=re.ASCII)
    files = {}
    try:
        for path in sorted(folder.iterdir()):
            name = _SUBAGENT_FILE.fullmatch(path.name)
            if name and path.is_file():
                files[name[1]] = path
    except OSError:
        return {}
    return files


class GeminiReader:
    """Reads a session and its subagents' files. None of them has to exist yet.

    A `$patch` or a `$rewindTo` changes what the model remembers, not what it did: the steps stay.
    """

    format = "gemini"

    def __init__(self, path: Path, root: str | None = None) -> None:
        self.path = path
        self.cwd: str | None = None
        self._root = root
        self._ready: deque[ev.Event] = deque()
        self._file = SessionFile(path)
        self._chat = GeminiChat(self._ready.append, self._spawned)
        self._id = self._digest = ""
        self._subagents: dict[str, tuple[SessionFile, GeminiChat]] = {}
        self._told: set[object] = set()
        self._final = False

    def poll(self, *, final: bool = False) -> Iterator[ev.Event]:
        """Yields the new events. A caller that stops early gets the rest from its next poll."""
        self._final = final
        self._follow_subagents()
        for record in self._file.records(final):
            id = string(record.get("sessionId"))
            if id and not self._id:
                self._id, self._digest = id, string(record.get("projectHash"))
                self.cwd = self.cwd or noted_folder(self.path)
            self._id = string(fields(record, "$set").get("sessionId"), self._id)
            self._read(self._chat, record)
            while self._ready:
                yield self._ready.popleft()
        self._adopt_subagents()
        if final or (self._file.is_quiet() and not self._chat.logs_calls_late):
            self._chat.finish()
        while self._ready:
            yield self._ready.popleft()

    def _read(self, chat: GeminiChat, record: Fields) -> None:
        changed = fields(record.get("$set"))
        messages = items((changed or record).get("messages"))
        rewound_to = string(record.get("$rewindTo"))
        if record is DAMAGED_RECORD:
            self._ready.append(ev.Skipped(chat.at))
        elif record.get("type") in ("user", "gemini", "info", "error"):
            messages = [record]
        elif rewound_to and chat is self._chat and self._is_new(rewound_to):
            chat.finish()
            self._ready.append(ev.Noticed(chat.at, "conversation rewound"))
        for message in objects(messages):
            self.cwd = self.cwd or shown_folder(message, self._digest)
        chat.cwd, chat.root = string(self.cwd), string(self._root, self.cwd)
        for n, message in enumerate(messages):
            id = first_string(fields(message), "id", "timestamp")
            if id:
                chat.read(id, message)
            elif message is record or self._is_new((chat, n)):
                self._ready.append(ev.Skipped(chat.at))
        if changed or "$patch" in record:
            chat.end_repeats()

    def _is_new(self, key: object) -> bool:
        new = key not in self._told
        self._told.add(key)
        return new

    def _spawned(self, agent: str, call: str | None) -> None:
        if agent in self._subagents:
            return
        path = subagent_files(self.path, self._id).get(agent)
        if path:
            chat = GeminiChat(self._ready.append, self._spawned, clip(agent), call)
            self._subagents[agent] = SessionFile(path), chat
            self._follow(*self._subagents[agent])

    def _adopt_subagents(self) -> None:
        """Follows the subagents that no call has named yet, as a call does only once it ends.

        Until then, the call that spawned one is known only if it is the only one running.
        """
        calls = [call.id for call, _ in self._chat.running.values() if call.action == Action.SPAWN]
        if len(calls) == 1 or self._final:
            for agent in sorted(
                subagent_files(self.path, self._id).keys() - self._subagents.keys()
            ):
                self._spawned(agent, calls[0] if len(calls) == 1 else None)

    def _follow_subagents(self) -> None:
        for file, chat in list(self._subagents.values()):
            self._follow(file, chat)

    def _follow(self, file: SessionFile, chat: GeminiChat) -> None:
        with suppress(OSError, StepwatchError):  # The session is worth reading without it.
            for record in file.records(self._final):
                self._read(chat, record)
