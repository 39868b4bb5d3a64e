"""Tells a mistyped glob from one for files that are yet to come."""

import re
from collections.abc import Collection
from difflib import get_close_matches

_PLAIN_START = re.compile(r"/?((?:[^*?\[\\/!]+(?:/|\Z))*)")
_ALIKE = 0.85
"""`test` is that like `tests`, and `.env` is not that like `.envrc`."""


def plain_start(glob: str) -> str:
    """Gives the folders, or the file, that a glob names before any wildcard."""
    found = _PLAIN_START.match(glob)
    return found[1].rstrip("/") if found else ""


def meant(glob: str, paths: Collection[str]) -> str | None:
    """Gives the glob with its start mended, if no path has that start and one nearly has."""
    start = plain_start(glob)
    if not start or start in paths:
        return None
    deeper = [path for path in paths if path.endswith(f"/{start}")]
    if deeper and "/" not in glob.rstrip("/"):  # A bare name matches at any depth.
        return None
    near = min(deeper, key=len) if deeper else _respelt(start, paths)
    return glob.replace(start, near, 1) if near else None


def _respelt(start: str, paths: Collection[str]) -> str | None:
    folder = ""
    for name in start.split("/"):
        if folder + name not in paths:
            inside = (path.removeprefix(folder) for path in paths if path.startswith(folder))
            names = {one.lower(): one for one in inside if "/" not in one}
            if not (near := get_close_matches(name.lower(), names, 1, _ALIKE)):
                return None
            name = names[near[0]]
        folder += f"{name}/"
    return folder.rstrip("/")
