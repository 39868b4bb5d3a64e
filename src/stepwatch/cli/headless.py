"""Starts a supervisor: as a process of its own behind the UI, or, headless, in this one."""

import asyncio
import json
import os
import shlex
import subprocess
import sys

import msgspec

from stepwatch.agents.agent import HookedAgent
from stepwatch.agents.registry import agent_for
from stepwatch.cli.headless_progress import Narrator
from stepwatch.cli.output import (
    clear_progress,
    print_json,
    report_error,
    say,
    show_progress,
)
from stepwatch.cli.show import timeline
from stepwatch.cli.show.verdicts import (
    exit_code,
    explain_errors,
    explain_open_stage,
    show_verification,
)
from stepwatch.errors import NO_VERDICT, StepwatchError
from stepwatch.model.contract import FILE, Contract
from stepwatch.model.findings import PROTECTED_EDITED
from stepwatch.model.run import Run
from stepwatch.model.words import NO_HOOKS
from stepwatch.processes import own_module
from stepwatch.rules.stages import is_unfinished, left_open
from stepwatch.runs.check_scheduler import no_checks
from stepwatch.runs.documents import Document, log_document
from stepwatch.runs.orders import Orders
from stepwatch.runs.workspace import Workspace
from stepwatch.store.project import Project
from stepwatch.supervisor.process.escapes import hint_for_escape
from stepwatch.verify.choices import note_shown, unseen_commands


def start_daemon(orders: Orders) -> None:
    """Returns once it has taken the first checkpoint and listens."""
    process = subprocess.Popen(
        own_module("stepwatch.supervisor.daemon"),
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
    is_unsigned = is_unfinished(run) and run.verdict is not None and run.verdict.good
    has_failed = run.ended and run.ended.failed
    if is_unsigned or has_failed or run.was_uncontrolled:
        return NO_VERDICT
    return exit_code(run.verdict)


def take_up(project: Project, orders: Orders, document: Document | None = None) -> int:
    """Headless or in the UI, as it ran before. `document` is the rollback's JSON."""
    if orders.headless:
        return run_headless(orders, as_json=document is not None, more=document)
    from stepwatch.cli.commands.attach import open_cockpit

    start_daemon(orders)
    return open_cockpit(project)


def show_unseen(project: Project, contract: Contract) -> None:
    """Where nobody can be asked, the file's commands are at least shown, once."""
    if unseen := unseen_commands(project, contract):
        say(f"{FILE} will run these, its checks on a clean copy:", "yellow", sys.stderr)
        for command in unseen:
            say(f"  {command}", None, sys.stderr)
        note_shown(project, contract)


def run_headless(
    orders: Orders, *, as_json: bool, quiet: bool = False, more: Document | None = None
) -> int:
    """`quiet` is for an agent that draws on this terminal itself."""
    from stepwatch.supervisor.lifecycle import supervise

    def ready(space: Workspace) -> None:
        clear_progress()
        show_unseen(space.project, space.run.ledger.contract)
        if not isinstance(agent_for([*map(os.fsdecode, orders.argv)]), HookedAgent):
            say(NO_HOOKS, "dim", sys.stderr)
        for finding in () if orders.take_up else space.run.meter.alarms:  # From before its start.
            say(f"! {finding.told}", "yellow", sys.stderr)
        if not quiet:
            space.recorder.listeners.append(Narrator(space.run).hear)

    run = asyncio.run(
        supervise(orders, progress=show_progress, ready=ready, output=2 if as_json else 1)
    )
    verification = run.ledger.judged(run.checkpoint)
    if as_json:
        print_json(log_document(run) | (more or {}))
    else:
        if verification and run.verdict:
            show_verification(verification, lines=15)
        timeline.show_summary(run)
    if run.ended and run.ended.failed:
        hint = "`stepwatch log` shows how far it got"
        if run.meter.awaits_sign_off:
            hint = (
                '`stepwatch rollback now -y -m ""` signs off and goes on; a note asks for changes'
            )
        elif (hold := run.meter.hold) and hold.kind == PROTECTED_EDITED and hold.step:
            before = run.steps[hold.step - 1].previous
            hint = f"`stepwatch rollback {before} --path {shlex.quote(hold.path)}` restores it"
        elif run.ended.held and run.info.rewinds:
            hint += ", and `stepwatch rollback now -m NOTE` goes on"
        report_error(StepwatchError(run.ended.reason, hint), as_json=False)
    elif run.was_uncontrolled:
        cause = "stepwatch lost control of the agent, so its gates and limits did not hold"
        hint = "`stepwatch log` shows where; look for a setting or a plugin that overrules hooks"
        report_error(StepwatchError(cause, hint_for_escape(run) or hint), as_json=False)
    elif not run.ledger.contract.manner.verifies:
        say("No check has run, so this needs your review: `stepwatch diff`", "yellow", sys.stderr)
    elif not run.ledger.contract.checks:
        report_error(no_checks(), as_json=False)
    elif verification:
        explain_errors(verification)
        if why := left_open(run):
            explain_open_stage(why)
    return run_exit_code(run)
