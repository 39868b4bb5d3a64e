"""The actions for limits, and for a rule's hold."""

import os

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Point
from stepwatch.model.findings import PROTECTED_EDITED
from stepwatch.model.run import Run
from stepwatch.runs import requests as rq
from stepwatch.ui.actions.action import LIVE, action
from stepwatch.ui.actions.requirements import needs_agent, needs_checkpoints, refuse_if_hasty
from stepwatch.ui.actions.rolling_back import preview_and_roll_back
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.dialogs.limits import LimitsDialog

GROUP = "Rules"


@action("limits", "l", "change limits and breakpoints", disabled=needs_agent, bar={LIVE: 180})
async def edit_limits(cockpit: Cockpit) -> None:
    run = cockpit.run
    request = await cockpit.app.push_screen_wait(LimitsDialog(run.contract))
    if request is None:
        return
    await cockpit.connection.ask(request, str)
    words = "The limits are set for this run."
    if run.status.rule and run.alarms.hold and run.alarms.hold.is_limit:
        words += f" The agent is still held: {cockpit.keymap.shown('pause')} goes on."
    cockpit.notices.show(words)


@action("mute", "m", "go on, and mute the rule that holds", disabled=needs_agent)
async def mute(cockpit: Cockpit) -> None:
    rule = cockpit.run.status.rule
    if not rule:
        raise StepwatchError("No rule holds the agent, so there is none to mute")
    refuse_if_hasty(cockpit)
    await cockpit.connection.ask(rq.Resume(mute=True), str)
    cockpit.selection.follow_run()
    cockpit.notices.show(f"The rule {rule} is muted for this run.")


@action("restore", "P", "put changed protected files back", disabled=needs_checkpoints)
async def restore(cockpit: Cockpit) -> None:
    await preview_and_roll_back(cockpit, _restoring_protected_files(cockpit.run))


def _restoring_protected_files(run: Run) -> rq.RollBack:
    """The request that undoes the last edit of protected files, and nothing else."""
    edits = [finding for finding in run.alarms.findings if finding.kind == PROTECTED_EDITED]
    if edits and edits[-1].step:
        step = run.steps[edits[-1].step - 1]
        if step.before:
            point = Point(f"before step {step.n}", step.before, step.previous)
            paths = edits[-1].path, *edits[-1].others
            return rq.RollBack(point, tuple(map(os.fsencode, paths)))
    raise StepwatchError("No protected file has been changed")
