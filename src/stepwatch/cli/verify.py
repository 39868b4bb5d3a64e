"""`stepwatch verify`"""

from argparse import Namespace

from stepwatch.cli.calling import follow
from stepwatch.cli.here import this_project
from stepwatch.cli.output import print_json, report_error
from stepwatch.cli.verdicts import exit_code, explain_errors, show_verification
from stepwatch.errors import NO_VERDICT, StepwatchError
from stepwatch.model.text import clip
from stepwatch.supervisor import requests as rq
from stepwatch.supervisor.documents import verify_document
from stepwatch.verify.choices import wishes_of


def main(args: Namespace) -> int:
    wishes = wishes_of(args.check, args.done, fresh=args.fresh)
    frame = rq.Frame(clip(args.point), args.against and clip(args.against), wishes)
    try:
        run, id = follow(this_project(), rq.Verify(frame))
    except StepwatchError as error:
        if error.exit_code != NO_VERDICT:
            raise
        report_error(error, as_json=False)
        if args.json:
            print_json(verify_document(None))
        return NO_VERDICT
    verification = run.ledger.verifications[id]
    if args.json:
        print_json(verify_document(verification))
    else:
        show_verification(verification)
    explain_errors(verification)
    return exit_code(verification.verdict)
