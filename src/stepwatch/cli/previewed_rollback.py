"""A rollback with its preview and its questions, for `rollback`, `undo` and `trial --adopt`."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from stepwatch.cli.output import confirmed, print_json, say, wrapped
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.run_requests import ask
from stepwatch.cli.show.diffs import show_diffs
from stepwatch.model.checkpoints import Preview
from stepwatch.model.events import RunStarted
from stepwatch.model.previews import about_ignored, describe, outcome
from stepwatch.runs.agent_command import saved_command
from stepwatch.runs.client import live_status
from stepwatch.runs.documents import rollback_document
from stepwatch.runs.requests import RollBack
from stepwatch.store.diff import preview_diff
from stepwatch.store.journal import read_journal
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project


@dataclass(frozen=True)
class RollbackFlags:
    json: bool
    files_only: bool
    dry_run: bool
    yes: bool
    force: bool


def add_rollback_flags(parser: CommandParser) -> None:
    parser.add_argument("--files-only", action="store_true", help="keep the conversation")
    parser.add_argument("--dry-run", action="store_true", help="show the preview, change nothing")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask")
    text = "also across a change of branch, or in the middle of a rebase"
    parser.add_argument("--force", action="store_true", help=text)


def roll_back(project: Project, request: RollBack, flags: RollbackFlags) -> Preview | None:
    """Shows the preview, asks, and rolls back. Gives what was done, or None if nothing was."""
    request = replace(request, force=flags.force, files_only=flags.files_only)
    if flags.yes and not flags.dry_run:
        return ask(project, request, Preview)
    preview = ask(project, replace(request, dry_run=True), Preview)
    if not flags.json:
        with closing(Objects(project.store)) as objects:
            show_diffs(preview_diff(objects, preview))
        say()
        show_preview(preview)
    if flags.dry_run:
        if flags.json:
            print_json(rollback_document(preview))
        return None
    if not _user_agrees(request, preview, flags):
        say("nothing was changed")
        return None
    agreed = replace(request, seen=preview.current, force=bool(preview.hazards))
    return ask(project, agreed, Preview)


def _user_agrees(request: RollBack, preview: Preview, flags: RollbackFlags) -> bool:
    changes_something = preview.restored or preview.removed or preview.rewinds
    if request.then and not changes_something:
        return True  # It only goes on.
    questions = ["Go ahead?"]
    if not flags.force:
        questions += [f"{hazard} Go ahead even so?" for hazard in preview.hazards]
    cause = "nothing was changed: that needs a yes, and nobody can be asked here"
    hint = "add --yes, or --dry-run to see the preview"
    return all(confirmed(question, cause, hint, as_json=flags.json) for question in questions)


def show_preview(preview: Preview) -> None:
    for line, is_important in describe(preview):
        say(wrapped(line), "yellow" if is_important else None)


def report_rollback(
    project: Project, done: Preview | None, flags: RollbackFlags, *, is_undo: bool = False
) -> int:
    """Prints what a rollback did, and gives the exit code."""
    if done is None:
        return 0
    if flags.json:
        print_json(rollback_document(done))
    else:
        if flags.yes:
            show_preview(done)
        elif done.ignored:
            say(wrapped(about_ignored(done)), "yellow")
        say(outcome(done, undo=is_undo, undo_key="`stepwatch undo`"), "bold")
        _show_how_to_go_on(project, done)
    return 2 if done.failed else 0


def _show_how_to_go_on(project: Project, done: Preview) -> None:
    if done.handed_back:
        say(done.handed_back)
    elif status := live_status(project):
        if status["in_control"]:
            note = "" if status["approximate"] else " -m NOTE"
            say(f"the agent is held: `stepwatch resume{note}` hands back")
    elif done.target.step is not None and _can_be_taken_up(project.journals()[0]):
        say("`stepwatch rollback now -m NOTE` takes the run up again from here", "dim")


def _can_be_taken_up(journal: Path) -> bool:
    started = next(read_journal(journal), None)
    if not isinstance(started, RunStarted) or not started.rewinds:
        return False
    return bool(saved_command(journal))
