"""`stepwatch checkpoint` saves the files as they are, under a name."""

from dataclasses import dataclass

from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.run_requests import ask
from stepwatch.model.previews import by_reason
from stepwatch.model.text import clip, listed
from stepwatch.runs.requests import NameCheckpoint, Saved


@dataclass(frozen=True)
class CheckpointArguments:
    json: bool
    name: str | None


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.add_argument("name", nargs="?", type=clip, metavar="NAME", help="default: checkpoint-N")
    parser.set_body(run, CheckpointArguments)


def run(args: CheckpointArguments) -> int:
    saved = ask(this_project(), NameCheckpoint(args.name), Saved)
    if args.json:
        not_covered = [{"path": one.path, "reason": one.reason} for one in saved.not_covered]
        print_json({"name": saved.name, "step": saved.step, "not_covered": not_covered})
        return 0
    say(f'saved as "{saved.name}"')
    for reason, paths in by_reason(saved.not_covered).items():
        say(f"not covered ({reason}): {listed(paths, 6)}", "dim")
    return 0
