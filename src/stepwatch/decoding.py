"""The one place where the bytes of a file that somebody saved become text."""

import codecs
import math

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
"""Latin-1 stands in where Windows-1252 leaves a byte undefined, so any bytes are some text."""
_MARK = "\ufeff"
_MAX_MARK_BYTES = 4


def encoding_of(data: bytes) -> str:
    """Gives a whole file's encoding, by a name under which Python writes no byte order mark.

    It is the one that the mark names, else UTF-8 if the bytes are valid so, else Windows-1252.
    """
    from charset_normalizer import from_bytes  # It takes 10 ms to load.

    # With a larger sample it would judge the text too, and misread code that is full of signs.
    match = from_bytes(
        data,
        cp_isolation=_ENCODINGS,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    assert match
    encoding = match.encoding.replace("_", "-")
    if encoding not in ("utf-16", "utf-32"):
        return encoding
    byte_order = "le" if data.startswith(b"\xff") else "be"
    return f"{encoding}-{byte_order}"


def unicode_encoding_of(data: bytes) -> str:
    """Gives the encoding that a file's byte order mark names, or UTF-8 if it has none."""
    encoding = encoding_of(data[:_MAX_MARK_BYTES])
    return encoding if encoding.startswith("utf") else "utf-8"


def decode(data: bytes) -> str:
    """Gives the text of a whole file, however an editor saved it."""
    return data.decode(encoding_of(data)).removeprefix(_MARK)


def decode_unicode(data: bytes) -> str:
    """Gives the text of bytes that programs take as Unicode, or that may have been cut short.

    A byte that is not valid spoils only its own character.
    """
    return data.decode(unicode_encoding_of(data), "replace").removeprefix(_MARK)


class Utf8Transcoder:
    """Does for a file that is read in pieces what `decode_unicode` does, and gives it as UTF-8."""

    def __init__(self) -> None:
        self._start: bytes | None = b""
        """The first bytes, until they tell the encoding."""
        self._decoder: codecs.IncrementalDecoder | None = None

    def transcode(self, piece: bytes) -> bytes:
        """Gives the next piece. It may hold back a few bytes, until more of them have come."""
        if self._decoder:
            return self._decoder.decode(piece).encode()
        if self._start is None:
            return piece
        start = self._start + piece
        if start and start[:_MAX_MARK_BYTES].isascii():  # Nearly all do, and need no decoder.
            self._start = None
            return start
        if len(start) < _MAX_MARK_BYTES:
            self._start = start
            return b""
        self._decoder = codecs.getincrementaldecoder(unicode_encoding_of(start))("replace")
        return self._decoder.decode(start).removeprefix(_MARK).encode()
