"""`stepwatch diff` shows what one step changed, or what changed between two points."""

from contextlib import closing
from dataclasses import dataclass

from stepwatch.cli.output import print_json, say
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.point_arguments import POINTS_HELP, run_and_points
from stepwatch.cli.run_requests import ask
from stepwatch.cli.show.diffs import show_diffs
from stepwatch.model.checkpoints import Point
from stepwatch.model.diffs import summary
from stepwatch.runs.documents import file_document
from stepwatch.runs.recordings import open_journal, open_latest
from stepwatch.runs.requests import Resolve
from stepwatch.store.diff import diff, step_diff
from stepwatch.store.objects import Objects


@dataclass(frozen=True)
class DiffArguments:
    json: bool
    points: list[str]


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.epilog = POINTS_HELP
    text = "a step alone: what it changed; else from the first point (0) to the second (now)"
    parser.add_words("points", metavar="POINT", help=text)
    parser.set_body(run, DiffArguments)


def run(args: DiffArguments) -> int:
    project, journal, points = run_and_points(args.points, max_points=2)
    first, second, *_ = *points, "", ""
    is_one_step = not second and first.isdecimal() and int(first) > 0
    old = ask(project, Resolve(first or "0"), Point, journal)
    with closing(Objects(project.store)) as objects:
        if is_one_step:
            recording = open_journal(journal) if journal else open_latest(project)
            step = recording.run.steps[int(first) - 1]
            new = old
            old = Point(f"before {new.label}", step.before or new.checkpoint, step.previous)
            title = new.label
            if step.shared:
                title += ", shared with other writers"
            files = step_diff(objects, step)
        else:
            new = ask(project, Resolve(second or "now"), Point, journal)
            title = f"{old.label} → {new.label}"
            files = diff(objects, old.checkpoint, new.checkpoint)
    if args.json:
        labels = {"from": old.label.strip('"'), "to": new.label.strip('"')}
        print_json(labels | {"files": [file_document(file) for file in files]})
    else:
        say(f"{title}: {summary(files)}", "bold")
        show_diffs(files)
    return 0
