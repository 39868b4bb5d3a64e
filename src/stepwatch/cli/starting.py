"""Starts a supervisor: as a process of its own behind the UI, or, headless, in this one."""

import asyncio
import json
import subprocess
import sys

import msgspec

from stepwatch.cli import log
from stepwatch.cli.output import clear_progress, print_json, report_error, say, show_progress
from stepwatch.cli.verdicts import exit_code, explain_errors, show_verification
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.contract import FILE
from stepwatch.model.run import Run
from stepwatch.supervisor.documents import log_document
from stepwatch.supervisor.orders import Orders
from stepwatch.supervisor.verifier import no_checks
from stepwatch.supervisor.workspace import Workspace
from stepwatch.verify.choices import note_shown, unseen_commands


def start_daemon(orders: Orders) -> None:
    """Returns once it has taken the first checkpoint and listens."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "stepwatch.supervisor.daemon"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    with process.stdin:
        process.stdin.write(msgspec.json.encode(orders))
    try:
        import stepwatch.ui.app  # noqa: F401  (Slow, so it is loaded while the supervisor starts.)

        for news in map(json.loads, process.stdout):
            if "error" in news:
                raise StepwatchError(*news["error"])
            if "ready" in news:
                return
            show_progress(news["seen"])
    except KeyboardInterrupt:
        process.kill()
        raise
    finally:
        process.stdout.close()
        clear_progress()
    raise StepwatchError("the supervisor could not start", "its own message is above")


def run_exit_code(run: Run) -> int:
    return 3 if run.ended and run.ended.failed else exit_code(run.verdict)


def run_headless(orders: Orders, *, as_json: bool, quiet: bool = False) -> int:
    """`quiet` is for an agent that draws on this terminal itself."""
    from stepwatch.supervisor.lifecycle import supervise

    def ready(space: Workspace) -> None:
        clear_progress()
        contract = space.run.ledger.contract
        if unseen := unseen_commands(space.project, contract):
            say(f"{FILE} will run these, on a clean copy:", "yellow", sys.stderr)
            for command in unseen:
                say(f"  {command}", None, sys.stderr)
            note_shown(space.project, contract)
        if not quiet:
            space.recorder.listeners.append(lambda event, _: _narrate(space.run, event))

    run = asyncio.run(
        supervise(orders, progress=show_progress, ready=ready, output=2 if as_json else 1)
    )
    verification = run.ledger.judged(run.checkpoint)
    if as_json:
        print_json(log_document(run))
    else:
        if verification:
            show_verification(verification, lines=15)
        log.show_summary(run)
    if run.ended and run.ended.failed:
        failure = StepwatchError(run.ended.reason, "`stepwatch log` shows how far it got")
        report_error(failure, as_json=False)
    elif not run.ledger.contract.checks:
        report_error(no_checks(), as_json=False)
    elif verification:
        explain_errors(verification)
    return run_exit_code(run)


def _narrate(run: Run, event: ev.Event) -> None:
    try:
        if isinstance(event, ev.StepSaved | ev.StepUnsaved):
            log.show_row(run, run.by_call[event.id], sys.stderr)
        elif isinstance(event, ev.SentBack):
            say(f"sent back with the evidence (retry {event.attempt})", "yellow", sys.stderr)
        elif isinstance(event, ev.StatusChanged) and event.status.state == ev.State.HELD:
            say(f"held: {event.status.reason}; `stepwatch resume` hands back", "yellow", sys.stderr)
    except OSError:
        pass  # Nobody reads it any more, which is no reason to end the run.
