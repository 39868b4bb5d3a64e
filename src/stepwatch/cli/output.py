"""Printing. Whatever came from an agent or a repo is made inert here."""

from __future__ import annotations

import codecs
import json
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import islice

from stepwatch.errors import StepwatchError
from stepwatch.model.text import inert

TYPE_CHECKING = False  # `typing` is slow to load.
if TYPE_CHECKING:
    from typing import TextIO, TypeVar

    T = TypeVar("T")

_BATCH = 500
_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_PLAIN_SIGNS = str.maketrans(
    {"✓": "+", "✗": "x", "→": "->", "…": "...", "▆": "#", "▁": "."} | dict.fromkeys("·−–", "-")
)


def say(text: str = "", colour: str | None = None, stream: TextIO | None = None) -> None:
    """Prints one line, by default on standard output."""
    say_all([(text, colour)], stream)


def say_all(lines: Iterable[tuple[str, str | None]], stream: TextIO | None = None) -> None:
    """Prints lines, each in its colour. They go in batches, as the stream may have no buffer."""
    if stream is None:
        stream = sys.stdout
    is_unicode = (stream.encoding or "").lower().startswith("utf")
    has_colours = stream.isatty() and not os.environ.get("NO_COLOR")
    for batch in _batches(iter(lines)):
        if has_colours:
            text = "".join([_coloured(inert(line), colour) + "\n" for line, colour in batch])
        else:
            text = "".join([inert(line) + "\n" for line, _ in batch])
        if not is_unicode:
            text = text.translate(_PLAIN_SIGNS)
        stream.write(text)


def _coloured(text: str, colour: str | None) -> str:
    if not colour:
        return text
    return f"\x1b[{_CODES[colour]}m{text}\x1b[0m"


def _batches(items: Iterator[T]) -> Iterator[list[T]]:
    while batch := list(islice(items, _BATCH)):
        yield batch


def print_json(document: object) -> None:
    """Prints a JSON document. A field may be an iterator, for a list too long to build."""
    sys.stdout.writelines(_json_pieces(document))
    print()


def _json_pieces(value: object) -> Iterator[str]:
    if isinstance(value, Iterator):
        yield "["
        for number, batch in enumerate(_batches(value)):
            if number:
                yield ", "
            yield _as_json(batch)[1:-1]
        yield "]"
    elif isinstance(value, dict) and any(isinstance(each, Iterator) for each in value.values()):
        yield "{"
        for number, (name, field) in enumerate(value.items()):
            if number:
                yield ", "
            yield f"{json.dumps(name)}: "
            yield from _json_pieces(field)
        yield "}"
    else:
        yield json.dumps(value)


def _as_json(items: list[object]) -> str:
    """Gives what `json.dumps` gives, in a third of its time."""
    import msgspec

    try:
        text = msgspec.json.format(msgspec.json.encode(items), indent=0).decode()
    except UnicodeError:  # Half a surrogate pair.
        return json.dumps(items)
    codecs.register_error("json", _escaped)
    return text.encode("ascii", "json").decode().replace("\x7f", "\\u007f")


def _escaped(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


def report_error(error: StepwatchError, *, as_json: bool) -> None:
    say(f"error: {error.message}", "red", sys.stderr)
    if error.hint:
        say(f"hint: {error.hint}", None, sys.stderr)
    if as_json:
        print_json({"error": error.message, "hint": error.hint})


def width() -> int:
    """Gives the terminal's columns, or in a pipe enough that no name is cut."""
    if not os.isatty(1):
        return 200
    return os.get_terminal_size(1).columns or 80


def wrapped(line: str) -> str:
    """Breaks a line between words if it goes to a terminal, which would break inside one."""
    if not os.isatty(1):
        return line
    import textwrap

    return textwrap.fill(line, width(), break_long_words=False, break_on_hyphens=False)


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def require_terminal(instead: str) -> None:
    """Raises, with `instead` as the hint, if there is no terminal for the UI."""
    if not has_terminal():
        raise StepwatchError("the UI needs a terminal, and there is none here", instead)


def confirmed(question: str, cause: str, hint: str, *, as_json: bool) -> bool:
    """Asks the user for a yes. Where nobody can be asked, it raises with this cause and hint."""
    if as_json or not sys.stdin.isatty():
        raise StepwatchError(cause, hint)
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def show_progress(seen: int) -> None:
    """Shows how many files the first checkpoint has. A log gets one line in 10,000 files."""
    line = f"taking the first checkpoint: {seen:,} files"
    if sys.stderr.isatty():
        print(line, end="\r", file=sys.stderr, flush=True)
    elif seen // 1000 % 10 == 1:
        print(line, file=sys.stderr, flush=True)


def clear_progress() -> None:
    if sys.stderr.isatty():
        print("\x1b[K", end="", file=sys.stderr, flush=True)
