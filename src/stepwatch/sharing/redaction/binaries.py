"""Finds secrets in a binary file, where values stand back to back with no word boundary."""

import re
from collections.abc import Iterator

from stepwatch.sharing.redaction.encodings import decode
from stepwatch.sharing.redaction.keys import find_keys
from stepwatch.sharing.redaction.known_values import KnownValues
from stepwatch.sharing.redaction.shapes import has_token_anywhere

_CONTROLS = bytes([*range(0x07), *range(0x0E, 0x1B), *range(0x1C, 0x20)])
"""The control characters that neither source nor a terminal's output has."""
_PRINTABLE = bytes([*range(0x20, 0x7F), *range(0xA0, 0x100)])
_CLASSES = b"0" + bytes(b"?c"[code in _PRINTABLE] for code in range(1, 256))
"""Turns each byte into `c` for a character of Latin-1, `0` for zero, or `?`."""
_WIDE_RUNS = {
    2: re.compile(b"c0" * 5 + b"(?:c0)*+c?"),
    4: re.compile(b"c000" * 5 + b"(?:c000)*+c?"),
}
"""Text in UTF-16 and UTF-32 of either byte order, by the size of a character."""


def is_binary(data: bytes) -> bool:
    """Whether this is no text. Some formats, such as protobuf, may have no zero byte."""
    decoded = decode(data)
    if not decoded:
        return True
    if decoded.encoding != "utf-8":
        data = decoded.text.encode(errors="replace")
    return len(data.translate(None, _CONTROLS)) < len(data)


def has_secret(data: bytes, known: KnownValues) -> bool:
    """Whether a known value, a token or a private key stands anywhere in these bytes."""
    return any(
        known.is_anywhere_in(text) or has_token_anywhere(text) or any(find_keys(text))
        for text in _readings(data)
    )


def _readings(data: bytes) -> Iterator[str]:
    """Yields the bytes read as UTF-8, and then the wide text among them."""
    yield data.decode(errors="surrogateescape")
    classes = data.translate(_CLASSES)
    for size, pattern in _WIDE_RUNS.items():
        runs = [data[run.start() : run.end() : size] for run in pattern.finditer(classes)]
        yield b"\n".join(runs).decode("latin-1")
