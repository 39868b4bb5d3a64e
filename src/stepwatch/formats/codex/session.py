"""A rollout, with those of its subagents and the one that it was forked from, in time order."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from stepwatch.formats.codex.files import MAX_FORKS, find_rollout, is_past_fork
from stepwatch.formats.codex.thread import SharedState, Thread
from stepwatch.formats.json_lines import JsonLines
from stepwatch.formats.untyped import Fields, fields, string, utc_time
from stepwatch.model import events as ev
from stepwatch.model.text import clip


class _Source:
    """One file, with a record of lookahead."""

    def __init__(self, path: Path, thread: Thread) -> None:
        self.thread = thread
        self.at = 0.0
        self._lines = JsonLines(path)
        self._next: Fields | None = None

    def peek(self, final: bool) -> bool:
        if self._next is None:
            self._next = next(self._lines.records(final), None)
            self.at = utc_time(fields(self._next).get("timestamp")) or self.at
        return self._next is not None

    def take(self) -> Fields:
        record, self._next = self._next, None
        return fields(record)


class CodexReader:
    """Reads a rollout and those that it refers to. None of the files has to exist yet."""

    format = "codex"

    def __init__(self, path: Path, root: str | None = None) -> None:
        self.path = path
        self.cwd: str | None = None
        self._ready: deque[ev.Event] = deque()
        self._shared = SharedState(self._ready.append, self._spawned, root or "")
        self._main = _Source(path, Thread(self._shared))
        self._sources = [self._main]
        self._active: list[_Source] = []
        self._threads: set[str] = set()
        self._awaited: dict[str, str] = {}
        """By a subagent whose file is not there yet, the call that spawned it."""
        self._begun = False

    def poll(self, *, final: bool = False) -> Iterator[ev.Event]:
        """Yields the new events. A caller that stops early gets the rest from its next poll."""
        self._active = self._sources.copy()
        for thread in list(self._awaited):
            self._open(thread)
        while True:
            while self._ready:
                yield self._ready.popleft()
            self._active = [source for source in self._active if source.peek(final)]
            if not self._active:
                break
            source = min(self._active, key=lambda source: source.at)
            record = source.take()
            source.thread.read(record)
            if not self._begun and record.get("type") == "session_meta":
                self._begun = True
                self._inherit(self.path, record, MAX_FORKS)
            self.cwd = self._main.thread.cwd
        if final:
            for source in reversed(self._sources):
                source.thread.finish()
        while self._ready:
            yield self._ready.popleft()

    def _inherit(self, path: Path, header: Fields, forks: int) -> None:
        """Reads the part of the parent's file that a fork goes on from. It only points there."""
        meta = fields(header.get("payload"))
        base = fields(meta.get("history_base"))
        self._threads.add(string(meta.get("id")))
        if not base or not forks or "subagent" in fields(meta.get("source")):
            return
        earlier = find_rollout(string(base.get("thread_id")), path)
        if earlier is None:
            words = "it goes on from an earlier session, whose file was not found"
            self._ready.append(ev.Noticed(utc_time(header.get("timestamp")), words))
            return
        for n, record in enumerate(JsonLines(earlier).records(True)):
            if n == 0:
                self._inherit(earlier, record, forks - 1)
            if is_past_fork(record, n, base):
                break
            self._main.thread.read(record)
        self._main.thread.read(header)

    def _spawned(self, thread: str, call: str) -> None:
        if thread and thread not in self._threads:
            self._threads.add(thread)
            self._awaited[thread] = clip(call)
            self._open(thread)

    def _open(self, thread: str) -> None:
        path = find_rollout(thread, self.path)
        if path:
            source = _Source(path, Thread(self._shared, thread, self._awaited.pop(thread) or None))
            self._sources.append(source)
            self._active.append(source)
