"""A session that is one JSON document or one text, however it was saved."""

import json
import zlib
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from stepwatch.errors import StepwatchError
from stepwatch.model.text import inert
from stepwatch.readers.tail import Decoder, Tail

SIZE_MOST = 256 * 2**20
"""Bytes of one document, unpacked."""
_HEAD_BYTES, _HEAD_LINES = 2**18, 20


def _unpacked(path: Path, most: int) -> bytes:
    """As UTF-8, up to a little more than `most`."""
    decoder, data = Decoder(), bytearray()
    with path.open("rb") as file:
        while len(data) <= most:
            if text := decoder.take():
                data += text
            elif raw := file.read(2**18):
                decoder.feed(raw)
            else:
                break
    return bytes(data)


def read_bytes(path: Path) -> bytes:
    name = inert(str(path))
    try:
        data = _unpacked(path, SIZE_MOST)
    except zlib.error:
        raise StepwatchError(f"{name} is a damaged gzip file", "copy or pack it again") from None
    if len(data) > SIZE_MOST:
        raise StepwatchError(f"{name} holds over {SIZE_MOST >> 20} MB", "is it the right file?")
    return data


def parse(data: bytes | str) -> Any:
    """Raises `ValueError`. Real sessions have lone surrogates, which only `json` takes."""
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


class Head:
    """The start of a file, by which its format is told. Each view is read once for all formats."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def data(self) -> bytes:
        try:
            return _unpacked(self.path, _HEAD_BYTES)[:_HEAD_BYTES]
        except zlib.error:
            return b""

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """Those of its first lines that are JSON objects, however long."""
        tail, found = Tail(self.path), []
        lines = list(islice(tail, _HEAD_LINES))
        for line in (*lines, *[tail.unfinished()][: len(lines) < _HEAD_LINES]):
            if line.startswith(b"{") and line.endswith(b"}"):
                try:
                    found.append(parse(line))
                except ValueError:
                    continue
        return found
