"""`stepwatch log` lists a run's steps."""

import gc
import sys
from dataclasses import dataclass

from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.parser import SOURCE_HELP, CommandParser
from stepwatch.cli.show.timeline import show_timeline
from stepwatch.model.run import Run
from stepwatch.runs.documents import log_document
from stepwatch.runs.recordings import error_if_only_a_trial, open_latest, read_source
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
        run = _read_run(args.source)
        if args.json:
            print_json(log_document(run, lazily=True))
        else:
            show_timeline(run)
    finally:
        gc.freeze()
        gc.enable()
    return 0


def _read_run(source: str | None) -> Run:
    """Reads the session or journal that is named, or else the project's latest run."""
    if source:
        return read_source(find_source(source)).run
    project = this_project()
    run = open_latest(project).run
    if trial := error_if_only_a_trial(project, run):
        say(f"note: {trial.message}\nhint: {trial.hint}", None, sys.stderr)
    return run
