"""Tells whether an archive has a private file in it. Redaction cannot change what is packed."""

import bz2
import gzip
import lzma
import posixpath
import re
import tarfile
import zipfile
from collections.abc import Collection, Iterator
from io import BytesIO
from typing import IO

from stepwatch.sharing.redaction.secret_files import MIN_COPY_BYTES, is_secret_file
from stepwatch.store.objects import object_id

MAX_BYTES = 256 * 2**20
MAX_MEMBERS = 50_000
MAX_DEPTH = 6

_GZIP = b"\x1f\x8b\x08"
_GZIP_NAME = re.compile(rb"\x1f\x8b\x08[\x08-\x0b].{6}([^\0]{1,4096})", re.DOTALL)
_BZIP2 = re.compile(rb"BZh[1-9]1AY&SY")
_XZ = b"\xfd7zXZ\0"
_ZIP = b"PK\x03\x04"
_OTHER_ARCHIVE = re.compile(
    rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|LZIP\x01|\x1f\x9d\x90"
    rb"|07070[127][0-9A-Fa-f]{70}|!<arch>\ndebian|\xed\xab\xee\xdb|# v\d git bundle\n|PACK\0\0\0"
)
"""7z, RAR, Zstandard, LZ4, lzip, compress, cpio, Debian's and RPM packages, and git's packs."""


class _UnreadableError(Exception):
    """The archive cannot be read to its end."""


def may_hold_private_file(data: bytes, path: str, private_ids: Collection[str]) -> bool:
    """Whether this is an archive with a private member, or one that cannot be read to its end.

    A member is private if it has a secret file's name, or content with one of these ids.
    """
    try:
        for name, content in _Unpacker().all_members(data, path):
            if is_secret_file(name):
                return True
            if len(content) >= MIN_COPY_BYTES and object_id(b"blob", content) in private_ids:
                return True
    except Exception:  # The readers raise errors of a dozen types for a damaged archive.
        return True
    return False


class _Unpacker:
    """Unpacks one archive in memory, within limits that the archives inside it share."""

    def __init__(self) -> None:
        self._bytes_left = MAX_BYTES
        self._members_left = MAX_MEMBERS

    def all_members(self, data: bytes, path: str, depth: int = 0) -> Iterator[tuple[str, bytes]]:
        """Yields the name and the content of each file, at any depth."""
        for name, content in self._members(data, path):
            self._members_left -= 1
            if self._members_left < 0 or depth >= MAX_DEPTH:
                raise _UnreadableError
            yield name, content
            yield from self.all_members(content, name, depth + 1)

    def _members(self, data: bytes, path: str) -> Iterator[tuple[str, bytes]]:
        """Yields the files directly inside an archive, and nothing for any other data."""
        unpacked_path = posixpath.splitext(path)[0]
        if data[257:262] == b"ustar" and 0 in data[:512]:
            yield from self._in_tar(data)
        elif data.startswith(_GZIP):
            if stored := _GZIP_NAME.match(data):
                unpacked_path = stored[1].decode(errors="replace")
            yield unpacked_path, self._read(gzip.GzipFile(fileobj=BytesIO(data)))
        elif _BZIP2.match(data):
            yield unpacked_path, self._read(bz2.BZ2File(BytesIO(data)))
        elif data.startswith(_XZ):
            yield unpacked_path, self._read(lzma.LZMAFile(BytesIO(data)))  # noqa: SIM115
        elif data.startswith(_ZIP) or (_ZIP in data and zipfile.is_zipfile(BytesIO(data))):
            yield from self._in_zip(data)
        elif _OTHER_ARCHIVE.match(data):
            raise _UnreadableError

    def _in_tar(self, data: bytes) -> Iterator[tuple[str, bytes]]:
        with tarfile.open(fileobj=BytesIO(data), mode="r:") as archive:
            for member in archive:
                file = archive.extractfile(member) if member.isfile() else None
                if file:
                    yield member.name, self._read(file)
                else:
                    yield "", b""  # A folder or a link counts towards the limit too.
            # The reader takes a damaged header for the end.
            if data[archive.offset :].strip(b"\0"):
                raise _UnreadableError

    def _in_zip(self, data: bytes) -> Iterator[tuple[str, bytes]]:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            for member in archive.infolist():
                # With the other methods, the reader does not keep to a limit.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise _UnreadableError
                name = "" if member.is_dir() else member.filename
                yield name, self._read(archive.open(member))

    def _read(self, file: IO[bytes] | gzip.GzipFile) -> bytes:
        """Reads a member to its end, and counts its size against the limit."""
        with file:
            content = file.read(self._bytes_left + 1)
        self._bytes_left -= len(content)
        if self._bytes_left < 0:
            raise _UnreadableError
        return content
