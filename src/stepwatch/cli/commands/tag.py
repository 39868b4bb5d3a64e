"""`stepwatch tag`"""

from argparse import Namespace

from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.run_requests import ask
from stepwatch.model.text import clip, one_line
from stepwatch.runs.requests import Tag


def main(args: Namespace) -> int:
    tag = one_line(clip(args.tag), 60)
    ask(this_project(), Tag(args.step, tag), str)
    if args.json:
        print_json({"step": args.step, "tag": tag or None})
    else:
        say(f'step {args.step} is tagged "{tag}"' if tag else f"step {args.step} has no tag now")
    return 0
