"""`stepwatch replay`"""

from argparse import Namespace
from pathlib import Path

from stepwatch.cli.here import this_project
from stepwatch.cli.output import print_json, require_terminal
from stepwatch.readers.formats import Session
from stepwatch.supervisor.documents import log_document
from stepwatch.supervisor.history import (
    Recording,
    find_source,
    open_latest,
    open_source,
    read_source,
)


def main(args: Namespace) -> int:
    if args.json:
        recording = open_source(args.source) if args.source else open_latest(this_project())
        print_json(log_document(recording.run))
        return 0
    source = find_source(args.source) if args.source else None
    chosen = None if source else open_latest(this_project())
    require_terminal("`stepwatch log` prints the same steps")
    if isinstance(source, Session) and len(source.readers) > 1:
        from stepwatch.supervisor.catalog import runs_in
        from stepwatch.ui.picker import pick

        entry = pick(f"The runs in {Path(args.source).name}", runs_in(Path(args.source), source))
        chosen = entry.open() if entry else None
    elif source:
        chosen = read_source(source)
    if chosen:
        play(chosen)
    return 0


def play(recording: Recording) -> None:
    from stepwatch.ui.app import show
    from stepwatch.ui.link import RecordedLink

    show(RecordedLink(recording))
