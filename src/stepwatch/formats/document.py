"""A session that is one JSON document or one text, however it was saved."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import msgspec

from stepwatch.errors import StepwatchError
from stepwatch.formats.tail import DAMAGED_LINE, GZIP, MAX_LINE_BYTES, Decoder, Tail
from stepwatch.model.text import inert

MAX_DOCUMENT_BYTES = 256 * 2**20
"""Bytes of one document, and of any gzip file once it is unpacked."""
_BARE_UTF16 = re.compile(rb"\0?(?:[\t-~]\0){8}")
_HEAD_BYTES, _HEAD_LINES = 2**18, 20


def _utf8_pieces(path: Path) -> Iterator[bytes]:
    """Yields a file's content, unpacked and as UTF-8. A damaged gzip file raises `zlib.error`."""
    decoder = Decoder()
    with path.open("rb") as file:
        while raw := file.read(2**16):
            decoder.feed(raw)
            yield from iter(decoder.take, b"")


def _is_packed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(GZIP)) == GZIP


def _start_unpacks(path: Path) -> bool:
    import gzip

    try:
        with gzip.open(path) as file:
            file.read(_HEAD_BYTES)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return False
    return True


def check_unpacked_size(path: Path) -> None:
    """Refuses a gzip file that unpacks to too much. A small one can take hours to parse."""
    if not _is_packed(path):
        return
    with suppress(zlib.error):  # What comes before the damage can still be read.
        sizes = accumulate(map(len, _utf8_pieces(path)))
        if any(size > MAX_DOCUMENT_BYTES for size in sizes):
            raise StepwatchError(
                f"{inert(str(path))} unpacks to over {MAX_DOCUMENT_BYTES >> 20} MB",
                "if it is the right file, unpack it with gunzip first",
            )


def read_bytes(path: Path) -> bytes:
    name, pieces, size = inert(str(path)), [], 0
    try:
        for piece in _utf8_pieces(path):
            size += len(piece)
            if size > MAX_DOCUMENT_BYTES:
                raise StepwatchError(
                    f"{name} holds over {MAX_DOCUMENT_BYTES >> 20} MB", "is it the right file?"
                )
            pieces.append(piece)
    except zlib.error:
        raise StepwatchError(f"{name} is a damaged gzip file", "copy or pack it again") from None
    return b"".join(pieces)


def parse(data: bytes | str) -> Any:
    """Parses JSON or raises `ValueError`. Real sessions have lone surrogates, which need `json`."""
    try:
        try:
            return msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeError):
            text = data if isinstance(data, str) else data.decode(errors="replace")
            return json.loads(text, strict=False)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def read_json(path: Path) -> Any:
    try:
        return parse(read_bytes(path))
    except ValueError as error:
        raise StepwatchError(
            f"{inert(str(path))} is not whole JSON: {error}", "was it cut off? Save it again"
        ) from None


class FileHead:
    """The start of a file, by which its format is told. Each view is read once for all formats."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def data(self) -> bytes:
        data = b""
        with suppress(zlib.error):
            for piece in _utf8_pieces(self.path):
                data += piece
                if len(data) >= _HEAD_BYTES:
                    break
        return data[:_HEAD_BYTES]

    def flaw(self) -> str:
        """Says what keeps a file that no format knows from being read, if its start shows that."""
        if _is_packed(self.path) and not _start_unpacks(self.path):
            return "is a damaged gzip file"
        if not self.data.strip():
            return "is empty" if len(self.data) < _HEAD_BYTES else "starts with nothing but blanks"
        if _BARE_UTF16.match(self.data):
            return "looks like UTF-16 with no byte order mark, so save it as UTF-8"
        if next(iter(Tail(self.path)), None) == DAMAGED_LINE:
            return f"starts with a line of over {MAX_LINE_BYTES >> 20} MB"
        return ""

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """Those of its first lines that are JSON objects, however long."""
        tail, found = Tail(self.path), []
        lines = list(tail.first(_HEAD_LINES))
        if len(lines) < _HEAD_LINES:
            lines.append(tail.unfinished())
        for line in lines:
            if line.startswith(b"{") and line.endswith(b"}"):
                try:
                    found.append(parse(line))
                except ValueError:
                    continue
        return found
