"""What the tools of several agents have in common: paths, patterns, plans and questions."""

import posixpath

from stepwatch.formats.calls import relative
from stepwatch.formats.untyped import Fields, fields, items, objects, string
from stepwatch.model.calls import Action

_WORDS = ("question", "title", "step", "content", "description", "q", "ref_id", "text")


def placed(path: str, root: str, cwd: str = "") -> str:
    """A path that an agent in `cwd` gave, from the project's root."""
    whole = path[1:3] in (":\\", ":/") or path.startswith("\\\\")
    return relative(path if whole else posixpath.join(cwd, path), root)


def target(action: Action, named: Fields, key: str, paths: list[str]) -> str:
    """What a call's summary says, given the argument that matters most."""
    value = named.get(key)
    words = _gist(value) if isinstance(value, list) else string(value)
    if action == Action.SEARCH and words and paths and paths[0] != ".":
        return f"{words} in {paths[0]}"
    return words


def _gist(values: list[object]) -> str:
    """How far a plan is and its item in hand, or else the entries."""
    states = [entry.get("status") for entry in objects(values)]
    if not any(states):
        return ", ".join(filter(None, map(_words, items(values))))
    progress = f"{states.count('completed')}/{len(states)} done"
    if "in_progress" in states:
        return f"{progress}: {_words(objects(values)[states.index('in_progress')])}"
    return progress


def _words(entry: object) -> str:
    return string(entry) or next(
        filter(None, (string(fields(entry).get(key)) for key in _WORDS)), ""
    )
