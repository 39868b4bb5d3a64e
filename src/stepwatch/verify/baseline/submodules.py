"""The files of submodules as a commit records them. A `git:REV` point has them as they are now."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.store.checkout import SUBMODULE, checkout, is_file, untouched_files
from stepwatch.store.repo import Repo, committed
from stepwatch.verify.layout import File
from stepwatch.verify.snapshot import Snapshot


def as_recorded(
    folder: Path, commit: str, files: Snapshot, prefix: bytes = b""
) -> Iterator[tuple[bytes, File]]:
    """Yields those that differ in `files`. A submodule that is not checked out has none."""
    for mode, _, id, path in committed(folder, commit):
        if mode == SUBMODULE and Repo.at(inner := folder / os.fsdecode(path)):
            with suppress(StepwatchError):  # It lacks that commit.
                yield from _differing(inner, id, files, prefix + path + b"/")
            yield from as_recorded(inner, id, files, prefix + path + b"/")


def _differing(
    folder: Path, commit: str, files: Snapshot, prefix: bytes
) -> Iterator[tuple[bytes, File]]:
    untouched = untouched_files(folder)
    with checkout(folder, commit) as recorded:
        touched = [
            each
            for each in recorded.listing()
            if is_file(each.mode) and not each.is_outside_cone
            if untouched.get(each.path) != each.id
        ]
        for each, data in recorded.contents(touched):
            there = files.file(prefix + each.path)
            if there is None or there.data != data:
                yield prefix + each.path, File(each.mode, data)
