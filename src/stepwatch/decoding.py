"""The one place where the bytes of a file that somebody saved become text."""

import math

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
"""Latin-1 stands in where Windows-1252 leaves a byte undefined, so any bytes are some text."""
_MARK = "\ufeff"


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
    encoding = encoding_of(data[:4])
    return encoding if encoding.startswith("utf") else "utf-8"


def decode(data: bytes) -> str:
    """Gives the text of a whole file, however an editor saved it."""
    return data.decode(encoding_of(data)).removeprefix(_MARK)


def decode_unicode(data: bytes) -> str:
    """Gives the text of bytes that programs take as Unicode, or that may have been cut short.

    A byte that is not valid spoils only its own character.
    """
    return data.decode(unicode_encoding_of(data), "replace").removeprefix(_MARK)
