"""`stepwatch tag` marks a step with a failure class, or with the user's own words."""

from dataclasses import dataclass

from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.parser import CommandParser, whole_number
from stepwatch.cli.run_requests import ask
from stepwatch.model.text import clip, one_line
from stepwatch.runs.requests import Tag


@dataclass(frozen=True)
class TagArguments:
    json: bool
    step: int
    tag: str


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.add_argument("step", type=whole_number, metavar="STEP")
    parser.add_argument(
        "tag", nargs="?", default="", metavar="TAG", help="default: take its tag off"
    )
    parser.set_body(run, TagArguments)


def run(args: TagArguments) -> int:
    tag = one_line(clip(args.tag), 60)
    ask(this_project(), Tag(args.step, tag), str)
    if args.json:
        print_json({"step": args.step, "tag": tag or None})
    elif tag:
        say(f'step {args.step} is tagged "{tag}"')
    else:
        say(f"step {args.step} has no tag now")
    return 0
