"""`stepwatch stats`"""

from argparse import Namespace

import msgspec

from stepwatch.cli.output import print_json, say_all, width
from stepwatch.cli.run_selection import gathering
from stepwatch.errors import StepwatchError
from stepwatch.stats.summary import SPARE, summarise
from stepwatch.stats.text.summary import summary_lines
from stepwatch.store.project import current_folder, find_project, known_projects


def main(args: Namespace) -> int:
    if args.all and args.sources:
        raise StepwatchError("--all takes no SOURCE", "give one or the other")
    with gathering(args.outcomes) as gathered:
        if args.sources:
            found = gathered.finder.named(args.sources)
        else:
            projects = known_projects() if args.all else [find_project(current_folder())]
            found = gathered.finder.recorded(projects)
        (runs,) = gathered.runs(found)
    summary = summarise(runs, args.spare or SPARE)
    if args.json:
        print_json(msgspec.to_builtins(summary) | gathered.document())
    else:
        say_all(summary_lines(summary, width()))
    gathered.tell()
    return 0
