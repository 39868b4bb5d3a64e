"""Printing. Whatever came from an agent or a repo is made inert here."""

import json
import os
import sys
from typing import TextIO

from stepwatch.errors import StepwatchError
from stepwatch.model.text import inert

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_PLAIN_SIGNS = str.maketrans({"✓": "+", "✗": "x", "·": "-", "→": "->", "…": "...", "−": "-"})


def say(text: str = "", colour: str | None = None, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    text = inert(text)
    if not (stream.encoding or "").lower().startswith("utf"):
        text = text.translate(_PLAIN_SIGNS)
    if colour and stream.isatty() and not os.environ.get("NO_COLOR"):
        text = f"\x1b[{_CODES[colour]}m{text}\x1b[0m"
    print(text, file=stream)


def print_json(document: object) -> None:
    print(json.dumps(document))


def report_error(error: StepwatchError, *, as_json: bool) -> None:
    say(f"error: {error.message}", "red", sys.stderr)
    if error.hint:
        say(f"hint: {error.hint}", None, sys.stderr)
    if as_json:
        print_json({"error": error.message, "hint": error.hint})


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
