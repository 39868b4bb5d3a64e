"""Writes the file that `-o` names: whole or not at all, and never over the user's own work."""

import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from stepwatch.errors import StepwatchError

_STANDARD_OUTPUT = re.compile(r"/dev/stdout|/(?:dev|proc/self)/fd/1")
_DESCRIPTOR = re.compile(r"/dev/stderr|/(?:dev|proc/\w+)/fd/\d+")


def output_path(given: str | None) -> Path | None:
    """None for standard output."""
    if given is None or given == "-" or _STANDARD_OUTPUT.fullmatch(given):
        return None
    return Path(given)


def is_stream(path: Path | None) -> bool:
    """Behind a descriptor there may be a file, but the shell has opened it, perhaps to append."""
    if path is None or _DESCRIPTOR.fullmatch(str(path)):
        return True
    return path.exists() and not (path.is_file() or path.is_dir())


@contextmanager
def saving(path: Path | None, *, may_replace: Callable[[Path], bool]) -> Iterator[BinaryIO]:
    """`may_replace` is asked about a file that is there and is not empty."""
    if path is None or is_stream(path):
        with tempfile.TemporaryFile() as whole:  # An archive goes back to mend its headers.
            yield whole
            whole.seek(0)
            with path.open("ab") if path else nullcontext(sys.stdout.buffer) as stream:
                shutil.copyfileobj(whole, stream)
                stream.flush()
        return
    if path.is_dir():
        raise StepwatchError(f"{path} is a folder", "give -o the name of a file")
    if not path.parent.is_dir():
        raise StepwatchError(f"there is no folder {path.parent}", "make it, or choose another")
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
