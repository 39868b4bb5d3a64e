"""Which Python runs a command."""

import os
import re
import shutil
from pathlib import Path

_PYTHON = re.compile(r"(?:python|pypy)[\d.]*t?", re.I)


def is_python(program: str) -> bool:
    return bool(_PYTHON.fullmatch(os.path.basename(program)))


def interpreter(script: str) -> list[str]:
    """Gives the Python that a script's first line names, with its flags. Empty for no Python."""
    try:
        with open(script, "rb") as file:
            line = os.fsdecode(file.readline(4096))
    except OSError:
        return []
    if not line.startswith("#!"):
        return []
    words = line[2:].split()
    if words and os.path.basename(words[0]) == "env":
        words = words[2:] if words[1:2] == ["-S"] else words[1:]
    if words and is_python(words[0]) and shutil.which(words[0]):
        return words
    return []


def python_of(script: str) -> str:
    """Gives a script's Python. If its first line names none, it is the one beside it.

    A version manager's shim, or a script with a long path, begins as a shell script.
    """
    return next(iter(interpreter(script)), str(Path(script).resolve().with_name("python3")))
