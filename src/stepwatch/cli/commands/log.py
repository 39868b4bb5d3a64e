"""`stepwatch log` lists a run's steps."""

import gc
import sys
from dataclasses import dataclass
from pathlib import Path

from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.parser import SOURCE_HELP, CommandParser
from stepwatch.cli.second_core import made_in_a_fork
from stepwatch.cli.show.timeline import show_timeline
from stepwatch.model.events import Event
from stepwatch.model.findings import Finding
from stepwatch.model.run import Run
from stepwatch.rules.alarms import alarms
from stepwatch.rules.findings import gate_findings
from stepwatch.runs.documents import log_document
from stepwatch.runs.recordings import error_if_only_a_trial, open_journal, open_latest
from stepwatch.runs.sources import find_source

_EVENTS_BETWEEN_ALARMS = 200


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
        with made_in_a_fork(gate_findings(run), Finding) as of_gates:
            if args.json:
                print_json(log_document(run, lazily=True, of_gates=of_gates))
            else:
                show_timeline(run, of_gates)
    finally:
        gc.freeze()
        gc.enable()
    return 0


def _read_run(name: str | None) -> Run:
    """Reads the session or journal that is named, or else the project's latest run."""
    if not name:
        return _read_latest_run()
    source = find_source(name)
    if isinstance(source, Path):
        return open_journal(source).run
    run = Run()
    with made_in_a_fork(source.events(), Event) as events:
        for number, event in enumerate(events):
            run.apply(event)
            if number % _EVENTS_BETWEEN_ALARMS == 0:
                alarms(run)  # They catch up now, since this process would only wait for the fork.
    return run


def _read_latest_run() -> Run:
    project = this_project()
    run = open_latest(project).run
    if trial := error_if_only_a_trial(project, run):
        say(f"note: {trial.message}\nhint: {trial.hint}", None, sys.stderr)
    return run
