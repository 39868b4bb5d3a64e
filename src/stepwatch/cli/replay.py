"""`stepwatch replay`"""

from argparse import Namespace

from stepwatch.cli.here import this_project
from stepwatch.cli.output import print_json, require_terminal
from stepwatch.supervisor.documents import log_document
from stepwatch.supervisor.history import open_latest, open_source


def main(args: Namespace) -> int:
    recording = open_source(args.source) if args.source else open_latest(this_project())
    if args.json:
        print_json(log_document(recording.run))
        return 0
    require_terminal("`stepwatch log` prints the same steps")
    from stepwatch.ui.app import show
    from stepwatch.ui.link import RecordedLink

    show(RecordedLink(recording))
    return 0
