"""The files of submodules as a commit records them. A `git:REV` point has them as they are now."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from stepwatch.store.git import BatchReader, start_in_project
from stepwatch.store.repo import Repo, committed
from stepwatch.store.revisions import checks_out_as
from stepwatch.verify.layout import File
from stepwatch.verify.snapshot import Snapshot


def as_recorded(
    folder: Path, commit: str, files: Snapshot, prefix: bytes = b""
) -> Iterator[tuple[bytes, File]]:
    """Those that differ in `files`. A submodule that is not checked out has none."""
    for _, kind, id, path in committed(folder, commit):
        if kind == "commit" and Repo.at(inner := folder / os.fsdecode(path)):
            yield from _differing(inner, id, files, prefix + path + b"/")
            yield from as_recorded(inner, id, files, prefix + path + b"/")


def _differing(
    folder: Path, commit: str, files: Snapshot, prefix: bytes
) -> Iterator[tuple[bytes, File]]:
    with closing(BatchReader(start_in_project(folder, "cat-file", "--batch"))) as reader:
        for mode, kind, id, name in committed(folder, commit):
            if kind == "blob" and files.blob(path := prefix + name) != id:
                data, now = reader.read(id), files.file(path)
                if data is not None and not (now and checks_out_as(data, now.data)):
                    yield path, File(mode, data)
