"""`stepwatch accept` takes the changed tests, their set-up and stepwatch.toml into the contract."""

from dataclasses import dataclass

from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.run_requests import ask
from stepwatch.cli.show.diffs import show_diffs
from stepwatch.model.text import counted
from stepwatch.runs import requests as rq
from stepwatch.runs.recordings import open_latest
from stepwatch.verify.orders import VerifyRequest
from stepwatch.verify.reviewing import to_review


@dataclass(frozen=True)
class AcceptArguments:
    json: bool


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.set_body(run, AcceptArguments)


def run(args: AcceptArguments) -> int:
    project = this_project()
    subject = ask(project, rq.PrepareVerify(), VerifyRequest)
    flagged = open_latest(project).run.verdicts.paths_to_review(subject.checkpoint)
    flagged_paths = flagged or set()
    files = to_review(project, subject, flagged_paths)
    paths = sorted({*(file.path for file in files), *flagged_paths} - {""})
    has_changes = bool(paths) or flagged is not None
    if has_changes:
        ask(project, rq.Accept(subject.checkpoint), str)
    if args.json:
        print_json({"accepted": paths})
    elif has_changes:
        show_diffs(files)
        count = counted(len(paths), "file")
        say(f"\nAccepted {count}. `stepwatch verify` judges by them now.", "bold")
    else:
        say("nothing to accept: the tests, their set-up and the contract are as they were")
    return 0
