"""The files of one Claude Code session, read as a single stream of records in time order."""

import heapq
import json
import os
import re
import time
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

from stepwatch.formats.claude.records import Record, decode, session_id
from stepwatch.formats.document import check_unpacked_size
from stepwatch.formats.repeats import RepeatFilter
from stepwatch.formats.tail import Tail
from stepwatch.model.calls import MAIN
from stepwatch.model.text import clip

DAMAGED = Record()
"""Stands for a line that could not be read."""

_ALWAYS_READ = frozenset({"user", "assistant", "system", "queue-operation"})
_AGENT_FILE = re.compile(r"agent-(.+)\.jsonl(?:\.gz)?")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_CLOCK_TICK_NS = 2 * 10**9
"""The coarsest file times. A folder that changed this recently may change again unnoticed."""


class RecordFile:
    """One file, with a record of lookahead."""

    def __init__(self, path: Path, agent: str) -> None:
        self.agent = agent
        self.cwd: str | None = None
        self.first: Record | None = None
        """Its first message."""
        self.head: Record | None = None
        self.at = 0.0
        """The time of the record last read, or of the last before it that had one."""
        self._tail = Tail(path, verbatim=True)  # To strip each line would copy the whole file.
        self._repeats = RepeatFilter()

    def peek(self, final: bool) -> bool:
        """Whether there is a next record, which is then in `head`."""
        if self.head is None:
            self.head = next(self.rest(final), None)
        return self.head is not None

    def rest(self, final: bool) -> Iterator[Record]:
        """Yields the records after `head`."""
        for line in self._tail:
            if line.isspace():
                continue
            record = decode(line) or DAMAGED
            if self._accept(line, record):
                yield record
        if not final:
            return
        line = self._tail.unfinished()
        last = decode(line) if line else None
        if last:
            self._tail.drop_unfinished()
            if self._accept(line, last):
                yield last

    def _accept(self, line: bytes, record: Record) -> bool:
        """Notes a record's folder and time, and tells whether it is one to read."""
        self.cwd = self.cwd or record.cwd
        if record.type not in _ALWAYS_READ and not _matters(record):
            return False
        if not record.uuid:
            key = hash(line.strip())
            # Two prompts may leave the queue in one millisecond, and those lines are the same.
            if record.timestamp and record.operation in (None, "enqueue"):
                record.uuid = str(key)
            elif not self._repeats.is_new(key, self._tail.restarts):
                return False
        if self.first is None and record.message:
            self.first = record
        self.at = record.time() or self.at
        return True

    def meta(self) -> dict[str, object]:
        """Reads the `.meta.json` beside a subagent's file. It is empty if there is none."""
        path = self._tail.path.with_name(f"agent-{self.agent}.meta.json")
        try:
            meta = json.loads(path.read_bytes()) if path.is_file() else {}
        except (OSError, ValueError, RecursionError):
            return {}
        return meta if isinstance(meta, dict) else {}


def _matters(record: Record) -> bool:
    match record.type:
        case "progress":
            return record.data is not None and isinstance(record.data.message, Record)
        case "attachment":
            return record.attachment is not None and record.attachment.type == "queued_command"
    return record is DAMAGED


class SessionFiles:
    def __init__(self, path: Path) -> None:
        self.main = RecordFile(path, MAIN)
        self._path = path
        self._name = Path(path.name.removesuffix(".gz")).stem
        self._id = self._name if _UUID.fullmatch(self._name) else None
        self._folder = str(path.parent)
        self._subfolders = {str(path.parent / self._name / "subagents")}
        self._listed: dict[str, int] = {}
        self._known: set[str] = set()
        self._undecided: set[str] = set()
        self._sources = [self.main]

    @property
    def is_subagent_file(self) -> bool:
        """Whether the main file is itself a subagent's."""
        first = self.main.first
        if first is None or not first.is_sidechain:
            return False
        if self._name.startswith("agent-"):
            return True
        return first.agent_id is not None and first.session_id != self._name

    def records(self, final: bool) -> Iterator[tuple[RecordFile, Record]]:
        self.main.peek(final)
        if self._id is None and self.main.head:  # A copy may go by any name.
            self._id = session_id(self._path) or self._name
        if not self._name.startswith("agent-") and not self.is_subagent_file:
            self._discover()
        waiting = [_rank(s, n) for n, s in enumerate(self._sources) if s.peek(final)]
        heapq.heapify(waiting)
        while waiting:
            n = waiting[0][-1]
            source = self._sources[n]
            record, source.head = source.head, None
            if record is not None:
                yield source, record
            if len(waiting) == 1:
                yield from zip(repeat(source), source.rest(final))
                return
            if not source.peek(final):
                heapq.heappop(waiting)
            else:
                heapq.heapreplace(waiting, _rank(source, n))

    def _discover(self) -> None:
        """Adds the subagents' files that have appeared in the session's folders or beside it."""
        if self._id and _UUID.fullmatch(self._id) and self._id != self._name:
            self._subfolders.add(os.path.join(self._folder, self._id, "subagents"))
        folders = sorted(self._subfolders)
        for folder in folders:
            for entry in self._new_entries(folder):
                if os.path.isdir(entry.path) and not os.path.islink(entry.path):
                    self._subfolders.add(entry.path)
                    folders.append(entry.path)
                else:
                    self._add(entry.path)
        beside = self._new_entries(self._folder)
        self._undecided.update(e.path for e in beside if _AGENT_FILE.fullmatch(e.name))
        if not self._id:
            return
        for path in sorted(self._undecided):
            owner = session_id(Path(path))
            if owner:
                self._undecided.remove(path)
                if owner in (self._name, self._id):
                    self._add(path)

    def _add(self, path: str) -> None:
        name = _AGENT_FILE.fullmatch(os.path.basename(path))
        if name:
            if path.endswith(".gz") and os.path.isfile(path):
                check_unpacked_size(Path(path))
            self._sources.append(RecordFile(Path(path), clip(name[1])))

    def _new_entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            changed = os.stat(folder).st_mtime_ns
            if self._listed.get(folder) == changed:
                return []
            settled = abs(time.time_ns() - changed) > _CLOCK_TICK_NS
            with os.scandir(folder) as entries:
                new = [entry for entry in entries if entry.path not in self._known]
        except OSError:
            return []
        if settled:
            self._listed[folder] = changed
        self._known.update(entry.path for entry in new)
        return sorted(new, key=lambda entry: entry.name)


def _rank(source: RecordFile, n: int) -> tuple[float, bool, int]:
    """Orders files by their next record. A progress record is a poorer copy, so it loses a tie."""
    return source.at, source.head is not None and source.head.type == "progress", n
