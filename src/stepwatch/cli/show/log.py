"""Builds the run that `log` was asked for, and prints it."""

import sys
from collections.abc import Iterable
from pathlib import Path

from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.second_core import made_in_a_fork
from stepwatch.cli.show.timeline import show_timeline
from stepwatch.model.events import Event
from stepwatch.model.findings import Finding
from stepwatch.model.run import Run
from stepwatch.rules.alarms import alarms
from stepwatch.rules.findings import gate_findings
from stepwatch.runs.documents import log_document
from stepwatch.runs.recordings import error_if_only_a_trial, open_journal, open_latest

_EVENTS_BETWEEN_ALARMS = 200


def show_journal(journal: Path | None, *, as_json: bool) -> None:
    """Prints the run in a journal, or else the project's latest run."""
    run = open_journal(journal).run if journal else _read_latest_run()
    _show(run, None, as_json)


def show_session(events: Iterable[Event], *, as_json: bool) -> None:
    """Prints the run of a raw session, whose events another process is still reading."""
    run = Run()
    list(gate_findings(run))  # It finds nothing yet, but loads the gates before the fork.
    for number, event in enumerate(events):
        run.apply(event)
        if number % _EVENTS_BETWEEN_ALARMS == 0:
            alarms(run)  # They catch up now, since this process would only wait for the other.
    with made_in_a_fork(gate_findings(run), Finding) as of_gates:
        _show(run, of_gates, as_json)


def _show(run: Run, of_gates: Iterable[Finding] | None, as_json: bool) -> None:
    if as_json:
        print_json(log_document(run, lazily=True, of_gates=of_gates))
    else:
        show_timeline(run, of_gates)


def _read_latest_run() -> Run:
    project = this_project()
    run = open_latest(project).run
    if trial := error_if_only_a_trial(project, run):
        say(f"note: {trial.message}\nhint: {trial.hint}", None, sys.stderr)
    return run
