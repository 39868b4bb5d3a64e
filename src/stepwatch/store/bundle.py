"""A run as one file: a ZIP archive of a manifest, a journal and the objects that it needs.

An object is a line with its kind and its size, and then its bytes. A tree comes after all that
it holds. No name in the archive is ever used as a path.
"""

import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, BinaryIO

import msgspec

from stepwatch import __version__
from stepwatch.errors import StepwatchError
from stepwatch.model.events import Event
from stepwatch.store.detached import BUNDLE_MARK
from stepwatch.store.journal import encode_event
from stepwatch.store.objects import object_id

FORMAT = 1
MANIFEST, JOURNAL, OBJECTS = "manifest.json", "journal.jsonl", "objects"
MAX_PART_BYTES = {MANIFEST: 10_000_000, JOURNAL: 500_000_000, OBJECTS: 4_000_000_000}
"""Bytes of each part, unpacked."""
MAX_OBJECT_BYTES = 250_000_000
MAX_OBJECTS = 1_000_000


class Manifest(msgspec.Struct, frozen=True):
    """A bundle's format, and what was taken out of it."""

    stepwatch_bundle: int = FORMAT
    version: str = __version__
    redacted: list[dict[str, Any]] = []
    left_out: list[str] = []


class BundleWriter:
    """Writes a bundle: first its `objects`, and then the rest with `finish`."""

    def __init__(self, file: BinaryIO) -> None:
        self._archive = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED)
        self._archive.writestr(BUNDLE_MARK, b"")

    @contextmanager
    def objects(self) -> Iterator[Callable[[bytes, bytes], str]]:
        """Gives the function that adds an object, by its kind and its bytes, and tells its id."""
        written: set[str] = set()

        def add(kind: bytes, data: bytes) -> str:
            id = object_id(kind, data)
            if id not in written:
                written.add(id)
                if len(data) > MAX_OBJECT_BYTES or len(written) > MAX_OBJECTS:
                    raise _too_large("it has too large a file, or too many")
                part.write(b"%s %d\n" % (kind, len(data)))
                part.write(data)
            return id

        with self._part(OBJECTS) as part:
            yield add

    def finish(self, events: Iterable[Event], manifest: Callable[[], Manifest]) -> None:
        """Writes the journal, and then the manifest, which tells what was redacted from it."""
        with self._part(JOURNAL) as part:
            for event in events:
                part.write(encode_event(event) + b"\n")
        self._archive.writestr(MANIFEST, msgspec.json.encode(manifest()))

    @contextmanager
    def _part(self, name: str) -> Iterator[IO[bytes]]:
        with self._archive.open(name, "w", force_zip64=True) as part:
            yield part
        if self._archive.getinfo(name).file_size > MAX_PART_BYTES[name]:
            raise _too_large(f"its {name} would be over {MAX_PART_BYTES[name]:,} bytes")

    def close(self) -> None:
        self._archive.close()


def _too_large(cause: str) -> StepwatchError:
    return StepwatchError(
        f"this run is too large for a bundle: {cause}", "export it as ATIF, or write a report"
    )
