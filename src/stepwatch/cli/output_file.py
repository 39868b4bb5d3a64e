"""Writes the file that `-o` names: whole or not at all, and never over the user's own work."""

import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from stepwatch.cli.parser import SOURCE_HELP, CommandParser
from stepwatch.errors import StepwatchError

_STANDARD_OUTPUT = re.compile(r"/dev/stdout|/(?:dev|proc/self)/fd/1")
_DESCRIPTOR = re.compile(r"/dev/stderr|/(?:dev|proc/\w+)/fd/\d+")


@dataclass(frozen=True)
class SharingFlags:
    """The flags of a command that writes a run for others to read."""

    source: str | None
    output: str | None
    no_redact: bool
    force: bool


def add_sharing_flags(parser: CommandParser, *, output_help: str, needs_output: bool) -> None:
    parser.add_argument("source", nargs="?", metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("-o", "--output", required=needs_output, metavar="FILE", help=output_help)
    parser.add_argument("--no-redact", action="store_true", help="leave secrets in")
    text = "replace FILE even if stepwatch did not write it"
    parser.add_argument("--force", action="store_true", help=text)


def output_path(given: str | None) -> Path | None:
    """Gives the file that `-o` names, or None for standard output."""
    if given is None or given == "-" or _STANDARD_OUTPUT.fullmatch(given):
        return None
    return Path(given)


def is_stream(path: Path | None) -> bool:
    """Whether the output goes to a descriptor, a pipe or a device, which is appended to.

    Behind a descriptor there may be a file, but the shell has opened it, perhaps to append.
    """
    if path is None or _DESCRIPTOR.fullmatch(str(path)):
        return True
    return path.exists() and not (path.is_file() or path.is_dir())


@contextmanager
def open_output(path: Path | None, *, may_replace: Callable[[Path], bool]) -> Iterator[BinaryIO]:
    """Yields a file whose content reaches the path only once it is whole.

    `may_replace` is asked about a file that is there and is not empty.
    """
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
            os.fchmod(handle, _mode_for(real))
            yield file
        os.replace(name, real)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(name)


def _mode_for(path: Path) -> int:
    """Gives the mode that the file has, or that a new one would get."""
    if path.exists():
        return stat.S_IMODE(path.stat().st_mode)
    umask = os.umask(0o077)
    os.umask(umask)
    return 0o666 & ~umask
