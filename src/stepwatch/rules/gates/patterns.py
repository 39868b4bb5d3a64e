"""Whether a call fits one of the user's own gates or breakpoints."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache

from stepwatch.model.calls import Call
from stepwatch.model.policy import Pattern
from stepwatch.repo.ignore import IgnoreRules
from stepwatch.rules.gates.writes import may_write
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.command_globs import fits_command
from stepwatch.shell.evaluation.elsewhere import run_elsewhere
from stepwatch.shell.evaluation.evaluator import commands_of
from stepwatch.shell.places import Places
from stepwatch.shell.tool_calls import command_line


def matches(pattern: Pattern, call: Call, places: Places) -> bool:
    """Whether a call fits a pattern. One with no field set matches every call."""
    tool = pattern.tool.lower()
    if tool and tool != call.action and not fnmatchcase(call.tool.lower(), tool):
        return False
    if pattern.matches and not re.search(pattern.matches, command_line(call) or call.input):
        return False
    if pattern.command and not _runs(pattern.command, call, places):
        return False
    return not pattern.path or bool(covered([pattern.path], may_write(call, places), places))


def covered(globs: Sequence[str], paths: Sequence[str], places: Places) -> list[str]:
    """Gives those of the paths that the globs name, as in `.gitignore`.

    Only a glob that starts with `/` or `~/` can name a path outside the project.
    """
    globs = [places.comparable(glob) for glob in globs]
    home = places.comparable(places.home)
    at_home = (home + glob[1:] for glob in globs if glob.startswith("~/"))
    inner = _rules(tuple(globs))
    outer = _rules((*(glob for glob in globs if glob.startswith("/")), *at_home))
    named = []
    for path in paths:
        rules = outer if path.startswith("/") else inner
        name = os.fsencode(places.comparable(path.lstrip("/")))
        if rules.covers(name, places.is_folder(os.path.join(places.root, path))):
            named.append(path)
    return named


@lru_cache(maxsize=256)
def _rules(globs: tuple[str, ...]) -> IgnoreRules:
    return IgnoreRules(map(os.fsencode, globs))


def allowing(pattern: Pattern, places: Places) -> Places | None:
    """Gives places that pass over what the pattern names. None if it names the whole call."""
    if glob := pattern.command:
        commands = *places.allowed_commands, lambda command: _allows(glob, command, places)
        return replace(places, allowed_commands=commands)
    if glob := pattern.path:
        paths = *places.allowed_paths, lambda path: bool(covered([glob], [path], places))
        return replace(places, allowed_paths=paths)
    return None


def may_allow(pattern: Pattern, call: Call, places: Places) -> bool:
    """Whether a pattern that matches the call names a command that the call is sure to run.

    An unknown wrapper may change what a command does, so nothing is allowed through one.
    """
    if not pattern.command:
        return True
    return any(_allows(pattern.command, each, places) for each in commands_of(call, places))


def _allows(glob: str, command: ShellCommand, places: Places) -> bool:
    return fits_command(glob, command.wrapper or command, places)


def _runs(glob: str, call: Call, places: Places) -> bool:
    return any(
        fits_command(glob, each, places)
        for command in commands_of(call, places)
        for each in (command, *run_elsewhere(command))
    )
