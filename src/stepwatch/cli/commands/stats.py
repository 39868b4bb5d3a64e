"""`stepwatch stats` gives true success rates, where runs break, and a budget from history."""

import argparse
from dataclasses import dataclass

import msgspec

from stepwatch.cli.output import print_json, say_all, width
from stepwatch.cli.parser import CommandParser, decimal_number
from stepwatch.cli.run_selection import add_outcomes_flag, selecting_runs
from stepwatch.errors import StepwatchError
from stepwatch.stats.summary import DEFAULT_SPARE, summarise
from stepwatch.stats.text.summary import summary_lines
from stepwatch.store.project import known_projects
from stepwatch.store.project_lookup import current_folder, find_project


@dataclass(frozen=True)
class StatsArguments:
    json: bool
    sources: list[str]
    outcomes: str | None
    spare: float | None
    all: bool


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    text = "runs, bundles, sessions, folders, trials or labels (default: this project's runs)"
    parser.add_words("sources", metavar="SOURCE", help=text)
    add_outcomes_flag(parser)
    text = "the share of successful runs that the budget must spare (default: 0.9)"
    parser.add_argument("--spare", type=_share, metavar="SHARE", help=text)
    parser.add_argument("--all", action="store_true", help="the recorded runs of every project")
    parser.set_body(run, StatsArguments)


def _share(text: str) -> float:
    """Reads a share that is written as 0.95, 0,95, 95 or 95%."""
    share = decimal_number(text.removesuffix("%").strip().replace(",", "."))
    if share > 1 or text.endswith("%"):
        share /= 100
    if not 0 < share < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share between 0 and 1, such as 0.95")
    return share


def run(args: StatsArguments) -> int:
    if args.all and args.sources:
        raise StepwatchError("--all takes no SOURCE", "give one or the other")
    with selecting_runs(args.outcomes) as selection:
        if args.sources:
            found = selection.finder.named(args.sources)
        elif args.all:
            found = selection.finder.recorded(known_projects())
        else:
            found = selection.finder.recorded([find_project(current_folder())])
        (runs,) = selection.runs(found)
    summary = summarise(runs, args.spare or DEFAULT_SPARE)
    if args.json:
        print_json(msgspec.to_builtins(summary) | selection.document())
    else:
        say_all(summary_lines(summary, width()))
    selection.show_left_out()
    return 0
