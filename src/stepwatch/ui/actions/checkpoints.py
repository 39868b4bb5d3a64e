"""The actions that name a checkpoint, and that go back to one."""

from stepwatch.errors import StepwatchError
from stepwatch.model.rows import Step
from stepwatch.rules.culprit import point_before
from stepwatch.rules.headline import standing_claim
from stepwatch.runs import requests as rq
from stepwatch.ui.actions.action import ENDED, HELD, LIVE, action
from stepwatch.ui.actions.requirements import needs_checkpoints
from stepwatch.ui.actions.rolling_back import preview_and_roll_back, to_selected_row
from stepwatch.ui.actions.verifying import find_culprit, verify_and_wait
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.dialogs.questions import AskDialog

GROUP = "Checkpoints"


@action(
    "checkpoint",
    "c",
    "name the files as they are now",
    disabled=needs_checkpoints,
    bar={LIVE: 70, HELD: 100, ENDED: 60},
)
async def name_checkpoint(cockpit: Cockpit) -> None:
    question = "A name for the files as they are now. Leave it empty for a number."
    name = await cockpit.app.push_screen_wait(AskDialog("Checkpoint", question, "save"))
    if name is not None:
        saved = await cockpit.connection.ask(rq.NameCheckpoint(name.strip() or None), rq.Saved)
        cockpit.notices.show(f'Saved as "{saved.name}".')


@action(
    "roll_back",
    "r",
    "roll back to the selected step",
    disabled=needs_checkpoints,
    bar={LIVE: 50, HELD: 50, ENDED: 20},
)
async def roll_back(cockpit: Cockpit) -> None:
    await preview_and_roll_back(cockpit, to_selected_row(cockpit.selection))


@action("roll_back_to_green", "R", "roll back to before the break", disabled=needs_checkpoints)
async def roll_back_to_green(cockpit: Cockpit) -> None:
    run = cockpit.run
    if standing_claim(run) and run.contract.checks and not run.verdict:
        await verify_and_wait(cockpit)  # The break may lie after the last verdict.
    culprit = await find_culprit(cockpit)
    where = point_before(run, culprit) if culprit else "verified"
    await preview_and_roll_back(cockpit, rq.RollBack(where))


@action("revert", "X", "take out the selected step alone", disabled=needs_checkpoints)
async def revert(cockpit: Cockpit) -> None:
    step = cockpit.selection.item
    if not isinstance(step, Step):
        raise StepwatchError("Select the step to revert first")
    await preview_and_roll_back(cockpit, rq.RollBack(str(step.n), only=True))


@action(
    "undo",
    "u",
    "undo the last rollback",
    disabled=needs_checkpoints,
    bar={LIVE: 80, HELD: 110, ENDED: 50},
    label=lambda cockpit: "undo" if cockpit.run.rollbacks else "",
)
async def undo(cockpit: Cockpit) -> None:
    await preview_and_roll_back(cockpit, rq.RollBack(None))
