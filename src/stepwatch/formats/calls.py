"""A tool call of any agent, as a `Call`. Its arguments come from a model, so any shape will do."""

import posixpath
from collections.abc import Iterable
from functools import lru_cache

from stepwatch.formats.untyped import Fields, fields, first_string, items, objects, string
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
    target: str = "",
    command: object = None,
    paths: Iterable[str] = (),
    agent: str = MAIN,
    parent: str | None = None,
) -> Call:
    """Builds a call. Its summary is its target, or else its command, paths or arguments."""
    files = tuple(dict.fromkeys(relative_path(path, root) for path in paths if path))
    shell = clip(command) if isinstance(command, str) else None
    text = clip(readable_text(arguments))
    summary = one_line(string(target, shell, ", ".join(files), f"{tool} {text}")) or "?"
    return Call(clip(id), clip(tool), action, summary, text, shell, files, clip(agent), parent)


@lru_cache(maxsize=1024)
def relative_path(path: str, root: str) -> str:
    """Gives a path from the project's root if it lies in there, and else whole."""
    if root[1:3] == ":\\":  # Recorded on Windows.
        path, root = path.replace("\\", "/"), root.replace("\\", "/")
    path = posixpath.normpath(path)
    if root:
        root = root.rstrip("/")
        path = "." if path == root else path.removeprefix(root + "/")
    return clip(path)


def readable_text(value: object, depth: int = 0) -> str:
    """Writes a value for people only: like YAML, with no quoting or escapes."""
    if isinstance(value, str):
        return value
    if depth > MAX_DEPTH:
        return "…"
    if isinstance(value, dict):
        return "\n".join([_readable_field(key, item, depth + 1) for key, item in value.items()])
    if isinstance(value, list):
        entries = [readable_text(item, depth + 1).replace("\n", "\n  ") for item in value]
        return "\n".join([f"- {entry}" for entry in entries])
    if value is None:
        return ""
    return str(value).lower()


def _readable_field(key: str, value: object, depth: int) -> str:
    """Writes a value beside its key, or indented below it if it has lines or parts."""
    text = readable_text(value, depth)
    if "\n" in text or (isinstance(value, (dict, list)) and text):
        return f"{key}:\n  " + text.removesuffix("\n").replace("\n", "\n  ")
    return f"{key}: {text}"


_TEXT_KEYS = ("question", "title", "step", "content", "description", "q", "ref_id", "text")


def project_path(path: str, root: str, cwd: str = "") -> str:
    """Gives, from the project's root, a path that an agent in `cwd` named."""
    is_absolute_on_windows = path[1:3] in (":\\", ":/") or path.startswith("\\\\")
    if not is_absolute_on_windows:
        path = posixpath.join(cwd, path)
    return relative_path(path, root)


def target_summary(action: Action, named: Fields, key: str, paths: list[str]) -> str:
    """Sums up a call by its argument `key`. For a search it also says where that looked."""
    value = named.get(key)
    words = _list_summary(value) if isinstance(value, list) else string(value)
    names_folder = paths[:1] not in ([], ["."])
    if action == Action.SEARCH and words and names_folder:
        return f"{words} in {paths[0]}"
    return words


def _list_summary(values: list[object]) -> str:
    """Says how far a plan is and which item is in hand, or else lists the entries."""
    states = [entry.get("status") for entry in objects(values)]
    if not any(states):
        return ", ".join(filter(None, map(_entry_text, items(values))))
    progress = f"{states.count('completed')}/{len(states)} done"
    if "in_progress" in states:
        return f"{progress}: {_entry_text(objects(values)[states.index('in_progress')])}"
    return progress


def _entry_text(entry: object) -> str:
    return string(entry, first_string(fields(entry), *_TEXT_KEYS))
