"""`stepwatch gc`"""

from argparse import Namespace

from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.run_requests import ask
from stepwatch.model.text import counted
from stepwatch.runs.gc import Collected
from stepwatch.runs.requests import Collect
from stepwatch.store.project import known_projects
from stepwatch.store.settings import config_path, load_limits
from stepwatch.store.usage import size_text


def main(args: Namespace) -> int:
    limits = load_limits()
    projects = list(known_projects()) if args.all else [this_project()]
    done = [ask(p, Collect(limits), Collected) for p in projects if p.store.is_dir()]
    before, after = sum(one.before for one in done), sum(one.after for one in done)
    removed = [run for one in done for run in one.removed]
    pruned = [run for one in done for run in one.pruned]
    if args.json:
        print_json({"before": before, "after": after, "removed": removed, "pruned": pruned})
        return 0
    say(f"{size_text(before)} → {size_text(after)}; {counted(len(removed), 'run')} removed", "bold")
    if pruned:
        say(f"cut down to their steps and named points: {counted(len(pruned), 'run')}")
    if any(one.after > limits.max_size for one in done):
        say(f"Still over {size_text(limits.max_size)}: named points, trees saved by a rollback and")
        say(f"live runs are always kept. The limits are set in {config_path()}.")
    return 0
