"""Matches a command against a glob that the user wrote, such as `git push` or `*deploy*`."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase

from stepwatch.shell.arguments import program_name
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.evaluation.cmdlets import CMDLETS
from stepwatch.shell.places import Places
from stepwatch.shell.writes import git_command


def fits_command(glob: str, command: ShellCommand, places: Places) -> bool:
    """Whether a glob matches a command or its first words, in any of its spellings."""
    program, *arguments = glob.split() or [""]
    glob = " ".join([_comparable(program, places), *arguments])
    lines = _spellings(command, places)
    return any(fnmatchcase(line, glob) or fnmatchcase(line, f"{glob} *") for line in lines)


def _comparable(program: str, places: Places) -> str:
    """Gives one form for all the names of a program. A cmdlet's has no case on any disk."""
    if program.lower() in CMDLETS:
        return program.lower()
    return places.comparable(program)


def _spellings(command: ShellCommand, places: Places) -> Iterator[str]:
    """Yields the command with and without each wrapper, and its program's folder."""
    if not command.wrapped:
        return
    starts = range(command.program_at + 1)
    forms = [command.words, *(command.wrapped[start:] for start in starts)]
    if command.name == "git":
        _, verb, rest = git_command(command)
        forms.append(["git", verb, *rest])
    for first, *rest in forms:
        for name in {first, first.removeprefix("./"), os.path.basename(first), program_name(first)}:
            line = " ".join([_comparable(name, places), *rest])
            yield from {line, line.replace(f" {places.home}", " ~")}
