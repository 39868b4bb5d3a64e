"""What detection finds: the commands that build a project and run its tests."""

import shlex
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple


class Purpose(StrEnum):
    BUILD = "build"
    TESTS = "tests"


@dataclass(frozen=True)
class DetectedTask:
    purpose: Purpose
    label: str
    """Tells it from other tasks of the same purpose."""
    command: str
    is_last_resort: bool = False
    """Its runner is not installed, or it seems to run no tests."""
    script: str = ""
    """What the command runs in turn, where that is known."""


class NamedTask(NamedTuple):
    """Any task that a project declares, whatever it is for."""

    name: str
    command: str
    script: str
    """What the command runs in turn."""


@dataclass(frozen=True)
class Detection:
    """How a language's tasks are found, by reading files. Nothing of the project is run."""

    tasks: Callable[[Path, Path], list[DetectedTask]]
    """Takes a folder, and the root of the project that it lies in."""
    markers: tuple[str, ...]
    """A subfolder with one of these files is a project of its own."""
    test_command: str = ""
    """Found in another language's script, it shows that the script runs these tests too."""
    named_tasks: Callable[[Path], Iterable[NamedTask]] = lambda folder: ()
    is_set_up: Callable[[Path, Path], bool] = lambda folder, root: True
    """Whether a folder has tests, with what they need installed. It takes the root too."""
    stops_at_subprojects: bool = False
    """Its usual command leaves out a subfolder that is a project of the same language."""


def is_installed(program: str) -> bool:
    return shutil.which(program) is not None


def argument(path: Path) -> str:
    """Gives a path as one shell word that no program takes for an option."""
    text = str(path)
    return shlex.quote(f"./{text}" if text.startswith("-") else text)
