"""Whole files: reads that are bounded, and writes that a crash cannot leave half done."""

import os
from pathlib import Path


def read_small(path: Path, max_bytes: int = 4_000_000) -> bytes:
    """Reads a file's start. Empty unless it is a readable, regular one: a pipe would block."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(max_bytes)
    except OSError:
        return b""


def replace_file(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Writes a file whole or not at all."""
    import tempfile  # It loads three compressors, and most commands only read.

    handle, name = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            os.fchmod(handle, mode)
            file.write(data)
        os.replace(name, path)
    except BaseException:
        os.unlink(name)
        raise
