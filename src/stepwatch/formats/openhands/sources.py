"""The ways in which OpenHands saves its events."""

import re
from collections.abc import Iterator
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.formats import model_api, untyped
from stepwatch.formats.appended import RunStart
from stepwatch.formats.document import MAX_DOCUMENT_BYTES, parse, read_json
from stepwatch.formats.harness_text import task_of
from stepwatch.formats.openhands.conversation import Conversation, folder_in, record_id
from stepwatch.formats.reader import RereadingReader
from stepwatch.formats.tail import version_of
from stepwatch.formats.untyped import Fields, fields, items, string
from stepwatch.model import events as ev
from stepwatch.model.text import clip, one_line

NAME = "openhands"

_NUMBERED = re.compile(r"(?:event[-_])?(\d{1,9})[-_.]")
_HISTORIES = "history", "events", "items", "trajectory"


def _read_history(history: list[object], root: str = "") -> tuple[Conversation, list[ev.Event]]:
    """Reads a list of records. Old evaluations pair each action with its observation."""
    records = [each for entry in history for each in items(entry) or [entry]]
    conversation = Conversation(root or string(*map(folder_in, records), *map(_workspace, records)))
    return conversation, [event for record in records for event in conversation.read(record)]


def _workspace(record: object) -> str:
    """Gives version 0's default folder for the project, if a record names a path in it."""
    arguments = fields(record, "args") or fields(record)
    named = string(*map(arguments.get, ("path", "code", "command")))
    return "/workspace" if "/workspace/" in named else ""


def _is_run(record: object) -> bool:
    found = fields(record)
    return "source" not in found and any(key in found for key in (*_HISTORIES, "test_result"))


def _history(run: Fields) -> list[object]:
    return next(filter(None, (items(run.get(key)) for key in _HISTORIES)), [])


def _read_run(run: Fields) -> tuple[str | None, list[ev.Event]]:
    """Gives a saved run's folder and its events."""
    conversation, events = _read_history(_history(run))
    task, error = string(run.get("instruction")), string(run.get("error"))
    if task and not any(isinstance(event, ev.Prompted) for event in events):
        events.insert(0, ev.Prompted(0, clip(task_of(task))))
    events += conversation.totals([run.get("metrics")], fields(run, "metadata", "llm_config"))
    if error:
        events.append(ev.Noticed(conversation.at, f"the agent stopped: {one_line(error)}"))
    return conversation.root or None, events


class ListReader(RereadingReader):
    format = NAME

    def __init__(self, path: Path, run: Fields | None = None) -> None:
        super().__init__(path)
        self._run = run

    def events(self, *, final: bool) -> list[ev.Event]:
        self.cwd, events = _read_run(self._run or {"history": read_json(self.path)})
        return events


def listed_runs(path: Path) -> list[ListReader]:
    """Gives a reader for each whole run in a list. A list of events has none."""
    return [ListReader(path, run) for run in items(read_json(path)) if _is_run(run)]


def event_files(folder: Path) -> list[Path]:
    inside = folder / "events" if (folder / "events").is_dir() else folder
    files = [p for p in inside.iterdir() if p.name.endswith((".json", ".json.gz")) and p.is_file()]
    numbered = []
    for path in files:
        number = _NUMBERED.match(path.name)
        if number:
            numbered.append((int(number[1]), path))
    return [path for _, path in sorted(numbered)] or sorted(files)


class FolderReader(RereadingReader):
    format = NAME

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._parsed: dict[Path, tuple[object, object]] = {}

    def _state_file(self) -> Path:
        folder = self.path.resolve()
        return (folder.parent if folder.name == "events" else folder) / "base_state.json"

    def version(self) -> object:
        return [
            (path, _file_version(path)) for path in (*event_files(self.path), self._state_file())
        ]

    def _record(self, path: Path) -> object:
        stamp = _file_version(path)
        if path not in self._parsed or self._parsed[path][0] != stamp:
            try:
                self._parsed[path] = stamp, read_json(path) if stamp else None
            except (OSError, StepwatchError):
                self._parsed[path] = stamp, None
        return self._parsed[path][1]

    def events(self, *, final: bool) -> Iterator[ev.Event]:
        files = event_files(self.path)
        records, state = [*map(self._record, files)], self._record(self._state_file())
        if records and records[-1] is None and not final:
            records.pop()  # It is being written.
        if files and not _NUMBERED.match(files[0].name):
            records.sort(key=lambda record: untyped.seconds(fields(record).get("timestamp")))
        conversation, events = _read_history(
            records, string(fields(state, "workspace").get("working_dir"))
        )
        self.cwd = conversation.root or None
        yield from events
        stats = fields(state, "stats")
        by_use = fields(stats, "usage_to_metrics") or fields(stats, "service_to_metrics")
        yield from conversation.totals(by_use.values(), fields(state, "agent", "llm"))


def _file_version(path: Path) -> object:
    return version_of(path.stat()) if path.is_file() else None


class EventLines:
    """JSON objects, each on a line or indented over several, and each an event or a whole run."""

    def __init__(self) -> None:
        self._block: bytearray | None = None
        self._conversation: tuple[Conversation, RunStart] | None = None
        self._runs: set[str] = set()
        self._last: tuple[bytes, object] = b"", None

    def _parse(self, line: bytes) -> object:
        if line != self._last[0]:
            try:
                self._last = line, parse(line)
            except ValueError:
                self._last = line, None
        return self._last[1]

    def is_whole(self, line: bytes, final: bool) -> bool:
        if self._block is not None:
            return line.rstrip() == b"}"
        return line.rstrip().endswith(b"}") and self._parse(line.strip()) is not None

    def read(self, line: bytes) -> Iterator[ev.Event | RunStart]:
        text = line.rstrip()
        if self._block is not None:
            is_cut_off = text in (b"{", b"--JSON Event--") or not line
            if is_cut_off or len(self._block) > MAX_DOCUMENT_BYTES:
                self._block = None
                yield ev.Skipped(0)
            elif text == b"}":
                block, self._block = bytes(self._block + text), None
                yield from self._record(self._parse(block))
            elif text != b"Agent is working":
                self._block += line
        elif not line or re.match(rb'\s*\{\s*"', text):
            yield from self._record(self._parse(text.strip()))
        if text == b"{":
            self._block = bytearray(line)

    def finish(self) -> Iterator[ev.Event]:
        if self._conversation:
            yield from self._conversation[0].totals([], {})

    def _record(self, record: object) -> Iterator[ev.Event | RunStart]:
        if not isinstance(record, dict):
            yield ev.Skipped(0)
        elif _is_run(record):
            yield from self._run(record)
        elif any(key in record for key in ("kind", "action", "observation")):
            if not self._conversation:
                self._conversation = Conversation(""), RunStart(record_id(record))
                yield self._conversation[1]
            conversation, part = self._conversation
            conversation.root = conversation.root or folder_in(record)
            part.cwd = conversation.root or None
            yield from conversation.read(record)

    def _run(self, run: Fields) -> Iterator[ev.Event | RunStart]:
        history = _history(run)
        names = string(run.get("instance_id")), string(run.get("instruction"))
        key = model_api.content_id(*names, *map(record_id, history[:2]))
        content = model_api.content_id(key, string(run.get("error")), *map(record_id, history))
        if content not in self._runs:
            self._runs.add(content)
            cwd, events = _read_run(run)
            yield RunStart(key, cwd)
            yield from events
