"""A tool call of any agent, as a `Call`. Its arguments come from a model, so any shape will do."""

import posixpath
from collections.abc import Iterable
from functools import lru_cache

from stepwatch.formats.untyped import Fields, fields, items, objects, string
from stepwatch.model.calls import MAIN, Action, Call
from stepwatch.model.text import clip, one_line

MAX_DEPTH = 12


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
    named = tuple(dict.fromkeys(relative_path(p, root) for p in paths if p and isinstance(p, str)))
    shell, text = (
        clip(command) if isinstance(command, str) else None,
        clip(readable_text(arguments)),
    )
    words = target if isinstance(target, str) else ""
    summary = one_line(words or shell or ", ".join(named) or f"{tool} {text}") or "?"
    return Call(clip(id), clip(tool), action, summary, text, shell, named, clip(agent), parent)


@lru_cache(maxsize=1024)
def relative_path(path: str, root: str) -> str:
    """A path from the project's root if it lies in there, else whole."""
    if root[1:3] == ":\\":  # Recorded on Windows.
        path, root = path.replace("\\", "/"), root.replace("\\", "/")
    path = posixpath.normpath(path)
    if root:
        root = root.rstrip("/")
        path = "." if path == root else path.removeprefix(root + "/")
    return clip(path)


def readable_text(value: object, depth: int = 0) -> str:
    """Like YAML, with no quoting or escapes: it is for people only."""
    if isinstance(value, str):
        return value
    if depth > MAX_DEPTH:
        return "…"
    if isinstance(value, dict):
        fields = []
        for key, item in value.items():
            if isinstance(item, str):
                text, nested = item, False
            else:
                text, nested = readable_text(item, depth + 1), isinstance(item, (dict, list))
            if "\n" in text or (text and nested):
                fields.append(f"{key}:\n  " + text.removesuffix("\n").replace("\n", "\n  "))
            else:
                fields.append(f"{key}: {text}")
        return "\n".join(fields)
    if isinstance(value, list):
        return "\n".join(
            "- " + readable_text(item, depth + 1).replace("\n", "\n  ") for item in value
        )
    return "" if value is None else str(value).lower()


_TEXT_KEYS = ("question", "title", "step", "content", "description", "q", "ref_id", "text")


def project_path(path: str, root: str, cwd: str = "") -> str:
    """A path that an agent in `cwd` gave, from the project's root."""
    whole = path[1:3] in (":\\", ":/") or path.startswith("\\\\")
    return relative_path(path if whole else posixpath.join(cwd, path), root)


def target_summary(action: Action, named: Fields, key: str, paths: list[str]) -> str:
    """What a call's summary says, given the argument that matters most."""
    value = named.get(key)
    words = _list_summary(value) if isinstance(value, list) else string(value)
    if action == Action.SEARCH and words and paths and paths[0] != ".":
        return f"{words} in {paths[0]}"
    return words


def _list_summary(values: list[object]) -> str:
    """How far a plan is and its item in hand, or else the entries."""
    states = [entry.get("status") for entry in objects(values)]
    if not any(states):
        return ", ".join(filter(None, map(_entry_text, items(values))))
    progress = f"{states.count('completed')}/{len(states)} done"
    if "in_progress" in states:
        return f"{progress}: {_entry_text(objects(values)[states.index('in_progress')])}"
    return progress


def _entry_text(entry: object) -> str:
    return string(entry) or next(
        filter(None, (string(fields(entry).get(key)) for key in _TEXT_KEYS)), ""
    )
