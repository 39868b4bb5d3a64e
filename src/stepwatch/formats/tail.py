"""The lines of a file that may still be growing."""

import os
import stat
import zlib
from collections import deque
from collections.abc import Iterator
from io import BytesIO
from itertools import islice, takewhile
from pathlib import Path

from stepwatch.decoding import Utf8Transcoder

GZIP = b"\x1f\x8b"

MAX_LINE_BYTES = 64 * 2**20
"""Bytes in the longest line that is read."""

DAMAGED_LINE = b""
"""Stands for a line past the limit, or the rest of a broken gzip file. No real line is empty."""

# Reads start small because a session may have hundreds of files, each waiting for its turn.
_FIRST_READ, _MAX_READ = 2**13, 2**18
_FINGERPRINT_BYTES = 256


def version_of(info: os.stat_result) -> tuple[int, int, int]:
    """Changes when the file is written or replaced."""
    return info.st_ino, info.st_size, info.st_mtime_ns


class Tail:
    """Iterating yields the lines completed since the last time: UTF-8, stripped, never blank.

    It is safe to stop iterating early, and no file stays open between reads.
    """

    def __init__(self, path: Path, limit: int = MAX_LINE_BYTES, *, verbatim: bool = False) -> None:
        """`verbatim` keeps blank lines, and each line's spaces and newline."""
        self.path = path
        self.restarts = 0
        """How often the file was truncated or replaced, and so read again from its start."""
        self._limit, self._verbatim = limit, verbatim
        self._ready: deque[bytes] = deque()
        self._read_size = _FIRST_READ
        self._exhausted: tuple[int, int, int] | None = None
        self._rewind()

    def _rewind(self) -> None:
        self._offset = 0
        self._first = self._last = b""
        self._decoder = Decoder()
        self._partial = bytearray()
        self._dropping = self._had_text = self._had_newline = False

    def __iter__(self) -> Iterator[bytes]:
        ready = self._ready
        while ready or self._fill_ready():
            yield ready.popleft()

    def _fill_ready(self) -> bool:
        while not self._ready:
            try:
                text = self._decoder.take()
            except zlib.error:
                self._partial.clear()
                self._ready.append(DAMAGED_LINE)
                break
            if text:
                self._split(text)
            elif not self._read():
                return False
        return True

    def first(self, count: int) -> Iterator[bytes]:
        """Gives the first lines, up to one that is past the limit and so may have no end."""
        return takewhile(lambda line: line != DAMAGED_LINE, islice(self, count))

    def unfinished(self) -> bytes:
        """Gives the last line so far, which has no newline yet."""
        return bytes(self._partial) if self._verbatim else bytes(self._partial).strip()

    def drop_unfinished(self) -> None:
        self._partial.clear()

    def _read(self) -> bool:
        try:
            info = os.stat(self.path)
            version = version_of(info)
            if version == self._exhausted or not stat.S_ISREG(info.st_mode):
                return False
            with open(self.path, "rb", buffering=0) as file:
                if not self._continues(file.fileno()):
                    self.restarts += 1
                    self._rewind()
                data = os.pread(file.fileno(), self._read_size, self._offset)
        except OSError:  # Not there yet, or in the middle of being replaced.
            return False
        if not data:
            self._exhausted = version
            return False
        self._offset += len(data)
        self._first = (self._first + data[:_FINGERPRINT_BYTES])[:_FINGERPRINT_BYTES]
        self._last = (self._last + data[-_FINGERPRINT_BYTES:])[-_FINGERPRINT_BYTES:]
        self._read_size = min(self._read_size * 2, _MAX_READ)
        self._decoder.feed(data)
        return True

    def _continues(self, fd: int) -> bool:
        """Whether the file still holds what was read. One rewritten in place keeps its inode."""
        return (
            os.pread(fd, len(self._first), 0) == self._first
            and os.pread(fd, len(self._last), self._offset - len(self._last)) == self._last
        )

    def _split(self, text: bytes) -> None:
        if not self._had_newline:
            text = self._with_newlines(text)
        lines = BytesIO(text).readlines()  # `split` looks at each byte by itself.
        rest = b"" if text.endswith(b"\n") else lines.pop()
        # These may go on from an unfinished line, or be past the limit.
        doubtful = 1 if len(text) <= self._limit else len(lines)
        for line in lines[:doubtful]:
            self._extend(line[:-1])
            self._keep([bytes(self._partial) + b"\n"])
            self._partial.clear()
            self._dropping = False
        self._keep(lines[doubtful:])
        self._extend(rest)

    def _keep(self, lines: list[bytes]) -> None:
        self._ready.extend(lines if self._verbatim else filter(None, map(bytes.strip, lines)))

    def _with_newlines(self, text: bytes) -> bytes:
        """Turns CR into LF, until a line that is not blank has ended in LF."""
        blanks = 0 if self._had_text else len(text) - len(text.lstrip())
        newline = text.find(b"\n", blanks)
        self._had_text, self._had_newline = blanks < len(text), newline >= 0
        end = newline + 1 or len(text)
        return text[:end].replace(b"\r\n", b"\n").replace(b"\r", b"\n") + text[end:]

    def _extend(self, piece: bytes) -> None:
        """Adds to the unfinished line, and gives that line up once it is past the limit."""
        if self._dropping:
            return
        if len(self._partial) + len(piece) > self._limit:
            self._partial.clear()
            self._dropping = True
            self._ready.append(DAMAGED_LINE)
        else:
            self._partial += piece


class Decoder:
    """A file's bytes as UTF-8, in pieces of bounded size however well they were compressed."""

    def __init__(self) -> None:
        self._raw = b""
        self._zipped: bool | None = None
        self._inflater = zlib.decompressobj(wbits=31)
        self._broken = False
        self._transcoder = Utf8Transcoder()

    def feed(self, data: bytes) -> None:
        if not self._broken:
            self._raw += data

    def take(self) -> bytes:
        """Gives the next piece, which is empty when more input is needed."""
        if self._zipped is None:
            if self._raw in (b"", GZIP[:1]):
                return b""
            self._zipped = self._raw.startswith(GZIP)
        if self._zipped:
            return self._transcoder.transcode(self._inflate())
        data, self._raw = self._raw, b""
        return self._transcoder.transcode(data)

    def _inflate(self) -> bytes:
        while not self._broken:
            if self._inflater.eof:  # Appending to a gzip file adds a member.
                self._inflater = zlib.decompressobj(wbits=31)
            try:
                data = self._inflater.decompress(self._raw, _MAX_READ)
            except zlib.error:
                self._broken = True
                raise
            ended = self._inflater.eof
            self._raw = self._inflater.unused_data if ended else self._inflater.unconsumed_tail
            if data or not self._raw:
                return data
        return b""
