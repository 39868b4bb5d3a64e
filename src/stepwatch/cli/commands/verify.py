"""`stepwatch verify` runs the project's checks on a clean copy."""

import sys
from dataclasses import dataclass
from functools import partial

from stepwatch.cli.output import confirmed, print_json, report_error, say
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.point_arguments import POINTS_HELP, run_and_points
from stepwatch.cli.run_flags import CheckFlags, add_against_flag, add_check_flags, add_proof_flag
from stepwatch.cli.run_requests import ask, follow
from stepwatch.cli.show.verdicts import (
    exit_code,
    explain_errors,
    explain_open_stage,
    show_early_red,
    show_verification,
)
from stepwatch.errors import NO_VERDICT, StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Point
from stepwatch.model.verdicts import Verdict
from stepwatch.rules.stages import unsigned
from stepwatch.runs import requests as rq
from stepwatch.runs.documents import verify_document
from stepwatch.store.project import Project
from stepwatch.verify.contract.assembly import overrides_of


@dataclass(frozen=True)
class VerifyArguments(CheckFlags):
    json: bool
    points: list[str]
    yes: bool
    against: str | None
    fresh: bool
    fail_fast: bool
    require_proof: bool


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.epilog = POINTS_HELP
    parser.add_words("points", metavar="POINT", help="default: now")
    parser.add_argument("-y", "--yes", action="store_true", help="run a bundle's commands unasked")
    add_against_flag(parser)
    add_check_flags(parser)
    text = "build from nothing with the set-up commands, with no installed dependencies"
    parser.add_argument("--fresh", action="store_true", help=text)
    text = "end at the first failure that is confirmed, and look hard for one"
    parser.add_argument("--fail-fast", action="store_true", help=text)
    add_proof_flag(parser)
    parser.set_body(run_verify, VerifyArguments)


def run_verify(args: VerifyArguments) -> int:
    overrides = overrides_of(
        args.check, args.done, fresh=args.fresh, require_proof=args.require_proof
    )
    project, journal, points = run_and_points(args.points, max_points=1)
    where = points[0] if points else "now"
    what = rq.PrepareVerify(
        where, args.against, overrides, in_run=journal is not None, all_stages=True
    )

    async def approve(words: list[str]) -> bool:
        for line in words:
            say(line, "yellow", sys.stderr)
        if args.yes:
            return True
        cause = "nothing was run: a bundle's commands need a yes, and nobody can be asked here"
        return confirmed("Run them?", cause, "read them, and add --yes", as_json=args.json)

    on_event = partial(_show_any_early_red, goes_on=not args.fail_fast)
    try:
        run, id = follow(project, rq.Verify(what, args.fail_fast), journal, approve, on_event)
    except StepwatchError as error:
        if error.exit_code != NO_VERDICT:
            raise
        report_error(error, as_json=False)
        if args.json:
            print_json(verify_document(None))
        return NO_VERDICT
    verification = run.verdicts.verifications[id]
    if verification.early_red and verification.verdict is None:
        verification = verification.early_red
    is_stale = where == "now" and not journal and _files_have_changed(project, verification.tree)
    if args.json:
        print_json(verify_document(verification))
    else:
        show_verification(verification)
    explain_errors(verification)
    if is_stale:
        say("stale: the files changed while the checks ran, so verify again", "yellow", sys.stderr)
    is_as_left = run.end_checkpoint is not None and run.end_checkpoint.state == verification.tree
    open_stage = unsigned(run)
    if verification.verdict == Verdict.PASS and is_as_left and open_stage:
        explain_open_stage(open_stage)
        return NO_VERDICT
    return exit_code(verification.verdict)


def _show_any_early_red(event: ev.Event, *, goes_on: bool) -> None:
    if goes_on and isinstance(event, ev.CheckEnded) and event.result.partial:
        show_early_red(event.result)


def _files_have_changed(project: Project, judged: str) -> bool:
    """Whether the files now differ from those that were judged."""
    try:
        return ask(project, rq.Resolve("now"), Point).checkpoint.state != judged
    except StepwatchError:  # The verdict stands for the files that it was on.
        return False
