"""`stepwatch completions` prints a script for a shell, which shtab makes from the parser."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import shtab

from stepwatch.agents.names import AGENT_NAMES
from stepwatch.agents.registry import hooked_agent_names
from stepwatch.cli.output import print_json
from stepwatch.cli.parser import CommandParser, build_parser
from stepwatch.model.policy import PROFILES

_FILE_METAVARS = ("FILE", "SOURCE", "SESSION", "P", "GLOB", "A", "B")
_POINTS = ("now", "verified")
_MAX_LISTED_WORDS = 20


@dataclass(frozen=True)
class CompletionsArguments:
    json: bool
    shell: str


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))
    parser.set_body(run, CompletionsArguments)


def run(args: CompletionsArguments) -> int:
    parser = build_parser()
    _add_offers(parser, args.shell)
    script = shtab.complete(parser, args.shell)
    if args.json:
        print_json({"shell": args.shell, "script": script})
    else:
        sys.stdout.write(script)
    return 0


def _add_offers(parser: argparse.ArgumentParser, shell: str) -> None:
    """Tells shtab what each argument takes. The parser is then fit only for completions."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                _add_offers(command, shell)
        elif action.dest == "profile":
            action.choices = list(PROFILES)
        elif action.metavar == "AGENT":
            action.choices = hooked_agent_names()
        elif action.nargs == argparse.REMAINDER:
            vars(action)["complete"] = _words_or_files("agents", AGENT_NAMES)
        elif action.dest == "points":  # A bundle may come first.
            vars(action)["complete"] = _words_or_files("points", _POINTS)
        elif action.metavar == "POINT":
            action.choices = _POINTS
        elif action.metavar in _FILE_METAVARS:
            vars(action)["complete"] = shtab.FILE
    if shell == "zsh":  # There shtab completes only the first word of a list.
        lists = [action for action in parser._actions if action.nargs == argparse.ZERO_OR_MORE]
        parser._actions += lists * _MAX_LISTED_WORDS


def _words_or_files(name: str, words: Sequence[str]) -> dict[str, object]:
    """Offers both words and files. shtab has one or the other."""
    function = f"_stepwatch_files_or_{name}"  # Bash quotes what a function with this name offers.
    listed = " ".join(words)
    return {
        "bash": function,
        "zsh": function,
        "fish": f"{listed} {shtab.FILE['fish']}",
        "preamble": {
            "bash": f'{function}() {{ compgen -W "{listed}" -f -- "$1"; }}',
            "zsh": f"{function}() {{ _alternative '{name}:{name}:({listed})' files:file:_files }}",
        },
    }
