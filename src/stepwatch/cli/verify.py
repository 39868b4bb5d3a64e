"""`stepwatch verify`"""

import asyncio
import sys
from argparse import Namespace
from contextlib import closing

import msgspec

from stepwatch.cli.here import this_project
from stepwatch.cli.output import clear_progress, print_json, report_error, say, show_progress
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.ledger import Ledger
from stepwatch.model.text import clip, without_escapes
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.store.journal import decode_event, read_journal
from stepwatch.store.project import Project
from stepwatch.supervisor import requests as rq
from stepwatch.supervisor.client import Client
from stepwatch.supervisor.documents import verify_document
from stepwatch.supervisor.offline import Offline
from stepwatch.supervisor.verifier import no_checks
from stepwatch.verify.choices import given_checks

_COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red"}


def exit_code(verdict: Verdict | None) -> int:
    return {None: 3, Verdict.PASS: 0, Verdict.ERROR: 2}.get(verdict, 1)


def main(args: Namespace) -> int:
    project, ledger = this_project(), Ledger()
    request = rq.Verify(clip(args.point), given_checks(args.check))
    try:
        if client := Client.to(project):
            with closing(client):
                id = _live(project, client, request, ledger)
        else:
            id = asyncio.run(_offline(project, request, ledger))
    except StepwatchError as error:
        if error.message != no_checks().message:
            raise
        report_error(error, as_json=False)
        if args.json:
            print_json(verify_document(None))
        return error.exit_code
    verification = ledger.verifications[id]
    if args.json:
        print_json(verify_document(verification))
    else:
        show(verification)
    explain_errors(verification)
    return exit_code(verification.verdict)


def _hear(ledger: Ledger, event: ev.Event) -> None:
    if isinstance(event, ev.VerifyEvent):
        ledger.apply(event)


def _live(project: Project, client: Client, request: rq.Verify, ledger: Ledger) -> str:
    following = msgspec.convert(client.ask(msgspec.to_builtins(rq.Follow())), rq.Following)
    id = str(client.ask(msgspec.to_builtins(request)))
    for event in read_journal(project.runs / f"{following.run}.jsonl", following.journal_size):
        _hear(ledger, event)
    for line in client.events:
        _hear(ledger, decode_event(line))
    while id in ledger.running:
        _hear(ledger, decode_event(client.receive()[1]))
    return id


async def _offline(project: Project, request: rq.Verify, ledger: Ledger) -> str:
    offline = Offline(project, None, lambda event: _hear(ledger, event))
    offline.on_progress = show_progress
    try:
        id = await offline.ask(request)
        clear_progress()
        await asyncio.shield(offline.wait())
    finally:
        await offline.close()
    return str(id)


def show(verification: Verification, *, lines: int = 40) -> None:
    commands = {check.name: check.run for check in verification.checks}
    for result in verification.results.values():
        sign = "✓" if result.verdict.good else "✗"
        head = f"{sign} {result.name}  {result.verdict}  {result.seconds:.1f}s"
        say(f"{head}  ({commands[result.name]})", _COLOURS.get(result.verdict, "yellow"))
        if not result.verdict.good:
            for line in without_escapes(result.output).splitlines()[-lines:]:
                say(f"    {line}")
    for note in verification.notes if verification.verdict != Verdict.PASS else ():
        say(f"note: {note}", "dim")
    verdict = verification.verdict
    how = f", in a clean room ({verification.isolation})" if verification.isolation else ""
    say(f"verdict: {verdict or 'none, it was stopped'}, on {verification.label}{how}", "bold")


def explain_errors(verification: Verification) -> None:
    for result in verification.results.values():
        if result.verdict == Verdict.ERROR:
            sys.stdout.flush()
            hint = 'see that it runs in this shell, or name another with --check "COMMAND"'
            report_error(
                StepwatchError(f'check "{result.name}": {result.cause}', hint), as_json=False
            )
