"""`stepwatch checkpoint`"""

from argparse import Namespace

from stepwatch.cli.calling import ask, this_project
from stepwatch.cli.output import print_json, say
from stepwatch.model.checkpoints import Point
from stepwatch.model.text import clip
from stepwatch.supervisor.requests import NameCheckpoint


def main(args: Namespace) -> int:
    point = ask(this_project(), NameCheckpoint(args.name and clip(args.name)), Point)
    if args.json:
        print_json({"name": point.label, "step": point.step})
    else:
        say(f'saved as "{point.label}"')
    return 0
