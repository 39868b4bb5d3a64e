"""Files that were written by hand in an ignored `vendor` or the like, which is lent as it is."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from stepwatch.ecosystems.dependencies.writes import entries, is_made_by_a_tool

FOLDERS = ("vendor", "deps", "__pypackages__")
_RECORD = re.compile(
    r"modules\.txt|installed\.json|\.hex|\.fetch|RECORD|.*\.gemspec|\.git|\.cargo-checksum\.json"
)
"""An installer writes one of these with each package."""
_MAX_BY_HAND = 20


def _newer(folder: str | Path, since: float) -> Iterator[os.DirEntry[str]]:
    for entry in entries(folder):
        if entry.is_dir(follow_symlinks=False) and entry.name != ".git":
            if entry.name not in ("__pycache__", "_build", "cache", ".cache"):
                yield from _newer(entry.path, since)
        elif entry.stat(follow_symlinks=False).st_mtime > since:
            yield entry


def hand_written(folder: Path, since: float) -> list[str]:
    """Gives the files written after that time, unless there are signs of an install."""
    new: list[str] = []
    for entry in _newer(folder, since):
        if _RECORD.fullmatch(entry.name) or len(new) == _MAX_BY_HAND:
            return []
        new.append(entry.path)
    return [path for path in new if os.path.isfile(path) and not is_made_by_a_tool(path)]
