"""`stepwatch rollback` takes the files and the agent's conversation back to a point."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from stepwatch.cli.agent_control import add_account_flag
from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import require_terminal
from stepwatch.cli.parser import POINT_HELP, CommandParser
from stepwatch.cli.previewed_rollback import (
    RollbackFlags,
    add_rollback_flags,
    report_rollback,
    roll_back,
)
from stepwatch.errors import StepwatchError
from stepwatch.model.text import clip, valid_unicode
from stepwatch.runs.client import live_status
from stepwatch.runs.documents import rollback_document
from stepwatch.runs.requests import Resume, RollBack
from stepwatch.runs.taking_up import orders_to_take_up
from stepwatch.store.project import Project


@dataclass(frozen=True)
class RollbackArguments(RollbackFlags):
    point: str
    paths: list[str]
    message: str | None
    account: bool
    only: bool


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.epilog = POINT_HELP
    parser.add_argument("point", metavar="POINT")
    text = "restore only this file or folder; may be repeated"
    parser.add_argument("--path", action="append", default=[], dest="paths", metavar="P", help=text)
    text = "then hand back with this note; a run that has ended is taken up again from there"
    parser.add_argument("-m", "--message", metavar="NOTE", help=text)
    add_account_flag(parser)
    text = "revert that one step, and keep the later ones"
    parser.add_argument("--only", action="store_true", help=text)
    add_rollback_flags(parser)
    parser.set_body(run, RollbackArguments)


def run(args: RollbackArguments) -> int:
    project = this_project()
    paths = tuple(_path_in_project(project, path) for path in args.paths)
    if b"." in paths:
        paths = ()
    request = RollBack(clip(args.point), paths, only=args.only)
    if args.message is not None or args.account:
        hand_back = Resume(valid_unicode(args.message or ""), args.account)
        request = replace(request, then=hand_back)
        if not live_status(project):
            return _roll_back_and_take_up(project, request, args)
    return report_rollback(project, roll_back(project, request, args), args)


def _roll_back_and_take_up(project: Project, request: RollBack, args: RollbackArguments) -> int:
    """Rolls back a run that has ended, and starts its agent again from there."""
    from stepwatch.cli.cockpit import take_up

    assert request.then
    journals = project.journals()
    latest = journals[0] if journals else None
    orders = orders_to_take_up(project, latest, request.then, whole=args.files_only)
    if not orders.headless and not args.dry_run:
        require_terminal("that run had the agent's own UI; take it up in a terminal")
        if args.json:
            cause = "that run goes on in the UI, which prints no document"
            raise StepwatchError(cause, "leave out --json")
    done = roll_back(project, request, args)
    if done is None or done.failed:
        return report_rollback(project, done, args)
    if args.json:
        return take_up(project, orders, rollback_document(done))
    if done.saved_as:
        report_rollback(project, replace(done, handed_back="the run is taken up again"), args)
    sys.stdout.flush()
    return take_up(project, orders)


def _path_in_project(project: Project, given: str) -> bytes:
    """Makes a path relative to the project's root, or raises if it lies outside."""
    path = Path(os.path.abspath(given))
    for candidate in (path, path.parent.resolve() / path.name):
        if candidate.is_relative_to(project.root):
            return os.fsencode(candidate.relative_to(project.root))
    raise StepwatchError(f"{given} is outside the project", f"--path must lie in {project.root}")
