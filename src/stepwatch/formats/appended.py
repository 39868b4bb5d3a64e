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
    def read(self, line: bytes) -> Iterable[ev.Event | RunStart]:
        """A line as it stands, with its newline; empty for one that cannot be read."""
        ...

    def is_whole(self, line: bytes, final: bool) -> bool:
        """Whether to take a last line that has no newline."""
        ...

    def finish(self) -> Iterable[ev.Event | RunStart]: ...


class _LineFollower:
    def __init__(self, path: Path, parser: Callable[[], LineParser]) -> None:
        self._tail, self._new_parser, self._parser = Tail(path, verbatim=True), parser, parser()
        self._restarts, self._key = 0, ""
        self._repeats = RepeatFilter()

    def news(self, final: bool) -> Iterator[ev.Event | RunStart]:
        for item in self._items(final):
            if isinstance(item, RunStart):
                self._key = item.key
            key = self._key, None if isinstance(item, RunStart) else event_key(item)
            if self._repeats.is_new(key, self._restarts):
                yield item

    def _items(self, final: bool) -> Iterator[ev.Event | RunStart]:
        for line in self._tail:
            yield from self._current().read(line)
        if (line := self._tail.unfinished()) and self._current().is_whole(line, final):
            self._tail.drop_unfinished()
            yield from self._parser.read(line + b"\n")
        if final:
            yield from self._current().finish()

    def _current(self) -> LineParser:
        if self._restarts != self._tail.restarts:
            self._restarts, self._parser, self._key = self._tail.restarts, self._new_parser(), ""
        return self._parser


class AppendedRun:
    """The last run of a file goes on with whatever is added to it."""

    def __init__(self, format: str, path: Path, part: RunStart) -> None:
        self.format, self.path, self.cwd = format, path, part.cwd
        self.part = part
        self.ready: deque[ev.Event] = deque()
        self.follower: _LineFollower | None = None

    def poll(self, *, final: bool = False) -> Iterator[ev.Event]:
        for item in self.follower.news(final) if self.follower else ():
            if not isinstance(item, RunStart):
                self.ready.append(item)
                continue
            if self.part.key:
                self.ready.append(ev.Noticed(0, "another run starts"))
            self.part = item
        if final and not self.part.key:
            cause = f"{inert(str(self.path))} holds no whole run"
            raise StepwatchError(cause, "was it cut off? Save it again")
        self.cwd = self.part.cwd
        while self.ready:
            yield self.ready.popleft()


def appended_runs(format: str, path: Path, parser: Callable[[], LineParser]) -> list[AppendedRun]:
    follower, runs = _LineFollower(path, parser), [AppendedRun(format, path, RunStart(""))]
    for item in follower.news(final=False):
        if not isinstance(item, RunStart):
            runs[-1].ready.append(item)
        elif runs[-1].part.key:
            runs.append(AppendedRun(format, path, item))
        else:
            runs[-1].part = item
    runs[-1].follower = follower
    for run in runs:
        run.cwd = run.part.cwd
    return runs
