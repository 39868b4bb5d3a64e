"""`stepwatch rollback`"""

import os
import sys
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from stepwatch.cli.commands import diff as diff_command
from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, require_terminal, say, wrapped
from stepwatch.cli.questions import confirmed
from stepwatch.cli.run_requests import ask
from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Preview
from stepwatch.model.events import RunStarted
from stepwatch.model.previews import about_ignored, describe, outcome
from stepwatch.model.text import clip, valid_unicode
from stepwatch.runs.client import live_status
from stepwatch.runs.command import kept_command
from stepwatch.runs.documents import rollback_document
from stepwatch.runs.requests import Resume, RollBack
from stepwatch.runs.taking_up import orders_to_take_up
from stepwatch.store.diff import preview_diff
from stepwatch.store.journal import read_journal
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project


def main(args: Namespace) -> int:
    project = this_project()
    paths = [_inside(project, path) for path in args.path]
    request = RollBack(clip(args.point), () if b"." in paths else tuple(paths), only=args.only)
    if args.message is None and not args.account:
        return report(project, go_back(project, request, args), args)
    then = Resume(valid_unicode(args.message or ""), args.account)
    if live_status(project):
        return report(project, go_back(project, replace(request, then=then), args), args)
    journal = next(iter(project.journals()), None)
    orders = orders_to_take_up(project, journal, then, whole=args.files_only)
    if not (orders.headless or args.dry_run):
        require_terminal("that run had the agent's own UI; take it up in a terminal")
        if args.json:
            raise StepwatchError(
                "that run goes on in the UI, which prints no document", "leave out --json"
            )
    done = go_back(project, replace(request, then=then), args)
    if done is None or done.failed:
        return report(project, done, args)
    from stepwatch.cli.headless import take_up

    if not args.json:
        if done.saved_as:
            report(project, replace(done, handed_back="the run is taken up again"), args)
        sys.stdout.flush()
    return take_up(project, orders, rollback_document(done) if args.json else None)


def _inside(project: Project, given: str) -> bytes:
    path = Path(os.path.abspath(given))
    for candidate in (path, path.parent.resolve() / path.name):
        if candidate.is_relative_to(project.root):
            return os.fsencode(candidate.relative_to(project.root))
    raise StepwatchError(f"{given} is outside the project", f"--path must lie in {project.root}")


def go_back(project: Project, request: RollBack, args: Namespace) -> Preview | None:
    """None if nothing was changed."""
    request = replace(request, force=args.force, files_only=args.files_only)
    if args.dry_run or not args.yes:
        preview = ask(project, replace(request, dry_run=True), Preview)
        if not args.json:
            show_preview(project, preview, with_diff=True)
        if args.dry_run:
            if args.json:
                print_json(rollback_document(preview))
            return None
        questions = [
            "Go ahead?",
            *(f"{h} Go ahead even so?" for h in preview.hazards * (not args.force)),
        ]
        if request.then and not (preview.restored or preview.removed or preview.rewinds):
            questions = []  # It only goes on.
        if not all(_confirmed(question, as_json=args.json) for question in questions):
            say("nothing was changed")
            return None
        request = replace(request, seen=preview.current, force=bool(preview.hazards))
    return ask(project, request, Preview)


def report(project: Project, done: Preview | None, args: Namespace) -> int:
    if done is None:
        return 0
    if args.json:
        print_json(rollback_document(done))
    else:
        if args.yes:
            show_preview(project, done, with_diff=False)
        elif done.ignored:
            say(wrapped(about_ignored(done)), "yellow")
        say(outcome(done, undo=args.command == "undo", undo_key="`stepwatch undo`"), "bold")
        if done.handed_back:
            say(done.handed_back)
        elif status := live_status(project):
            if status["in_control"]:
                note = "" if status["approximate"] else " -m NOTE"
                say(f"the agent is held: `stepwatch resume{note}` hands back")
        elif done.target.step is not None and _rewinds(project.journals()[0]):
            say("`stepwatch rollback now -m NOTE` takes the run up again from here", "dim")
    return 2 if done.failed else 0


def _rewinds(journal: Path) -> bool:
    started = next(read_journal(journal), None)
    return bool(isinstance(started, RunStarted) and started.rewinds and kept_command(journal))


def show_preview(project: Project, preview: Preview, *, with_diff: bool) -> None:
    if with_diff:
        with closing(Objects(project.store)) as objects:
            diff_command.show(preview_diff(objects, preview))
        say()
    for line, important in describe(preview):
        say(wrapped(line), "yellow" if important else None)


def _confirmed(question: str, *, as_json: bool) -> bool:
    cause = "nothing was changed: that needs a yes, and nobody can be asked here"
    return confirmed(question, cause, "add --yes, or --dry-run to see the preview", as_json)
