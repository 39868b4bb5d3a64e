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
    from typing import TextIO

_BATCH = 500
_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_PLAIN_SIGNS = str.maketrans(
    {"✓": "+", "✗": "x", "→": "->", "…": "...", "▆": "#", "▁": "."} | dict.fromkeys("·−–", "-")
)


def say(text: str = "", colour: str | None = None, stream: TextIO | None = None) -> None:
    say_all([(text, colour)], stream)


def say_all(lines: Iterable[tuple[str, str | None]], stream: TextIO | None = None) -> None:
    """Each with its colour. They are written in batches, as the stream may have no buffer."""
    stream, lines = stream or sys.stdout, iter(lines)
    is_unicode = (stream.encoding or "").lower().startswith("utf")
    coloured = stream.isatty() and not os.environ.get("NO_COLOR")
    while batch := [
        f"\x1b[{_CODES[colour]}m{inert(text)}\x1b[0m\n"
        if colour and coloured
        else inert(text) + "\n"
        for text, colour in islice(lines, _BATCH)
    ]:
        stream.write("".join(batch) if is_unicode else "".join(batch).translate(_PLAIN_SIGNS))


def print_json(document: object) -> None:
    """A field of the document may be an iterator, for a list that is too long to build."""
    sys.stdout.writelines(_json_pieces(document))
    print()


def _json_pieces(value: object) -> Iterator[str]:
    if isinstance(value, Iterator):
        yield "["
        for n, batch in enumerate(iter(lambda: [*islice(value, _BATCH)], [])):
            yield ", " * bool(n) + _as_json(batch)[1:-1]
        yield "]"
    elif isinstance(value, dict) and any(isinstance(each, Iterator) for each in value.values()):
        for n, (name, field) in enumerate(value.items()):
            yield f"{', ' if n else '{'}{json.dumps(name)}: "
            yield from _json_pieces(field)
        yield "}"
    else:
        yield json.dumps(value)


def _as_json(items: list[object]) -> str:
    """What `json.dumps` gives, in a third of its time."""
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
    """In a pipe, enough that no name is cut."""
    return os.get_terminal_size(1).columns or 80 if os.isatty(1) else 200


def wrapped(line: str) -> str:
    """On a terminal, which would break it inside a word."""
    if not os.isatty(1):
        return line
    import textwrap

    return textwrap.fill(line, width(), break_long_words=False, break_on_hyphens=False)


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def require_terminal(instead: str) -> None:
    if not has_terminal():
        raise StepwatchError("the UI needs a terminal, and there is none here", instead)


def show_progress(seen: int) -> None:
    end = "\r" if sys.stderr.isatty() else "\n"
    if end == "\r" or seen // 1000 % 10 == 1:
        print(f"taking the first checkpoint: {seen:,} files", end=end, file=sys.stderr, flush=True)


def clear_progress() -> None:
    if sys.stderr.isatty():
        print("\x1b[K", end="", file=sys.stderr, flush=True)
