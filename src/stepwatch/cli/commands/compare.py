"""`stepwatch compare` says what changed between two runs, or two labels."""

from dataclasses import dataclass

import msgspec

from stepwatch.cli.output import print_json, say_all, width
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.run_selection import add_outcomes_flag, selecting_runs
from stepwatch.errors import StepwatchError
from stepwatch.stats.comparison import compare
from stepwatch.stats.text.comparison import comparison_lines


@dataclass(frozen=True)
class CompareArguments:
    json: bool
    a: str
    b: str
    outcomes: str | None


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    text = "a run, a label, a trial, a bundle, a session or a folder"
    parser.add_argument("a", metavar="A", help=text)
    parser.add_argument("b", metavar="B", help=text)
    add_outcomes_flag(parser)
    parser.set_body(run, CompareArguments)


def run(args: CompareArguments) -> int:
    names = args.a, args.b
    with selecting_runs(args.outcomes) as selection:
        sides = selection.runs(*(selection.finder.named([name]) for name in names))
    for name, runs in zip(names, sides, strict=True):
        if not runs:
            selection.show_left_out()
            cause = f"not enough runs: {name} holds none with a step"
            raise StepwatchError(cause, "give a run, a label, a session or a folder of sessions")
    comparison = compare(names, *sides)
    if args.json:
        print_json(msgspec.to_builtins(comparison) | selection.document())
    else:
        say_all(comparison_lines(comparison, width()))
    selection.show_left_out()
    return 0
