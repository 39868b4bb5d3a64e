"""What a command is fed through a pipe or a redirection, read as a list of paths."""

import re
import shlex
from collections.abc import Sequence
from typing import Self

from msgspec import Struct

from stepwatch.shell.arguments import (
    Arguments,
    leading_options,
    operands,
    program_name,
    skip_options,
)
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.evaluation.find import filled
from stepwatch.shell.evaluation.listings import listed_by
from stepwatch.shell.evaluation.state import ShellState
from stepwatch.shell.evaluation.unknown_programs import READERS
from stepwatch.shell.places import UNKNOWN
from stepwatch.shell.wrappers import without_prefix

_XARGS_VALUED = "-n -I -P -L -d -a -s --arg-file"


class Stdin(Struct, frozen=True):
    text: str = ""
    """Where the line spells it out."""
    commands: tuple[ShellCommand, ...] = ()
    """Those before it in a pipe. `< file` counts as `cat file`."""
    is_partial: bool = False
    """A group or a loop feeds it, of which `commands` has only the last."""
    printers: tuple[ShellCommand, ...] = ()
    """All those that print into it directly."""

    def through(self, stage: Sequence[ShellCommand], *, is_group: bool) -> Self:
        """Gives the feed of the command that follows these in a pipe."""
        last = stage[-1]
        commands = (*(last.fed_by or self.commands), last)
        printers = tuple(stage) if is_group else (last,)
        return type(self)(printed(last), commands, self.is_partial or is_group, printers)

    def lines(self, shell: ShellState) -> list[str]:
        """Gives its lines, or globs for them, with `UNKNOWN` for those that cannot be known."""
        lines = None
        if self.commands:
            pipe = [_stage(command) for command in self.commands]
            lines = listed_by(pipe, self.commands[0].folder, shell.places, shell.written)
        if lines is None:
            is_spelt_out = self.text and not re.search("[$`%]", self.text)
            lines = self.text.splitlines() if is_spelt_out else [UNKNOWN]
        if self.is_partial:
            lines = [*lines, UNKNOWN]
        return [line.strip() for line in lines if line.strip()]


NO_STDIN = Stdin()


def printed(command: ShellCommand) -> str:
    """Gives what it prints, where the line spells that out."""
    if command.name in ("echo", "printf"):
        return " ".join(skip_options(command.words[1:])).replace("\\n", "\n")
    if command.words == ["cat"]:
        return command.text
    return ""


def _stage(command: ShellCommand) -> list[str]:
    """Gives its words, with the `xargs` that makes arguments of what it is fed."""
    if xargs_options(command.wrapped[: command.program_at]) is None:
        return command.words
    return ["xargs", *command.words]


def xargs_options(wrappers: Sequence[str]) -> Arguments | None:
    """Reads the options of an `xargs` among a command's wrappers. None if there is none."""
    for at, word in enumerate(wrappers, 1):
        if program_name(without_prefix(word)) == "xargs":
            return Arguments(leading_options(list(wrappers[at:]), _XARGS_VALUED), _XARGS_VALUED)
    return None


def with_listed(words: list[str], xargs: Arguments, stdin: Stdin, shell: ShellState) -> list[str]:
    """Adds the arguments that `xargs` gives."""
    if program_name(words[0]) in READERS:  # Then `find` need not be asked.
        return words
    if files := xargs.values("-a --arg-file"):
        paths = listed_by([["cat", *files]], shell.folder, shell.places, shell.written)
        if paths is None:
            paths = [UNKNOWN]
    else:
        paths = stdin.lines(shell)
    if not xargs.has("-0 --null -d --delimiter -I -i --replace"):
        paths = [word for line in paths for word in _words(line)]
    paths = shell.places.lost_first(shell.folder, paths)
    if marks := xargs.values("-I -i --replace"):
        return filled(words, marks[0] or "{}", paths)
    return [*words, *paths]


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:  # `xargs` gives up at a quote that is not closed.
        return line.split()


def read_variables(command: ShellCommand, lines: list[str]) -> dict[str, str]:
    """Gives the variables that `read` sets from its input, which is known if it is one line."""
    names = operands(command.words[1:], "-d -n -N -p -t -u") or ["REPLY"]
    splits_otherwise = len(names) > 1 and any(re.match("IFS=.", word) for word in command.wrapped)
    if len(lines) != 1 or splits_otherwise or "-u" in command.words:
        return dict.fromkeys(names, UNKNOWN)
    fields = lines[0].split(maxsplit=len(names) - 1)
    return dict.fromkeys(names, UNKNOWN) | dict(zip(names, fields, strict=False))
