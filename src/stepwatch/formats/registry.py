"""Tells a session's format by its content, never by its name."""

import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.formats.document import FileHead, check_unpacked_size
from stepwatch.formats.reader import Format, Reader
from stepwatch.formats.traits import AgentTraits
from stepwatch.model import events as ev
from stepwatch.model.states import Mode
from stepwatch.model.text import clip, inert, listed

_MODULES = (
    # The surest marks come first: a later format is asked only if no earlier one knows the file.
    "claude",
    "codex",
    "gemini",
    "opencode",
    "aider",
    "atif",
    "swe_agent",
    "openhands",
    "mini",
)

_MAX_EARLY_EVENTS = 1000
"""Events that may wait for the session to name its folder and its time."""
_MAX_FOLDER_ENTRIES = 200


class Session(Struct, frozen=True):
    format: Format
    readers: Sequence[Reader]
    """One for each run that it holds. Each can be read only once."""

    def events(self, only: int | None = None) -> Iterator[ev.Event]:
        """Yields one run's events: of all that it holds, one after another, or of only one."""
        readers = self.readers if only is None else [self.readers[only]]
        events, early, at = _joined(readers), [], 0.0
        for event in events:
            early.append(event)
            at = at or event.at
            if (at and readers[0].cwd) or len(early) == _MAX_EARLY_EVENTS:
                break
        folder = clip(readers[0].cwd or "")
        yield ev.RunStarted(at, Mode.SESSION, self.format.name, folder, self.format.agent)
        for event in chain(early, events):
            if event.at > at:
                at = event.at
            yield event
        yield ev.RunEnded(at, "end of session")


def _joined(readers: Sequence[Reader]) -> Iterator[ev.Event]:
    return readers[0].poll(final=True) if len(readers) == 1 else _one_after_another(readers)


def _one_after_another(readers: Sequence[Reader]) -> Iterator[ev.Event]:
    for number, reader in enumerate(readers, 1):
        yield ev.Noticed(0, f"run {number} of {len(readers)}")
        yield from (_with_id_prefix(event, f"{number}:") for event in reader.poll(final=True))


def _with_id_prefix(event: ev.Event, prefix: str) -> ev.Event:
    """Makes an event's ids unique among runs, each of which counts them from the start."""
    match event:
        case ev.CallStarted(call=call):
            parent = call.parent and prefix + call.parent
            return replace(event, call=replace(call, id=prefix + call.id, parent=parent))
        case ev.CallEnded() | ev.TokensUsed() | ev.Prompted() if event.id:
            return replace(event, id=prefix + event.id)
    return event


def formats() -> Iterator[Format]:
    """Yields the known formats. Each is imported only once those before it have been asked."""
    return (import_module(f"stepwatch.formats.{name}").FORMAT for name in _MODULES)


@cache
def traits_of(format_name: str) -> AgentTraits:
    """Gives the traits of the agent that writes a format, or the defaults for an unknown one."""
    for format in formats():
        if format.name == format_name:
            return format.traits
    return AgentTraits()


@cache
def all_traits() -> tuple[AgentTraits, ...]:
    """Gives the traits of every known agent."""
    return tuple(format.traits for format in formats())


def project_settings() -> list[str]:
    """Gives the files in a project where any agent keeps the user's approvals."""
    return [path for traits in all_traits() for path in traits.project_settings]


def find_session(path: Path) -> Session:
    """Opens the session at a path, or raises at once if there is none."""
    with suppress(OSError):  # The cause is told below.
        if path.parent.is_file():
            for format in formats():
                reader = format.session_inside(path)
                if reader:
                    return Session(format, [reader])
    path, format = _format_of(path)
    readers = format.runs(path)
    if not readers:
        raise StepwatchError(f"{inert(str(path))} holds no run", _formats_hint())
    return Session(format, readers)


def open_session(path: Path) -> Reader:
    """Gives the reader of a session's latest run."""
    return find_session(path).readers[-1]


def read_session(path: Path) -> Iterator[ev.Event]:
    return find_session(path).events()


def _formats_hint() -> str:
    return f"give a session of: {', '.join(sorted(format.name for format in formats()))}"


def _recognised(path: Path) -> Format | None:
    if path.is_dir():
        return next((format for format in formats() if format.recognises_folder(path)), None)
    check_unpacked_size(path)
    head = FileHead(path)
    if head.data.isspace():
        return None
    return next((format for format in formats() if format.recognises(head)), None)


def _format_of(path: Path) -> tuple[Path, Format]:
    name = inert(str(path))
    try:
        mode = path.stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            raise StepwatchError(f"{name} is not a regular file", "save the session to a file")
        if stat.S_ISREG(mode):
            path.open("rb").close()
        format = _recognised(path)
        if format:
            return path, format
        if stat.S_ISDIR(mode):
            return _only_session_in(path)
    except FileNotFoundError:
        raise StepwatchError(f"{name} does not exist", _formats_hint()) from None
    except OSError as error:
        cause = f"cannot read {name}: {error.strerror}"
        raise StepwatchError(cause, "check the path and its permissions") from None
    flaw = FileHead(path).flaw() or "is not in a known session format"
    raise StepwatchError(f"{name} {flaw}", _formats_hint())


def _only_session_in(folder: Path) -> tuple[Path, Format]:
    name = inert(str(folder))
    inside = (path for path in sorted(folder.iterdir()) if path.is_file() or path.is_dir())
    found, refusal = [], None
    for path in islice(inside, _MAX_FOLDER_ENTRIES):
        try:
            format = _recognised(path)
            if format:
                found.append((path, format))
        except StepwatchError as error:  # A large archive must not hide the session beside it.
            refusal = error
    if not found:
        raise refusal or StepwatchError(
            f"{name} is a folder with no session in it", _formats_hint()
        )
    if len(found) > 1:
        names = listed([clip(path.name) for path, _ in found])
        raise StepwatchError(f"{name} is a folder with several sessions", f"name one: {names}")
    return found[0]
