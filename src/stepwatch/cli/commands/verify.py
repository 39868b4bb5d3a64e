"""`stepwatch verify`"""

import sys
from argparse import Namespace

from stepwatch.cli.output import print_json, report_error, say
from stepwatch.cli.point_arguments import place_and_points
from stepwatch.cli.questions import confirmed
from stepwatch.cli.run_requests import ask, follow
from stepwatch.cli.show.verdicts import (
    exit_code,
    explain_errors,
    explain_open_stage,
    show_verification,
)
from stepwatch.errors import NO_VERDICT, StepwatchError
from stepwatch.model.checkpoints import Point
from stepwatch.model.text import clip
from stepwatch.model.verdicts import Verdict
from stepwatch.rules.stages import unsigned
from stepwatch.runs import requests as rq
from stepwatch.runs.documents import verify_document
from stepwatch.store.project import Project
from stepwatch.verify.choices import wishes_of


def main(args: Namespace) -> int:
    wishes = wishes_of(args.check, args.done, fresh=args.fresh)
    project, journal, points = place_and_points(args.points, most=1)
    against = args.against and clip(args.against)
    where = points[0] if points else "now"
    frame = rq.Frame(where, against, wishes, in_run=journal is not None, all_stages=True)

    async def approve(words: list[str]) -> bool:
        for line in words:
            say(line, "yellow", sys.stderr)
        cause = "nothing was run: a bundle's commands need a yes, and nobody can be asked here"
        return args.yes or confirmed("Run them?", cause, "read them, and add --yes", args.json)

    try:
        run, id = follow(project, rq.Verify(frame), journal, approve)
    except StepwatchError as error:
        if error.exit_code != NO_VERDICT:
            raise
        report_error(error, as_json=False)
        if args.json:
            print_json(verify_document(None))
        return NO_VERDICT
    verification = run.ledger.verifications[id]
    is_stale = where == "now" and not journal and _has_moved_on(project, verification.tree)
    if args.json:
        print_json(verify_document(verification))
    else:
        show_verification(verification)
    explain_errors(verification)
    if is_stale:
        say("stale: the files changed while the checks ran, so verify again", "yellow", sys.stderr)
    is_as_left = run.left is not None and run.left.state == verification.tree
    if verification.verdict == Verdict.PASS and is_as_left and (why := unsigned(run)):
        explain_open_stage(why)
        return NO_VERDICT
    return exit_code(verification.verdict)


def _has_moved_on(project: Project, judged: str) -> bool:
    try:
        return ask(project, rq.Resolve("now"), Point).checkpoint.state != judged
    except StepwatchError:  # The verdict stands for the files that it was on.
        return False
