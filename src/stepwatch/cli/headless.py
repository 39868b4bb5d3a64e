"""Supervises a run in this process, with no UI, and prints how it went."""

import asyncio
import os
import shlex
import sys

from stepwatch.agents.agent import HookedAgent
from stepwatch.agents.registry import agent_for
from stepwatch.cli.headless_progress import HeadlessProgress
from stepwatch.cli.output import clear_progress, print_json, report_error, say, show_progress
from stepwatch.cli.show import timeline
from stepwatch.cli.show.verdicts import (
    explain_errors,
    explain_open_stage,
    run_exit_code,
    show_verification,
)
from stepwatch.errors import StepwatchError
from stepwatch.model.contract import CONTRACT_FILE, Contract
from stepwatch.model.findings import PROTECTED_EDITED
from stepwatch.model.run import Run
from stepwatch.model.verdicts import Verification
from stepwatch.model.words import NO_HOOKS
from stepwatch.rules.stages import left_open
from stepwatch.runs.check_scheduler import no_checks
from stepwatch.runs.documents import Document, log_document
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.orders import Orders
from stepwatch.store.project import Project
from stepwatch.supervisor.process.escapes import hint_for_escape
from stepwatch.verify.contract.choices import note_shown, unseen_commands


def show_unseen(project: Project, contract: Contract) -> None:
    """Shows the contract's commands that the user has not seen, since nobody can be asked."""
    if unseen := unseen_commands(project, contract):
        say(f"{CONTRACT_FILE} will run these, its checks on a clean copy:", "yellow", sys.stderr)
        for command in unseen:
            say(f"  {command}", None, sys.stderr)
        note_shown(project, contract)


def run_headless(
    orders: Orders, *, as_json: bool, quiet: bool = False, extra_fields: Document | None = None
) -> int:
    """Supervises a run to its end, prints the result and gives the exit code.

    `quiet` is for an agent that draws on this terminal itself. `extra_fields` go into the JSON.
    """
    from stepwatch.supervisor.lifecycle import supervise

    def on_ready(workspace: OpenRun) -> None:
        _show_start(workspace, orders)
        if not quiet:
            workspace.recorder.subscribe(HeadlessProgress(workspace.run).on_event)

    agent_output = 2 if as_json else 1
    run = asyncio.run(
        supervise(orders, progress=show_progress, ready=on_ready, output=agent_output)
    )
    verification = run.verdicts.judged(run.checkpoint)
    if as_json:
        print_json(log_document(run) | (extra_fields or {}))
    else:
        if verification and run.verdict:
            show_verification(verification, lines=15)
        timeline.show_summary(run)
    _explain_end(run, verification)
    return run_exit_code(run)


def _show_start(workspace: OpenRun, orders: Orders) -> None:
    """Prints what the user should know before the agent's first step."""
    clear_progress()
    show_unseen(workspace.project, workspace.run.contract)
    if not isinstance(agent_for([*map(os.fsdecode, orders.argv)]), HookedAgent):
        say(NO_HOOKS, "dim", sys.stderr)
    if not orders.take_up:
        for finding in workspace.run.alarms.findings:
            say(f"! {finding.message_with_step}", "yellow", sys.stderr)


def _explain_end(run: Run, verification: Verification | None) -> None:
    """Says on standard error why a run has no verdict, if it has none that counts."""
    if run.ended and run.ended.failed:
        report_error(StepwatchError(run.ended.reason, _hint_for_failure(run)), as_json=False)
    elif run.was_uncontrolled:
        cause = "stepwatch lost control of the agent, so its gates and limits did not hold"
        hint = "`stepwatch log` shows where; look for a setting or a plugin that overrules hooks"
        report_error(StepwatchError(cause, hint_for_escape(run) or hint), as_json=False)
    elif not run.contract.profile.verifies:
        say("No check has run, so this needs your review: `stepwatch diff`", "yellow", sys.stderr)
    elif not run.contract.checks:
        report_error(no_checks(), as_json=False)
    elif verification:
        explain_errors(verification)
        if why := left_open(run):
            explain_open_stage(why)


def _hint_for_failure(run: Run) -> str:
    """Says how to go on from a run that ended before its work was done."""
    if run.alarms.awaits_sign_off:
        return '`stepwatch rollback now -y -m ""` signs off and goes on; a note asks for changes'
    hold = run.alarms.hold
    if hold and hold.kind == PROTECTED_EDITED and hold.step:
        before = run.steps[hold.step - 1].previous
        return f"`stepwatch rollback {before} --path {shlex.quote(hold.path)}` restores it"
    hint = "`stepwatch log` shows how far it got"
    if run.ended and run.ended.held and run.info.rewinds:
        hint += ", and `stepwatch rollback now -m NOTE` goes on"
    return hint
