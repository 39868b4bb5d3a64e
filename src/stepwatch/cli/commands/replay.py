"""`stepwatch replay`"""

from argparse import Namespace
from pathlib import Path

from stepwatch.cli.current_project import this_project
from stepwatch.cli.main import load
from stepwatch.cli.output import print_json, require_terminal
from stepwatch.formats.registry import Session
from stepwatch.runs.history import Recording, latest_journal, read_source
from stepwatch.runs.intake import Intake, begin_reading
from stepwatch.runs.sources import find_source


def main(args: Namespace) -> int:
    source = find_source(args.source) if args.source else latest_journal(this_project())
    if args.json:
        from stepwatch.runs.documents import log_document

        print_json(log_document(read_source(source).run))
        return 0
    require_terminal("`stepwatch log` prints the same steps")
    if isinstance(source, Session) and len(source.readers) > 1:
        from stepwatch.runs.catalogue import runs_in
        from stepwatch.ui.picker import pick

        title = f"The runs in {Path(args.source).name}"
        if entry := pick(title, runs_in(Path(args.source), source)):
            play(entry.open())
    else:
        play(*begin_reading(source))
    return 0


def play(recording: Recording, intake: Intake | None = None) -> None:
    load("stepwatch.ui.app")
    from stepwatch.ui.app import show
    from stepwatch.ui.connection import RecordedLink

    show(link := RecordedLink(recording, intake))
    if link.taken_up and link.project:
        from stepwatch.cli.headless import take_up

        take_up(link.project, link.taken_up)
