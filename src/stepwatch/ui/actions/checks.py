"""The actions for checks, their failures and culprits, and changed tests."""

import asyncio

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Author
from stepwatch.model.contract import CONTRACT_FILE, free_name
from stepwatch.model.run import Run
from stepwatch.model.text import listed, one_line
from stepwatch.rules.claims.agent_checks import lacking
from stepwatch.rules.culprit import culprit_words
from stepwatch.runs import requests as rq
from stepwatch.ui.actions.action import ENDED, HELD, IN_VERIFY, LIVE, REPLAY, action
from stepwatch.ui.actions.copying import show_output
from stepwatch.ui.actions.requirements import needs_agent, needs_checkpoints, needs_recorded_run
from stepwatch.ui.actions.verifying import find_culprit, verify_and_wait
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.dialogs.accepting import AcceptDialog, review_parts
from stepwatch.ui.dialogs.questions import PickDialog
from stepwatch.ui.sentences import capitalised

GROUP = "Checks"


@action(
    "verify",
    "v",
    "run the checks on the selected step",
    disabled=needs_checkpoints,
    bar={LIVE: 40, HELD: 80, ENDED: 10, REPLAY: 120, IN_VERIFY: 20},
)
async def verify(cockpit: Cockpit) -> None:
    where = "now" if cockpit.selection.following else cockpit.selection.require_point()
    if cockpit.run.contract.checks or await _ask_for_checks(cockpit):
        await cockpit.connection.ask(rq.Verify(rq.PrepareVerify(where)), str)


@action("stop_checks", "x", "stop the checks, or let them run", disabled=needs_checkpoints)
async def stop_checks(cockpit: Cockpit) -> None:
    run = cockpit.run
    all_automatic = all(running.automatic for running in run.verdicts.running.values())
    restarts = run.status.checks_stopped and all_automatic
    await cockpit.connection.ask(rq.SwitchChecks(restarts), str)
    cockpit.notices.show("Automatic checks run again." if restarts else "Checks stopped.")


@action(
    "edit_checks",
    "C",
    "edit the checks, and when they run",
    disabled=needs_checkpoints,
    bar={IN_VERIFY: 70},
    label="checks",
)
async def edit_checks(cockpit: Cockpit) -> None:
    await _ask_for_checks(cockpit)


async def _ask_for_checks(cockpit: Cockpit) -> bool:
    """Lets the user edit the contract's checks. Returns False if they cancel."""
    from stepwatch.ui.dialogs.checks import ChecksDialog  # Its editor is slow to load.

    project = cockpit.connection.project
    assert project
    contract = cockpit.run.contract
    if not contract.checks:  # The agent may have made the project since the run began.
        from stepwatch.verify.contract.assembly import starting_contract  # Slow to load.

        found = await asyncio.to_thread(starting_contract, project, contract.overrides)
        found = found.at_stage(contract.stage)
        contract = replace(contract, checks=found.checks, deferred=found.deferred)
    dialog = ChecksDialog(contract, cockpit.keymap.shown("verify"))
    edited = await cockpit.app.push_screen_wait(dialog)
    if edited is None:
        return False
    await cockpit.connection.ask(rq.SetContract(edited), str)
    return True


@action("add_check", "L", "add a check that the agent ran", disabled=needs_checkpoints)
async def add_check(cockpit: Cockpit) -> None:
    contract = cockpit.run.contract
    candidates = lacking(cockpit.run)
    if not candidates:
        raise StepwatchError("The agent has run no check that the contract lacks")
    check = max(candidates, key=lambda candidate: (candidate.failed, candidate.step)).check
    check = replace(check, name=free_name(check.name, contract.checks))
    visible = [other for other in contract.checks if not other.hidden]
    if visible:
        check = replace(check, wrap=visible[0].wrap)
    widened = replace(contract, checks=(*contract.checks, check))
    await cockpit.connection.ask(rq.SetContract(widened), str)
    cockpit.notices.show(f"Added {check.name}: {check.run}")
    await cockpit.connection.ask(rq.Verify(), str)


@action(
    "open_failure",
    "o",
    "open a failing test's output",
    disabled=needs_recorded_run,
    bar={IN_VERIFY: 30},
    label="output",
)
async def open_failure(cockpit: Cockpit) -> None:
    outputs = cockpit.checks.outputs
    if not outputs:
        hint = f"{cockpit.keymap.shown('verify')} runs them"
        raise StepwatchError("No check has ended here", hint)
    if len(outputs) == 1:
        await show_output(cockpit, outputs[0])
        return
    titles = [one_line(failure.id) for failure in outputs]
    was_copied = False
    while not was_copied:
        picked = await cockpit.app.push_screen_wait(PickDialog("Output", titles))
        if picked is None:
            return
        was_copied = await show_output(cockpit, outputs[picked])


@action(
    "bisect",
    "b",
    "find the culprit, or go to it",
    disabled=needs_checkpoints,
    bar={IN_VERIFY: 60},
    label="culprit",
)
async def bisect(cockpit: Cockpit) -> None:
    run = cockpit.run
    if not run.verdict and not run.verdicts.symptom(run.last_judged()):
        await verify_and_wait(cockpit)
    culprit = await find_culprit(cockpit)
    if culprit is None:
        raise StepwatchError(f"No culprit: {_why_no_culprit(run)}")
    if culprit.author == Author.STEP:
        cockpit.selection.select_step(culprit.step)
    cockpit.notices.show(f"It broke {culprit_words(run, culprit)}.")


def _why_no_culprit(run: Run) -> str:
    search = run.bisection(run.last_judged())
    if search is None:
        return "nothing new is broken"
    return search.cause or "the search was stopped"


@action("send_evidence", "f", "hand back with what the checks found", disabled=needs_agent)
async def send_evidence(cockpit: Cockpit) -> None:
    message = await cockpit.connection.ask(rq.SendEvidence(), str)
    cockpit.selection.follow_run()
    if message == "handed back":
        message = "The agent has been sent the evidence."
    cockpit.notices.show(capitalised(message))


@action("accept", "A", "review and accept changed tests", disabled=needs_checkpoints)
async def accept(cockpit: Cockpit) -> None:
    from stepwatch.verify.orders import VerifyRequest  # Slow to load.
    from stepwatch.verify.reviewing import to_review

    connection = cockpit.connection
    theme = cockpit.theme
    assert connection.project
    subject = await connection.ask(rq.PrepareVerify(), VerifyRequest)
    flagged = cockpit.run.verdicts.paths_to_review(subject.checkpoint)
    verification = cockpit.run.verdicts.judged(subject.checkpoint)
    files = await asyncio.to_thread(to_review, connection.project, subject, flagged or set())
    if not files and flagged is None:
        raise StepwatchError("Nothing to accept", "The tests and the contract are as they were")
    findings = verification.findings if verification else ()
    parts = await asyncio.to_thread(review_parts, files, findings, theme)
    paths = await cockpit.app.push_screen_wait(AcceptDialog(parts, theme))
    if paths is None:
        return
    await connection.ask(rq.Accept(subject.checkpoint, paths), str)
    cockpit.notices.show(f"Accepted {listed(paths)}." if paths else "Accepted.")
    keeps_verdict = verification and verification.once_accepted(paths, 0.0)
    has_new_contract = any(file.path == CONTRACT_FILE for file in files)
    if cockpit.run.contract.checks and (has_new_contract or not keeps_verdict):
        await connection.ask(rq.Verify(), str)
