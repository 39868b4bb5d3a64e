"""`stepwatch diff`"""

from argparse import Namespace
from collections.abc import Iterable
from contextlib import closing

from stepwatch.cli.output import print_json, say
from stepwatch.cli.point_arguments import place_and_points
from stepwatch.cli.run_requests import ask
from stepwatch.model.checkpoints import Point
from stepwatch.model.diffs import Change, FileDiff, summary
from stepwatch.model.text import one_line
from stepwatch.runs.documents import file_document
from stepwatch.runs.history import open_journal, open_latest
from stepwatch.runs.requests import Resolve
from stepwatch.store.diff import diff, step_diff
from stepwatch.store.objects import Objects

_COLOURS = {"+": "green", "-": "red"}


def main(args: Namespace) -> int:
    project, journal, points = place_and_points(args.points, most=2)
    first, second, *_ = *points, "", ""

    def resolve(where: str) -> Point:
        return ask(project, Resolve(where), Point, journal)

    old = resolve(first or "0")
    with closing(Objects(project.store)) as objects:
        if not second and first.isdecimal() and int(first):
            run = (open_journal(journal) if journal else open_latest(project)).run
            new, step = old, run.steps[int(first) - 1]
            old = Point(f"before {new.label}", step.before or new.checkpoint, step.previous)
            title = new.label + (", shared with other writers" if step.shared else "")
            files = step_diff(objects, step)
        else:
            new = resolve(second or "now")
            title = f"{old.label} → {new.label}"
            files = diff(objects, old.checkpoint, new.checkpoint)
    if args.json:
        print_json(
            {
                "from": old.label.strip('"'),
                "to": new.label.strip('"'),
                "files": [*map(file_document, files)],
            }
        )
    else:
        say(f"{title}: {summary(files)}", "bold")
        show(files)
    return 0


def show(files: Iterable[FileDiff]) -> None:
    for file in files:
        path, old_path = one_line(file.path, 4096), one_line(file.old_path or file.path, 4096)
        name = f"{old_path} → {path}" if file.old_path else path
        say(f"\n{file.change} {name}" + (f" ({file.note})" if file.note else ""), "bold")
        if file.hunks:
            say("--- /dev/null" if file.change == Change.ADDED else f"--- a/{old_path}", "dim")
            say("+++ /dev/null" if file.change == Change.DELETED else f"+++ b/{path}", "dim")
        for hunk in file.hunks:
            say(hunk.header, "cyan")
            for line in hunk.lines:
                say(line, _COLOURS.get(line[0]))
