"""`stepwatch audit`"""

import asyncio
from argparse import Namespace

import msgspec

from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.run_requests import ask
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.audits import Planted
from stepwatch.model.text import clip, counted, one_line
from stepwatch.runs import requests as rq
from stepwatch.runs.check_scheduler import no_checks
from stepwatch.verify.choices import wishes_of
from stepwatch.verify.job import Job
from stepwatch.verify.orders import Audit, Subject


def main(args: Namespace) -> int:
    if not args.defects:
        raise StepwatchError("--defects cannot be 0", "an audit needs at least one")
    project, tried = this_project(), list[Planted]()
    frame = rq.Frame("now", args.against and clip(args.against), wishes_of(args.check, args.done))
    subject = ask(project, frame, Subject)
    if not subject.contract.checks:
        raise no_checks()

    def hear(event: ev.Event) -> None:
        if isinstance(event, ev.DefectTried):
            tried.append(event.planted)
            if not args.json:
                _show(event.planted, f"{len(tried)}/{event.of}")

    asyncio.run(Job(project, subject, Audit(args.defects)).run(hear))
    missed = sum(not planted.caught_by for planted in tried)
    if args.json:
        defects = [
            msgspec.structs.asdict(p)
            | {"caught": bool(p.caught_by), "caught_by": p.caught_by or None}
            for p in tried
        ]
        print_json(
            {
                "planted": len(tried),
                "caught": len(tried) - missed,
                "missed": missed,
                "defects": defects,
            }
        )
    else:
        say(
            f"{counted(len(tried), 'defect')} planted in a scratch copy: {missed} got through",
            "bold",
        )
    return 1 if missed else 0


def _show(planted: Planted, count: str) -> None:
    what = f"{count}  {one_line(planted.path)}:{planted.line}  {planted.kind.replace('_', ' ')}"
    if planted.caught_by:
        say(f"✓ {what}: caught by {planted.caught_by}", "dim")
        return
    say(f"✗ {what}: got through", "yellow")
    say(f"    -{planted.before}", "red")
    say(f"    +{planted.after}", "green")
