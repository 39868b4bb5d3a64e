"""Tells a session's format by its content, never by its name."""

import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.text import clip, inert
from stepwatch.readers import claude_records
from stepwatch.readers.claude import ClaudeReader
from stepwatch.readers.reader import Reader
from stepwatch.readers.tail import Tail


@dataclass(frozen=True)
class Format:
    title: str
    agent: str
    recognises: Callable[[Path], bool]
    reader: Callable[[Path], Reader]


FORMATS = (Format("Claude Code (.jsonl)", "claude", claude_records.is_session, ClaudeReader),)

_LOOKAHEAD = 1000
"""Events that may wait for the session to name its folder and its time."""


def open_session(path: Path) -> Reader:
    return _format_of(path).reader(path)


def read_session(path: Path) -> Iterator[ev.Event]:
    """A complete session as a run. A file that is no session raises at once."""
    format = _format_of(path)
    return _as_run(format.reader(path), format.agent)


def _as_run(reader: Reader, agent: str) -> Iterator[ev.Event]:
    events = reader.poll(final=True)
    early, at = [], 0.0
    for event in events:
        early.append(event)
        at = at or event.at
        if (at and reader.cwd) or len(early) == _LOOKAHEAD:
            break
    yield ev.RunStarted(at, ev.Mode.SESSION, reader.format, clip(reader.cwd or ""), agent)
    for event in chain(early, events):
        if event.at > at:
            at = event.at
        yield event
    yield ev.RunEnded(at, "end of session")


def _format_of(path: Path) -> Format:
    name = inert(str(path))
    hint = f"give a session file of: {', '.join(format.title for format in FORMATS)}"
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise StepwatchError(f"{name} is a folder", hint)
        if not stat.S_ISREG(mode):
            raise StepwatchError(f"{name} is not a regular file", "save the session to a file")
        path.open("rb").close()
    except FileNotFoundError:
        raise StepwatchError(f"{name} does not exist", hint) from None
    except OSError as error:
        cause = f"cannot read {name}: {error.strerror}"
        raise StepwatchError(cause, "check the path and its permissions") from None
    for format in FORMATS:
        if format.recognises(path):
            return format
    tail = Tail(path)
    if next(tail, None) is None and not tail.unfinished():
        raise StepwatchError(f"{name} is empty", hint)
    raise StepwatchError(f"{name} is not in a known session format", hint)
