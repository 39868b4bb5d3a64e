"""`stepwatch audit` plants defects in the changed files, and sees if the checks notice."""

import asyncio
from dataclasses import dataclass

import msgspec

from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.parser import CommandParser, whole_number
from stepwatch.cli.run_flags import CheckFlags, add_against_flag, add_check_flags
from stepwatch.cli.run_requests import ask
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.audits import PlantedDefect
from stepwatch.model.text import counted, one_line
from stepwatch.runs import requests as rq
from stepwatch.runs.check_scheduler import no_checks
from stepwatch.verify.contract.assembly import overrides_of
from stepwatch.verify.job import Job
from stepwatch.verify.orders import AuditTask, VerifyRequest


@dataclass(frozen=True)
class AuditArguments(CheckFlags):
    json: bool
    against: str | None
    defects: int


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    add_against_flag(parser)
    add_check_flags(parser)
    text = "plant at most this many (default: 20)"
    parser.add_argument("--defects", type=whole_number, default=20, metavar="N", help=text)
    parser.set_body(run, AuditArguments)


def run(args: AuditArguments) -> int:
    if not args.defects:
        raise StepwatchError("--defects cannot be 0", "an audit needs at least one")
    project = this_project()
    what = rq.PrepareVerify("now", args.against, overrides_of(args.check, args.done))
    to_verify = ask(project, what, VerifyRequest)
    if not to_verify.contract.checks:
        raise no_checks()

    tried: list[PlantedDefect] = []

    def on_event(event: ev.Event) -> None:
        if isinstance(event, ev.DefectTried):
            tried.append(event.planted)
            if not args.json:
                _show_defect(event.planted, f"{len(tried)}/{event.of}")

    asyncio.run(Job(project, to_verify, AuditTask(args.defects)).run(on_event))
    missed = len([planted for planted in tried if not planted.caught_by])
    if args.json:
        counts = {"planted": len(tried), "caught": len(tried) - missed, "missed": missed}
        print_json(counts | {"defects": [_defect_document(planted) for planted in tried]})
    else:
        count = counted(len(tried), "defect")
        say(f"{count} planted in a scratch copy: {missed} got through", "bold")
    return 1 if missed else 0


def _defect_document(planted: PlantedDefect) -> dict[str, object]:
    caught = {"caught": bool(planted.caught_by), "caught_by": planted.caught_by or None}
    return msgspec.structs.asdict(planted) | caught


def _show_defect(planted: PlantedDefect, count: str) -> None:
    what = f"{count}  {one_line(planted.path)}:{planted.line}  {planted.kind.replace('_', ' ')}"
    if planted.caught_by:
        say(f"✓ {what}: caught by {planted.caught_by}", "dim")
        return
    say(f"✗ {what}: got through", "yellow")
    say(f"    -{planted.before}", "red")
    say(f"    +{planted.after}", "green")
