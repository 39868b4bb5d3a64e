"""`stepwatch gc` removes old runs, to keep the store within its size and age limits."""

from dataclasses import dataclass

from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.run_requests import ask
from stepwatch.model.text import counted
from stepwatch.runs.gc import Collected
from stepwatch.runs.requests import CollectGarbage
from stepwatch.store.disk_use import size_text
from stepwatch.store.project import known_projects
from stepwatch.store.settings import config_path, load_limits


@dataclass(frozen=True)
class GcArguments:
    json: bool
    all: bool


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.add_argument("--all", action="store_true", help="for every project, not only this one")
    parser.set_body(run, GcArguments)


def run(args: GcArguments) -> int:
    limits = load_limits()
    projects = list(known_projects()) if args.all else [this_project()]
    with_store = [project for project in projects if project.store.is_dir()]
    results = [ask(project, CollectGarbage(limits), Collected) for project in with_store]
    before = sum(result.before for result in results)
    after = sum(result.after for result in results)
    removed = [id for result in results for id in result.removed]
    pruned = [id for result in results for id in result.pruned]
    if args.json:
        print_json({"before": before, "after": after, "removed": removed, "pruned": pruned})
        return 0
    say(f"{size_text(before)} → {size_text(after)}; {counted(len(removed), 'run')} removed", "bold")
    if pruned:
        say(f"cut down to their steps and named points: {counted(len(pruned), 'run')}")
    if any(result.after > limits.max_size for result in results):
        say(f"Still over {size_text(limits.max_size)}: named points, trees saved by a rollback and")
        say(f"live runs are always kept. The limits are set in {config_path()}.")
    return 0
