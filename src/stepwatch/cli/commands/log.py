"""`stepwatch log` lists a run's steps."""

import gc
from dataclasses import dataclass

from stepwatch.cli.parser import SOURCE_HELP, CommandParser
from stepwatch.cli.second_core import made_in_a_fork
from stepwatch.formats.registry import Session
from stepwatch.model.events import Event
from stepwatch.runs.sources import find_source


@dataclass(frozen=True)
class LogArguments:
    json: bool
    source: str | None


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.add_argument("source", nargs="?", metavar="SOURCE", help=SOURCE_HELP)
    parser.set_body(run_log, LogArguments)


def run_log(args: LogArguments) -> int:
    gc.disable()  # A run has no cycles, and the search for them would go over it again and again.
    try:
        source = find_source(args.source) if args.source else None
        if isinstance(source, Session):
            with made_in_a_fork(source.events(), Event) as events:
                # The rules are slow to import, so the fork has begun to read before that.
                from stepwatch.cli.show.log import show_session

                show_session(events, as_json=args.json)
        else:
            from stepwatch.cli.show.log import show_journal

            show_journal(source, as_json=args.json)
    finally:
        gc.freeze()
        gc.enable()
    return 0
