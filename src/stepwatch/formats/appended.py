"""A file that grows by lines and holds one run after another."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from stepwatch.errors import StepwatchError
from stepwatch.formats.reader import event_key
from stepwatch.formats.repeats import RepeatFilter
from stepwatch.formats.tail import Tail
from stepwatch.model import events as ev
from stepwatch.model.text import inert


@dataclass
class RunStart:
    """The start of a run."""

    key: str
    """Made from its content, so that it is known again in a file that was rewritten."""
    cwd: str | None = None


class LineParser(Protocol):
    """Turns the lines of one format into events and the starts of runs."""

    def read(self, line: bytes) -> Iterable[ev.Event | RunStart]:
        """Reads a line as it stands, with its newline. One that cannot be read is empty."""
        ...

    def is_whole(self, line: bytes, final: bool) -> bool:
        """Whether to take a last line that has no newline."""
        ...

    def finish(self) -> Iterable[ev.Event | RunStart]: ...


class _LineFollower:
    """Feeds a file's lines to a parser, and drops what a rewritten file tells again."""

    def __init__(self, path: Path, parser: Callable[[], LineParser]) -> None:
        self._tail, self._new_parser, self._parser = Tail(path, verbatim=True), parser, parser()
        self._restarts, self._key = 0, ""
        self._repeats = RepeatFilter()

    def new_items(self, final: bool) -> Iterator[ev.Event | RunStart]:
        for item in self._items(final):
            if isinstance(item, RunStart):
                self._key = item.key
            key = self._key, None if isinstance(item, RunStart) else event_key(item)
            if self._repeats.is_new(key, self._restarts):
                yield item

    def _items(self, final: bool) -> Iterator[ev.Event | RunStart]:
        for line in self._tail:
            yield from self._current().read(line)
        line = self._tail.unfinished()
        if line and self._current().is_whole(line, final):
            self._tail.drop_unfinished()
            yield from self._parser.read(line + b"\n")
        if final:
            yield from self._current().finish()

    def _current(self) -> LineParser:
        """Gives the parser, which is a new one if the file is being read from its start again."""
        if self._restarts != self._tail.restarts:
            self._restarts, self._parser, self._key = self._tail.restarts, self._new_parser(), ""
        return self._parser


class AppendedRun:
    """Reads one run of a file. The last run goes on with whatever is added to the file."""

    def __init__(self, format: str, path: Path, start: RunStart) -> None:
        self.format, self.path, self.cwd = format, path, start.cwd
        self.start = start
        self.ready: deque[ev.Event] = deque()
        self.follower: _LineFollower | None = None

    def poll(self, *, final: bool = False) -> Iterator[ev.Event]:
        for item in self.follower.new_items(final) if self.follower else ():
            if not isinstance(item, RunStart):
                self.ready.append(item)
                continue
            if self.start.key:
                self.ready.append(ev.Noticed(0, "another run starts"))
            self.start = item
        if final and not self.start.key:
            cause = f"{inert(str(self.path))} holds no whole run"
            raise StepwatchError(cause, "was it cut off? Save it again")
        self.cwd = self.start.cwd
        while self.ready:
            yield self.ready.popleft()


def appended_runs(format: str, path: Path, parser: Callable[[], LineParser]) -> list[AppendedRun]:
    """Reads a file to its present end, and gives a reader for each run in it."""
    follower, runs = _LineFollower(path, parser), [AppendedRun(format, path, RunStart(""))]
    for item in follower.new_items(final=False):
        if not isinstance(item, RunStart):
            runs[-1].ready.append(item)
        elif runs[-1].start.key:
            runs.append(AppendedRun(format, path, item))
        else:
            runs[-1].start = item
    runs[-1].follower = follower
    for run in runs:
        run.cwd = run.start.cwd
    return runs
