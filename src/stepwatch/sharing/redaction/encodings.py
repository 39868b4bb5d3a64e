"""A file's bytes as text that gives the same bytes back."""

import codecs
from typing import NamedTuple

_WIDE = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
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
    wide = next((name for mark, name in _WIDE if sample.startswith(mark)), None)
    if not wide and 0 not in sample:
        return Decoded(data.decode(errors="surrogateescape"))
    for name, high, low in ("utf-16-le", 1, 0), ("utf-16-be", 0, 1):
        if not wide and sample[high::2].count(0) * 3 > len(sample) and 0 not in sample[low::2]:
            wide = name
    try:
        return Decoded(data.decode(wide, "surrogatepass"), wide, "surrogatepass") if wide else None
    except UnicodeError:
        return None
