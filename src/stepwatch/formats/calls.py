"""A tool call of any agent, as a `Call`. Its arguments come from a model, so any shape will do."""

import posixpath
from collections.abc import Iterable
from functools import lru_cache

from stepwatch.model.calls import MAIN, Action, Call
from stepwatch.model.text import clip, one_line

_DEEPEST = 12


def make_call(
    id: str,
    tool: str,
    action: Action,
    arguments: object,
    root: str,
    *,
    target: object = None,
    command: object = None,
    paths: Iterable[object] = (),
    agent: str = MAIN,
    parent: str | None = None,
) -> Call:
    """Its summary is the first that it has of `target`, `command`, its paths and its arguments."""
    named = tuple(dict.fromkeys(relative(p, root) for p in paths if p and isinstance(p, str)))
    shell, text = clip(command) if isinstance(command, str) else None, clip(readable(arguments))
    words = target if isinstance(target, str) else ""
    summary = one_line(words or shell or ", ".join(named) or f"{tool} {text}") or "?"
    return Call(clip(id), clip(tool), action, summary, text, shell, named, clip(agent), parent)


@lru_cache(maxsize=1024)
def relative(path: str, root: str) -> str:
    """A path from the project's root if it lies in there, else whole."""
    if root[1:3] == ":\\":  # Recorded on Windows.
        path, root = path.replace("\\", "/"), root.replace("\\", "/")
    path = posixpath.normpath(path)
    if root:
        root = root.rstrip("/")
        path = "." if path == root else path.removeprefix(root + "/")
    return clip(path)


def readable(value: object, depth: int = 0) -> str:
    """Like YAML, with no quoting or escapes: it is for people only."""
    if isinstance(value, str):
        return value
    if depth > _DEEPEST:
        return "…"
    if isinstance(value, dict):
        fields = []
        for key, item in value.items():
            if isinstance(item, str):
                text, nested = item, False
            else:
                text, nested = readable(item, depth + 1), isinstance(item, (dict, list))
            if "\n" in text or (text and nested):
                fields.append(f"{key}:\n  " + text.removesuffix("\n").replace("\n", "\n  "))
            else:
                fields.append(f"{key}: {text}")
        return "\n".join(fields)
    if isinstance(value, list):
        return "\n".join("- " + readable(item, depth + 1).replace("\n", "\n  ") for item in value)
    return "" if value is None else str(value).lower()
