"""Writes many objects as one git pack: a quarter of the disk space, and no file per object.

`git fast-import` cannot do it, since it rejects the full modes that checkpoint trees hold, and
gitdb's pack writer wants the count before the first object.
"""

import hashlib
import os
import struct
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

_TYPES = {b"tree": 2, b"blob": 3}


class PackWriter:
    """One pack in the making. It is a temporary file until `finish`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        handle, name = tempfile.mkstemp(prefix="tmp_pack_", dir=folder)
        self._path = Path(name)
        self._file = os.fdopen(handle, "w+b")
        self._offset = self._file.write(bytes(12))  # The header waits for the count.
        self._entries: list[tuple[bytes, int, int]] = []

    def add(self, id: str, kind: bytes, data: bytes) -> None:
        size = len(data) >> 4
        header = bytearray([_TYPES[kind] << 4 | len(data) & 15])
        while size:
            header[-1] |= 0x80
            header.append(size & 0x7F)
            size >>= 7
        record = header + zlib.compress(data, 1)
        self._entries.append((bytes.fromhex(id), zlib.crc32(record), self._offset))
        self._offset += self._file.write(record)

    def finish(self) -> list[Path]:
        """Completes the pack, and gives its files. Git sees a pack once its index is there."""
        from gitdb.pack import IndexWriter

        if not self._entries:
            self.discard()
            return []
        with self._file as file:
            file.seek(0)
            file.write(b"PACK" + struct.pack(">II", 2, len(self._entries)))
            file.seek(0)
            digest = hashlib.file_digest(file, "sha1").digest()
            file.write(digest)
        index = IndexWriter()
        for entry in self._entries:
            index.append(*entry)
        pack = self._path.replace(self._folder / f"pack-{digest.hex()}.pack")
        with self._path.open("wb") as index_file:
            index.write(digest, index_file.write)
        return [pack, self._path.replace(pack.with_suffix(".idx"))]

    def discard(self) -> None:
        with suppress(OSError):  # Closing flushes, and a full disk may be why we are here.
            self._file.close()
        self._path.unlink(missing_ok=True)
