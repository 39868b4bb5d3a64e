"""Finds the code that names an ignored folder in a string. It rereads only what has changed."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.verify.copying.records import load, save
from stepwatch.verify.snapshot import Snapshot
from stepwatch.verify.tampering.roles import CODE


class _Record(msgspec.Struct):
    checkpoint: Checkpoint | None = None
    files: dict[bytes, set[bytes]] = {}
    """By a folder's name: the files of that checkpoint that have it in a string."""


def in_a_string(name: str) -> re.Pattern[str]:
    """Gives the pattern of a name that is a whole string, or one part of a path in a string."""
    escaped = re.escape(name)  # The name comes first, which is many times faster.
    return re.compile(rf"{escaped}(?<=[\"'`/]{escaped})[\"'`/]")


def code_that_names(
    tree: Snapshot, names: Collection[bytes], state: Path
) -> dict[bytes, set[bytes]]:
    """Gives, for each of these names, the files of code that have it in a string."""
    if not names:
        return {}
    record = load(state / "mentions", _Record)
    unread: Iterable[bytes] = tree.paths()
    found: dict[bytes, set[bytes]] = {name: set() for name in {*names, *record.files}}
    if record.checkpoint and record.files.keys() >= set(names):
        with suppress(StepwatchError):  # `gc` may have removed that checkpoint.
            unread = Snapshot(tree.objects, record.checkpoint).differing(tree)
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
