"""`stepwatch checkpoint`"""

from argparse import Namespace

from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.run_requests import ask
from stepwatch.model.previews import by_reason
from stepwatch.model.text import clip, listed
from stepwatch.runs.requests import NameCheckpoint, Saved


def main(args: Namespace) -> int:
    saved = ask(this_project(), NameCheckpoint(args.name and clip(args.name)), Saved)
    if args.json:
        not_covered = [{"path": one.path, "reason": one.reason} for one in saved.not_covered]
        print_json({"name": saved.name, "step": saved.step, "not_covered": not_covered})
        return 0
    say(f'saved as "{saved.name}"')
    for reason, paths in by_reason(saved.not_covered).items():
        say(f"not covered ({reason}): {listed(paths, 6)}", "dim")
    return 0
