"""A file's bytes as text that gives the same bytes back."""

from typing import NamedTuple

from stepwatch.decoding import unicode_encoding_of

_SAMPLE = 8000


class Decoded(NamedTuple):
    text: str
    encoding: str = "utf-8"
    errors: str = "surrogateescape"

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding, self.errors)


def decode(data: bytes) -> Decoded | None:
    """None for a binary file."""
    sample = data[:_SAMPLE]
    marked = unicode_encoding_of(sample)
    wide = None if marked == "utf-8" else marked
    if not wide and 0 not in sample:
        return Decoded(data.decode(errors="surrogateescape"))
    for name, high, low in ("utf-16-le", 1, 0), ("utf-16-be", 0, 1):
        if not wide and sample[high::2].count(0) * 3 > len(sample) and 0 not in sample[low::2]:
            wide = name
    try:
        return Decoded(data.decode(wide, "surrogatepass"), wide, "surrogatepass") if wide else None
    except UnicodeError:
        return None
