"""Bounded, forgiving reads."""

from pathlib import Path

from stepwatch.files import read_small


def text_of(file: Path) -> str:
    return read_small(file).decode(errors="replace")
