"""`stepwatch compare`"""

from argparse import Namespace

import msgspec

from stepwatch.cli.output import print_json, say_all, width
from stepwatch.cli.run_selection import gathering
from stepwatch.errors import StepwatchError
from stepwatch.stats.comparison import compare
from stepwatch.stats.text.comparison import comparison_lines


def main(args: Namespace) -> int:
    names = args.a, args.b
    with gathering(args.outcomes) as gathered:
        sides = gathered.runs(*(gathered.finder.named([name]) for name in names))
    for name, runs in zip(names, sides, strict=True):
        if not runs:
            gathered.tell()
            cause = f"not enough runs: {name} holds none with a step"
            raise StepwatchError(cause, "give a run, a label, a session or a folder of sessions")
    found = compare(names, *sides)
    if args.json:
        print_json(msgspec.to_builtins(found) | gathered.document())
    else:
        say_all(comparison_lines(found, width()))
    gathered.tell()
    return 0
