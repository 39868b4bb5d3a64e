"""Finds the commands that a command line may start, whatever wraps them.

No list of wrappers is complete, so each ending of a line's words may be a command, and so may the
text that it gives to a shell. That is enough to refuse a start. It is not enough to add hooks to
one: the wrapper may be `ssh` or `docker`, or take the agent's name for an argument of its own.

A script file does much besides starting an agent, so there only the known wrappers count.
"""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stepwatch.agents.environment import environment
from stepwatch.decoding import decode_unicode
from stepwatch.files import read_small
from stepwatch.shell.arguments import program_name, skip_options
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.evaluation.evaluator import commands_in
from stepwatch.shell.evaluation.state import ShellState
from stepwatch.shell.line import simple_commands
from stepwatch.shell.places import NO_ROOT, UNKNOWN, Places
from stepwatch.shell.wrappers import SHELLS, inline_script, unwrapped
from stepwatch.store.project_lookup import current_folder

_START_NOTHING = frozenset({"cat", "echo", "git", "grep", "man", "printf", "rg", "type", "which"})
_TAKES_A_NAME = re.compile(r"--(?:[\w-]+-)?(?:agent|backend|engine|model|name|provider|tool)")
_TAKES_A_SCRIPT = re.compile(r"-[a-zA-Z]*[cS]|--command|--run|--split-string|eval")
_JOINED_SCRIPT = re.compile(r"\A--(?:command|run|split-string)=")
_SHELLS_FIRST_LINE = re.compile(rf"#![^\n]*\b(?:{'|'.join(SHELLS)})\b")
_MAX_SCRIPT_BYTES = 200_000
_MAX_DEPTH = 4


@dataclass(frozen=True)
class PossibleStart:
    words: Sequence[str]
    variables: Mapping[str, str] = field(default_factory=dict)
    """Those that the line or a script sets for it."""
    script: str = ""
    """The file that it stands in."""


def possible_starts(argv: Sequence[str]) -> Iterator[PossibleStart]:
    """Yields each command that the line, or a shell script that it runs, may start."""
    return _in_line(PossibleStart(argv), 0)


def starts_in_own_script(argv: Sequence[str]) -> Iterator[PossibleStart]:
    """Yields the commands of the line's program, if that is a shell script."""
    return _in_file(PossibleStart(argv), str(current_folder()), 0)


def _in_line(line: PossibleStart, depth: int) -> Iterator[PossibleStart]:
    """Yields each ending of a line's words, and the commands of the scripts that it names."""
    argv, folder = line.words, str(current_folder())
    if not argv or os.path.basename(argv[0]) in _START_NOTHING:
        return
    program_at = len(argv) - len(unwrapped(list(argv)))
    for place, word in enumerate(argv):
        before = argv[place - 1] if place else ""
        if _TAKES_A_NAME.fullmatch(before):
            continue
        start = PossibleStart(argv[place:], environment(argv[:place], line.variables))
        yield start
        if place == program_at or before == "--" or program_name(word) in SHELLS:
            yield from _in_file(start, folder, depth)
        if not place or depth == _MAX_DEPTH:
            continue
        script, is_joined = _JOINED_SCRIPT.subn("", word)
        if is_joined or _TAKES_A_SCRIPT.fullmatch(before):
            for command in _commands(script, argv[place + 1 :], start.variables, folder):
                yield from _in_line(PossibleStart(command.wrapped, command.variables), depth + 1)
        elif len(word.split()) > 1:  # It may be a prompt, so only its first word counts.
            yield from map(PossibleStart, simple_commands(script))


def _in_file(start: PossibleStart, folder: str, depth: int) -> Iterator[PossibleStart]:
    """Yields the commands of the shell script that a command runs, and of those that it runs."""
    words = list(start.words)
    is_read_by_shell = program_name(words[0]) in (*SHELLS, "source", ".")
    if depth == _MAX_DEPTH or inline_script(words) is not None:
        return
    if is_read_by_shell:
        words = skip_options(words[1:], "-o -O -eo -euo")
    if not words or UNKNOWN in words[0]:
        return
    file = Path(folder, words[0])
    if "/" not in words[0] and not (is_read_by_shell and os.path.isfile(file)):
        file = Path(shutil.which(words[0]) or os.devnull)
    text = decode_unicode(read_small(file, _MAX_SCRIPT_BYTES))
    if not (is_read_by_shell or _SHELLS_FIRST_LINE.match(text)):
        return
    arguments = [str(file), *words[1:]]
    for command in _commands(text.replace("\r\n", "\n"), arguments, start.variables, folder):
        variables = environment(command.wrapped[: command.program_at], command.variables)
        inner = PossibleStart(command.words, variables, words[0])
        yield inner
        yield from _in_file(inner, command.folder, depth + 1)


def _commands(
    script: str, arguments: Sequence[str], variables: Mapping[str, str], folder: str
) -> list[ShellCommand]:
    """Reads a script with its variables filled in. The arguments start with `$0`."""
    named = {name: value for name, value in variables.items() if name.isidentifier()}
    numbered = {str(place): value for place, value in enumerate(arguments)}
    places = Places(NO_ROOT, os.path.expanduser("~"))
    shell = ShellState(places, folder, named | numbered, arrays={"@": list(arguments[1:])})
    shell.variables |= {"@": " ".join(arguments[1:]), "*": " ".join(arguments[1:])}
    return [each for each in commands_in(script, shell) if each.wrapped and not each.wrapper]
