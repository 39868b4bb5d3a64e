"""Content-addressed blobs and trees, in a bare git repo of stepwatch's own."""

import hashlib
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.store.git import BatchReader, start_in_store
from stepwatch.store.packs import PackWriter

_MAX_LOOSE = 256
"""A batch with more new objects than this puts the rest in one pack."""
_MAX_KNOWN, _MAX_RECENT = 200_000, 1000


def object_id(kind: bytes, data: bytes) -> str:
    """Gives the id that git has for an object."""
    digest = hashlib.sha1(b"%s %d\0" % (kind, len(data)), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def sync_paths(paths: Sequence[Path]) -> None:
    """Makes these files, and their names in their folders, survive a power cut."""
    for path in (*paths, *{path.parent for path in paths}):
        with suppress(FileNotFoundError):  # A sweep has packed it.
            handle = os.open(path, os.O_RDONLY)
            try:
                os.fsync(handle)
            finally:
                os.close(handle)


class Objects:
    """The store's objects. Any process may read them, and each appears whole or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._reader: BatchReader | None = None
        self._reading = threading.Lock()
        self._syncing = threading.Lock()
        self._known: set[str] = set()
        self._recent: set[str] = set()
        """The loose objects that were last written. Few, since the disk tells as much."""
        self._unsynced: list[Path] = []
        self._batch_size: int | None = None
        self._pack: PackWriter | None = None

    def create(self) -> None:
        """Makes the store's folder, or what it lacks."""
        for part in ("objects/pack", "refs"):
            (self.folder / part).mkdir(parents=True, exist_ok=True)
        files = {"config": "[core]\n\tbare = true\n", "HEAD": "ref: refs/heads/none\n"}
        for name, text in files.items():
            if not (self.folder / name).exists():
                (self.folder / f"{name}.new").write_text(text)
                (self.folder / f"{name}.new").replace(self.folder / name)

    def read(self, id: str) -> bytes:
        with self._reading:
            if self._reader is None:
                self._reader = BatchReader(start_in_store(self.folder, "cat-file", "--batch"))
            try:
                data = self._reader.read(id)
            except BrokenPipeError:
                data = None
            if data is None:
                self._reader.close()
                self._reader = None
                raise StepwatchError(
                    f"the checkpoint store has lost object {id[:12]}",
                    f"was {self.folder} cleaned or moved? Other points may still be whole",
                )
            return data

    def write(self, kind: bytes, data: bytes) -> str:
        """Stores an object unless it is there already, and gives its id."""
        id = object_id(kind, data)
        if id in self._known or id in self._recent:
            return id
        if self._pack:
            self._pack.add(id, kind, data)
            self._known.add(id)
            return id
        for ids, limit in (self._known, _MAX_KNOWN), (self._recent, _MAX_RECENT):
            if len(ids) >= limit:
                ids.clear()
        self._write_loose(id, kind, data)
        self._recent.add(id)
        return id

    def assume(self, ids: Iterator[str]) -> None:
        """Notes that these are stored already, so that writing them again costs only their hash."""
        self._known.update(ids)

    def _write_loose(self, id: str, kind: bytes, data: bytes) -> None:
        from gitdb import IStream, LooseObjectDB  # Only writers pay for the import.

        path = self.folder / "objects" / id[:2] / id[2:]
        if not (path.exists() and path.stat().st_size):
            path.unlink(missing_ok=True)  # An empty one is what a power cut leaves.
            LooseObjectDB(str(self.folder / "objects")).store(
                IStream(kind, len(data), BytesIO(data))
            )
            self._unsynced.append(path)
        if self._batch_size is not None:
            self._batch_size += 1
            if self._batch_size >= _MAX_LOOSE:
                self._pack = PackWriter(self.folder / "objects/pack")

    @contextmanager
    def batch(self, *, packed: bool = False) -> Iterator[None]:
        """Groups writes, so that many share a pack. They can be read once it has ended well."""
        self._batch_size = 0
        try:
            if packed:
                self._pack = PackWriter(self.folder / "objects/pack")
            yield
            if self._pack:
                self._unsynced += self._pack.finish()
        except BaseException:
            self._known.clear()
            if self._pack:
                self._pack.discard()
            raise
        finally:
            self._batch_size, self._pack = None, None

    def sync(self) -> None:
        """Makes all that was written survive a power cut. Too slow to do inside a step."""
        with self._syncing:
            paths = self._unsynced[:]
            sync_paths(paths)
            del self._unsynced[: len(paths)]

    @property
    def is_synced(self) -> bool:
        return not self._unsynced

    def forget(self) -> None:
        """Forgets which objects are stored, as it must after a sweep."""
        self._known.clear()
        self._recent.clear()

    def close(self) -> None:
        with self._reading:
            if self._reader:
                self._reader.close()
                self._reader = None
