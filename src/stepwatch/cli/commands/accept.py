"""`stepwatch accept`"""

from argparse import Namespace

from stepwatch.cli.commands import diff
from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.run_requests import ask
from stepwatch.model.text import counted
from stepwatch.runs import requests as rq
from stepwatch.runs.history import open_latest
from stepwatch.verify.orders import Subject
from stepwatch.verify.reviewing import to_review


def main(args: Namespace) -> int:
    project = this_project()
    subject = ask(project, rq.Frame(), Subject)
    flagged = open_latest(project).run.ledger.flagged(subject.checkpoint)
    files = to_review(project, subject, flagged or set())
    paths = sorted({*(file.path for file in files), *(flagged or ())} - {""})
    if paths or flagged is not None:
        ask(project, rq.Accept(subject.checkpoint), str)
    if args.json:
        print_json({"accepted": paths})
    elif paths or flagged is not None:
        diff.show(files)
        say(
            f"\nAccepted {counted(len(paths), 'file')}. `stepwatch verify` judges by them now.",
            "bold",
        )
    else:
        say("nothing to accept: the tests, their set-up and the contract are as they were")
    return 0
