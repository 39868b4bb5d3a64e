"""Parses the command line: argparse with our errors, and without what would slow every start."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Collection
from contextlib import suppress

from stepwatch import __version__
from stepwatch.cli.command_list import COMMANDS
from stepwatch.cli.loading import load
from stepwatch.errors import StepwatchError

TYPE_CHECKING = False  # `typing` is slow to load.
if TYPE_CHECKING:
    from typing import Any, NoReturn, TypeVar

    ArgumentsT = TypeVar("ArgumentsT")

POINT_HELP = (
    "A POINT is a step number (0 is the start), a checkpoint's name, verified, now or git:REV."
)
SOURCE_HELP = "a run's id, a bundle or a session file (default: the latest run)"


class _Formatter(argparse.HelpFormatter):
    """Finds the width by itself. argparse would load `shutil` and three compressors for that."""

    def __init__(self, prog: str, **options: Any) -> None:
        super().__init__(prog, width=_columns() - 2, **options)


def _columns() -> int:
    given = os.environ.get("COLUMNS", "")[:6]
    if given.isdecimal() and int(given):
        return int(given)
    with suppress(OSError, ValueError, AttributeError):
        return os.get_terminal_size(sys.stdout.fileno()).columns or 80
    return 80


class CommandParser(argparse.ArgumentParser):
    """The flags of one command, and the body that gets their values."""

    def __init__(self, **options: Any) -> None:
        super().__init__(formatter_class=_Formatter, **options)

    def error(self, message: str) -> NoReturn:
        raise StepwatchError(message, f"see `{self.prog} --help`")

    def add_json_flag(self) -> None:
        self.add_argument("--json", action="store_true", help="print one JSON document")

    def add_words(self, name: str, *, metavar: str, help: str) -> None:
        """Adds an argument of any number of words, which may stand on both sides of a flag."""
        self.add_argument(name, nargs="*", metavar=metavar, help=help)
        self.set_defaults(takes_extra_words=name)

    def set_body(self, body: Callable[[ArgumentsT], int], arguments: type[ArgumentsT]) -> None:
        """Names the function that gives the exit code, and the class with a field for each flag."""
        self.set_defaults(body=lambda values: body(arguments(**values)))


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 13):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0")
    return int(text)


def decimal_number(text: str) -> float:
    if not (text.isascii() and text.replace(".", "", 1).isdigit() and len(text) < 13):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0")
    return float(text)


def build_parser(
    listed: Collection[str] = COMMANDS, loaded: Collection[str] = COMMANDS
) -> CommandParser:
    """Builds a parser for the `listed` commands. Only those also `loaded` get their flags."""
    parser = CommandParser(
        prog="stepwatch",
        description="Supervise a coding agent. With no command, attach to this project's run.",
        epilog=POINT_HELP,
    )
    parser.add_argument("--version", action="version", version=f"stepwatch {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name in listed:
        summary = COMMANDS[name]
        command = commands.add_parser(
            name, help=summary, description=summary, add_help=name in loaded
        )
        if name in loaded:
            load(f"stepwatch.cli.commands.{name}").add_arguments(command)
    return parser


def _parser_for(words: list[str]) -> CommandParser:
    """Builds no more of the parser than these words need."""
    if words in ([], ["--version"]):
        return build_parser(listed=())
    if words[0] in COMMANDS:
        return build_parser(listed=words[:1])
    return build_parser(loaded=words)


def parse(words: list[str]) -> Callable[[], int]:
    """Gives the body of the command that the words name, bound to its arguments."""
    parsed, extra_words = _parser_for(words).parse_known_args(words)
    values = vars(parsed)
    list_name = values.pop("takes_extra_words", None)
    if list_name and not any(word.startswith("-") for word in extra_words):
        values[list_name] += extra_words  # argparse takes them only up to the first flag.
    elif extra_words:
        cause = f"unrecognized arguments: {' '.join(extra_words)}"
        raise StepwatchError(cause, "see `stepwatch --help`")
    if "body" not in values:
        attach: Callable[[], int] = load("stepwatch.cli.commands.attach").attach
        return attach
    body = values.pop("body")
    return lambda: body(values)
