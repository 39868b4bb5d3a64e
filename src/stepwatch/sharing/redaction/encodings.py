"""Turns a file's bytes into text that gives the same bytes back, for redacting in place."""

from typing import NamedTuple

from stepwatch.decoding import unicode_encoding_of

SAMPLE_BYTES = 8000


class Decoded(NamedTuple):
    """A file's text, and how to write it as the file had it."""

    text: str
    encoding: str = "utf-8"
    errors: str = "surrogateescape"

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding, self.errors)


def decode(data: bytes) -> Decoded | None:
    """Returns a file's text, or None for a binary file."""
    sample = data[:SAMPLE_BYTES]
    encoding = unicode_encoding_of(sample)
    if encoding == "utf-8" and 0 not in sample:
        return Decoded(data.decode(errors="surrogateescape"))
    wide = _unmarked_utf16(sample) if encoding == "utf-8" else encoding
    if wide is None:
        return None
    try:
        return Decoded(data.decode(wide, "surrogatepass"), wide, "surrogatepass")
    except UnicodeError:
        return None


def _unmarked_utf16(sample: bytes) -> str | None:
    """Recognises UTF-16 with no byte order mark by its zeros, so that it is redacted too."""
    for name, high, low in ("utf-16-le", 1, 0), ("utf-16-be", 0, 1):
        if sample[high::2].count(0) * 3 > len(sample) and 0 not in sample[low::2]:
            return name
    return None
