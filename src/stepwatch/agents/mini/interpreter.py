"""Which Python runs a command."""

import os
import re
import shutil
from pathlib import Path

_PYTHON = re.compile(r"(?:python|pypy)[\d.]*t?", re.I)


def is_python(program: str) -> bool:
    return bool(_PYTHON.fullmatch(os.path.basename(program)))


def interpreter(script: str) -> list[str]:
    """With its flags, from the first line. Empty if that names no Python."""
    try:
        with open(script, "rb") as file:
            line = os.fsdecode(file.readline(4096))
    except OSError:
        return []
    words = line[2:].split() if line.startswith("#!") else []
    if words and os.path.basename(words[0]) == "env":
        words = words[2:] if words[1:2] == ["-S"] else words[1:]
    return words if words and is_python(words[0]) and shutil.which(words[0]) else []


def python_of(script: str) -> str:
    """A version manager's shim, or a script with a long path, is shell. Python lies beside it."""
    return next(iter(interpreter(script)), str(Path(script).resolve().with_name("python3")))
