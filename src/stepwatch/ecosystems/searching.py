"""Bounded, forgiving reads. Whatever cannot be read or parsed counts as empty."""

import json
import os
import re
import tomllib
from collections import deque
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from stepwatch.files import read_small

MOST_BYTES = 1 << 20
MOST_IN_FOLDER = 5_000
MOST_ENTRIES = 20_000
"""How many names one search looks at."""

_FOREIGN = frozenset(
    [
        "__pycache__",
        "bower_components",
        "build",
        "deps",
        "dist",
        "doc",
        "docs",
        "env",
        "example",
        "examples",
        "external",
        "fixtures",
        "node_modules",
        "out",
        "samples",
        "site-packages",
        "target",
        "testdata",
        "third_party",
        "vendor",
        "venv",
    ]
)


def read_text(path: Path, most: int = MOST_BYTES) -> str:
    """The start of a regular file, with `\\n` line ends and no byte-order mark."""
    data = read_small(path, most)
    return re.sub("\r\n?", "\n", data.decode(json.detect_encoding(data), "replace"))


def read_json(path: Path) -> object:
    return _parsed(json.loads, path)


def read_toml(path: Path) -> object:
    return _parsed(tomllib.loads, path)


def _parsed(parse: Callable[[str], object], path: Path) -> object:
    try:
        return parse(read_text(path))
    except (ValueError, RecursionError):
        return None


def table(value: object, *keys: str) -> dict[str, object]:
    """The table under `keys`; empty if something else is there."""
    for key in keys:
        value = table(value).get(key)
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """The strings of a field that holds one or a list."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


def has(folder: Path, *names: str) -> bool:
    """Whether one of `names` is a regular file there."""
    return any(os.path.isfile(folder / name) for name in names)


def listing(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(islice(entries, MOST_IN_FOLDER), key=lambda entry: entry.name)
    except (OSError, ValueError):
        return []


def is_own_folder(entry: os.DirEntry[str]) -> bool:
    """False for links, and for dependencies, build output, docs and samples."""
    return (
        not entry.name.startswith(".")
        and entry.name not in _FOREIGN
        and entry.is_dir(follow_symlinks=False)
    )


def search(
    folder: Path, wanted: Callable[[Path], bool], suffixes: tuple[str, ...], manifests: list[str]
) -> Iterator[Path]:
    """Wanted files, relative to `folder`. Test folders go first, so the limit seldom hides them.

    A subfolder with one of `manifests` is a project of its own and is left out. Deeper ones
    are members of this project, if it has a manifest too.
    """
    has_members = has(folder, *manifests)
    queue, budget = deque([Path()]), MOST_ENTRIES
    while queue and budget > 0:
        here = queue.popleft()
        entries = listing(folder / here)
        budget -= len(entries) + 5  # Opening a folder costs as much as a few names.
        names = {entry.name for entry in entries}
        for_tests = any("test" in part.lower() for part in here.parts)
        nested = here.parts and not for_tests and not names.isdisjoint(manifests)
        if nested and (len(here.parts) == 1 or not has_members):
            continue
        if "pyvenv.cfg" in names or "conda-meta" in names:
            continue
        for entry in entries:
            if is_own_folder(entry):
                urgent = for_tests or "test" in entry.name.lower()
                (queue.appendleft if urgent else queue.append)(here / entry.name)
            elif entry.name.endswith(suffixes) and wanted(here / entry.name):
                yield here / entry.name


def expand(folder: Path, pattern: str) -> list[Path]:
    """The paths that a glob names. Unlike `Path.glob`, it gives up on a huge tree."""
    found, budget = list[Path](), MOST_ENTRIES
    queue = deque([(folder, Path(pattern).parts)])
    while queue and budget > 0:
        here, parts = queue.popleft()
        budget -= 1
        if not parts:
            found += [here] if os.path.exists(here) else []
        elif not any(sign in parts[0] for sign in "*?["):
            queue.append((here / parts[0], parts[1:]))
        else:
            entries = listing(here)
            budget -= len(entries)
            if parts[0] == "**":
                queue.append((here, parts[1:]))
                queue += [(Path(entry), parts) for entry in entries if is_own_folder(entry)]
            else:
                queue += [(Path(e), parts[1:]) for e in entries if fnmatchcase(e.name, parts[0])]
    return found
