"""Writes the file that `-o` names: whole or not at all, and never over the user's own work."""

import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from stepwatch.errors import StepwatchError


@contextmanager
def saving(path: Path, *, may_replace: Callable[[Path], bool]) -> Iterator[BinaryIO]:
    """`may_replace` is asked about a file that is there and is not empty."""
    if path.is_dir():
        raise StepwatchError(f"{path} is a folder", "give -o the name of a file")
    if not path.parent.is_dir():
        raise StepwatchError(f"there is no folder {path.parent}", "make it, or choose another")
    if path.exists() and not path.is_file():  # A pipe, or /dev/stdout.
        with path.open("wb") as stream:
            yield stream
        return
    if path.exists() and path.stat().st_size and not may_replace(path):
        raise StepwatchError(
            f"{path} is there already, and stepwatch did not write it",
            "choose another name, or add --force to replace it",
        )
    real = path.resolve()
    handle, name = tempfile.mkstemp(prefix=f".{real.name[:100]}.", dir=real.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            os.fchmod(handle, stat.S_IMODE(real.stat().st_mode) if real.exists() else _new_mode())
            yield file
        os.replace(name, real)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(name)


def _new_mode() -> int:
    os.umask(mask := os.umask(0o077))
    return 0o666 & ~mask
