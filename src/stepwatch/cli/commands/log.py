"""`stepwatch log`. All that can wait is imported late, so that a long session is read meanwhile."""

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from stepwatch.formats.registry import Session
from stepwatch.runs.batches import Batch, in_batches
from stepwatch.runs.sources import find_source

if TYPE_CHECKING:
    from stepwatch.model.run import Run

_Source = Iterator[Batch] | Path | None
"""A session, a journal, or the latest run."""


def main(args: Namespace) -> int:
    gc.disable()  # A run has no cycles, and the search for them would go over it again and again.
    try:
        found = find_source(args.source) if args.source else None
        with in_batches(found) if isinstance(found, Session) else nullcontext(found) as source:
            _kept = _show_json(source) if args.json else _show_text(source)
        if args.ends_process:  # To free a long run, piece by piece, would only delay the end.
            sys.stdout.flush()
            os._exit(0)
    finally:
        gc.freeze()
        gc.enable()
    return 0


def _show_text(source: _Source) -> "Run":
    from stepwatch.cli.show.timeline import Timeline
    from stepwatch.runs.skim import skim

    timeline = Timeline()
    if isinstance(source, Iterator):
        run, claims = skim(source, every_claim=False, meanwhile=timeline.prepare)
    else:
        run, claims = _recorded(source), None
    timeline.show(run, claims)
    return run


def _show_json(source: _Source) -> "Run":
    from stepwatch.cli.output import print_json
    from stepwatch.runs.documents import log_document
    from stepwatch.runs.skim import skim

    if isinstance(source, Iterator):
        run, claims = skim(source, every_claim=True)
    else:
        run, claims = _recorded(source), None
    print_json(log_document(run, claims, lazily=True))
    return run


def _recorded(journal: Path | None) -> "Run":
    from stepwatch.cli.current_project import this_project
    from stepwatch.cli.output import say
    from stepwatch.runs.history import only_a_trial, open_journal, open_latest

    if journal:
        return open_journal(journal).run
    run = open_latest(project := this_project()).run
    if trial := only_a_trial(project, run):
        say(f"note: {trial.message}\nhint: {trial.hint}", None, sys.stderr)
    return run
