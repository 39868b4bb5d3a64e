"""Finds where a project's files name folders outside its checkpoint. It rereads only changes."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec

from stepwatch.cleanroom.copying.records import load, save
from stepwatch.ecosystems.file_names import SETTINGS_ENDINGS
from stepwatch.ecosystems.roles import CODE
from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.snapshot import Snapshot, encoded

_ABOVE = (
    re.compile(rb"""\.\.(?:/|["']\s*[,/]\s*["'])(\w[\w.-]*)"""),
    re.compile(rb"""parents?(?:\[\d\])? ?/ ?["'](\w[\w.-]*)"""),
)
_SETTINGS = re.compile(rb"(?:\.(?:toml|cfg|ini)|config[^/]*\.json|\.env[^/]*)\Z")


class _Above(msgspec.Struct):
    checkpoint: Checkpoint | None = None
    names: dict[bytes, set[bytes]] = {}
    """By file."""


class _Record(msgspec.Struct):
    checkpoint: Checkpoint | None = None
    files: dict[bytes, set[bytes]] = {}
    """By a folder's name: the files of that checkpoint that have it in a string."""


def in_a_string(name: str) -> re.Pattern[str]:
    """Gives the pattern of a name that is a whole string, or one part of a path."""
    escaped = re.escape(name)  # The name comes first, which is many times faster.
    return re.compile(rf"{escaped}(?<=[\"'`/]{escaped})[\"'`/\n]")


def _changed_since(read: Checkpoint | None, tree: Snapshot) -> list[bytes] | None:
    """Gives the files that differ from those that were last read. None if all have to be read."""
    with suppress(StepwatchError):  # `gc` may have removed that checkpoint.
        return Snapshot(tree.objects, read).differing(tree) if read else None
    return None


def names_above(tree: Snapshot, state: Path) -> set[bytes]:
    """Gives each name that follows a step upwards, as in `../name`, in code or in settings."""
    record = load(state / "mentions-above", _Above)
    unread = _changed_since(record.checkpoint, tree)
    if unread is None:
        unread, record = list(tree.paths()), _Above()
    for path in unread:
        record.names.pop(path, None)
        name = os.fsdecode(path)
        if CODE.search(name) or _SETTINGS.search(path) or name.endswith(SETTINGS_ENDINGS):
            data = encoded(tree.text(path))
            names = {found for pattern in _ABOVE for found in pattern.findall(data)}
            if names:
                record.names[path] = names
    with suppress(OSError):
        save(state / "mentions-above", _Above(tree.checkpoint, record.names))
    return {name for names in record.names.values() for name in names}


def code_that_names(
    tree: Snapshot, names: Collection[bytes], state: Path
) -> dict[bytes, set[bytes]]:
    """Gives, for each of these names, the files of code that have it in a string."""
    if not names:
        return {}
    record = load(state / "mentions", _Record)
    is_known = record.files.keys() >= set(names)
    found: dict[bytes, set[bytes]] = {name: set() for name in {*names, *record.files}}
    unread = _changed_since(record.checkpoint if is_known else None, tree)
    if unread is None:
        unread = list(tree.paths())
    else:
        found = {name: files.difference(unread) for name, files in record.files.items()}
    patterns = {name: in_a_string(os.fsdecode(name)) for name in found}
    for path in unread:
        if CODE.search(os.fsdecode(path)):
            text = tree.text(path)
            for name in (each for each, pattern in patterns.items() if pattern.search(text)):
                found[name].add(path)
    with suppress(OSError):
        save(state / "mentions", _Record(tree.checkpoint, found))
    return {name: found[name] for name in names}
