"""`stepwatch rollback`"""

import os
import sys
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from stepwatch.cli import diff as diff_command
from stepwatch.cli.calling import ask
from stepwatch.cli.here import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Preview
from stepwatch.model.previews import describe, outcome
from stepwatch.model.text import clip
from stepwatch.store.diff import preview_diff
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.supervisor.client import live_status
from stepwatch.supervisor.documents import rollback_document
from stepwatch.supervisor.requests import Resume, RollBack


def main(args: Namespace) -> int:
    project = this_project()
    if args.message is not None and not live_status(project):
        raise StepwatchError("no run is live, so no agent would get the note", "leave out -m")
    paths = [_inside(project, path) for path in args.path]
    request = RollBack(clip(args.point), () if b"." in paths else tuple(paths), only=args.only)
    return go_back(project, request, args, args.message)


def _inside(project: Project, given: str) -> bytes:
    path = Path(os.path.abspath(given))
    for candidate in (path, path.parent.resolve() / path.name):
        if candidate.is_relative_to(project.root):
            return os.fsencode(candidate.relative_to(project.root))
    raise StepwatchError(f"{given} is outside the project", f"--path must lie in {project.root}")


def go_back(project: Project, request: RollBack, args: Namespace, note: str | None = None) -> int:
    request = replace(request, force=args.force)
    if args.dry_run or not args.yes:
        preview = ask(project, replace(request, dry_run=True), Preview)
        if not args.json:
            _show(project, preview, with_diff=True)
        if args.dry_run:
            if args.json:
                print_json(rollback_document(preview))
            return 0
        questions = [
            "Go ahead?",
            *(f"{h} Go ahead even so?" for h in preview.hazards * (not args.force)),
        ]
        if not all(_confirmed(question, as_json=args.json) for question in questions):
            say("nothing was changed")
            return 0
        request = replace(request, seen=preview.current, force=bool(preview.hazards))
    done = ask(project, request, Preview)
    handed_back = note is not None and not done.failed and ask(project, Resume(clip(note)), str)
    if args.json:
        print_json(rollback_document(done))
    else:
        if args.yes:
            _show(project, done, with_diff=False)
        say(outcome(done, undo=request.where is None, undo_key="`stepwatch undo`"), "bold")
        if handed_back:
            say(handed_back)
        elif (status := live_status(project)) and status["in_control"]:
            say("the agent is held: `stepwatch resume -m NOTE` hands back")
    return 2 if done.failed else 0


def _show(project: Project, preview: Preview, *, with_diff: bool) -> None:
    if with_diff:
        with closing(Objects(project.store)) as objects:
            diff_command.show(preview_diff(objects, preview))
        say()
    for line, important in describe(preview):
        say(line, "yellow" if important else None)


def _confirmed(question: str, *, as_json: bool) -> bool:
    if as_json or not sys.stdin.isatty():
        raise StepwatchError(
            "nothing was changed: a rollback needs a yes, and nobody can be asked here",
            "add --yes, or --dry-run to see the preview",
        )
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
