"""`stepwatch replay` plays a recording."""

from dataclasses import dataclass
from pathlib import Path

from stepwatch.cli.cockpit import play_recording
from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, require_terminal
from stepwatch.cli.parser import SOURCE_HELP, CommandParser
from stepwatch.formats.registry import Session
from stepwatch.runs.documents import log_document
from stepwatch.runs.gradual_reading import begin_reading
from stepwatch.runs.recordings import latest_journal, read_source
from stepwatch.runs.sources import find_source


@dataclass(frozen=True)
class ReplayArguments:
    json: bool
    source: str | None


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.add_argument("source", nargs="?", metavar="SOURCE", help=SOURCE_HELP)
    parser.set_body(run, ReplayArguments)


def run(args: ReplayArguments) -> int:
    source = find_source(args.source) if args.source else latest_journal(this_project())
    if args.json:
        print_json(log_document(read_source(source).run))
        return 0
    require_terminal("`stepwatch log` prints the same steps")
    if args.source and isinstance(source, Session) and len(source.readers) > 1:
        from stepwatch.runs.catalogue import runs_in
        from stepwatch.ui.picker import pick

        title = f"The runs in {Path(args.source).name}"
        if entry := pick(title, runs_in(Path(args.source), source)):
            play_recording(entry.open())
    else:
        play_recording(*begin_reading(source))
    return 0
