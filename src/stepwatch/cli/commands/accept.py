"""`stepwatch accept` takes the changed tests, their set-up and stepwatch.toml into the contract."""

import os
from dataclasses import dataclass
from pathlib import Path

from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.run_requests import ask
from stepwatch.cli.show.diffs import show_diffs
from stepwatch.errors import StepwatchError
from stepwatch.model.text import counted, listed, one_line
from stepwatch.model.verdicts import Verification
from stepwatch.runs import requests as rq
from stepwatch.runs.recordings import open_latest
from stepwatch.verify.orders import VerifyRequest
from stepwatch.verify.reviewing import to_review


@dataclass(frozen=True)
class AcceptArguments:
    json: bool
    paths: list[str]


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.add_words("paths", metavar="PATH", help="accept only these files or folders")
    parser.set_body(run, AcceptArguments)


def run(args: AcceptArguments) -> int:
    project = this_project()
    subject = ask(project, rq.PrepareVerify(), VerifyRequest)
    flagged = open_latest(project).run.verdicts.paths_to_review(subject.checkpoint)
    flagged_paths = flagged or set()
    files = to_review(project, subject, flagged_paths)
    paths = sorted({*(file.path for file in files), *flagged_paths} - {""})
    has_changes = bool(paths) or flagged is not None
    if args.paths:
        paths = _chosen(paths, args.paths, project.root)
        files = [file for file in files if file.path in paths]
    if has_changes:
        ask(project, rq.Accept(subject.checkpoint, tuple(paths) if args.paths else ()), str)
    if args.json:
        print_json({"accepted": paths})
    elif has_changes:
        show_diffs(files)
        after = open_latest(project).run.verdicts.judged(subject.checkpoint)
        count = counted(len(paths), "file")
        say(f"\nAccepted {count}. {_what_stands(after)}", "bold")
    else:
        say("nothing to accept: the tests, their set-up and the contract are as they were")
    return 0


def _chosen(changed: list[str], typed: list[str], root: Path) -> list[str]:
    """Gives the changed files that the user has named. A name that fits none is an error."""
    chosen: set[str] = set()
    for name in typed:
        place = Path(os.path.realpath(os.path.dirname(name.rstrip("/")) or "."), Path(name).name)
        fitting = {
            path for path in changed if (root / path).is_relative_to(os.path.normpath(place))
        }
        if not fitting:
            hint = (
                f"these can be accepted: {listed(changed, 8)}"
                if changed
                else "nothing awaits review"
            )
            raise StepwatchError(f"{one_line(name)} has no change to accept", hint)
        chosen |= fitting
    return sorted(chosen)


def _what_stands(after: Verification | None) -> str:
    if after is None:
        return "`stepwatch verify` judges by them now."
    if after.to_accept:
        return f"Still to review: {listed(after.to_accept, 8)}."
    return f"The verdict is now {after.verdict}."
