"""The actions on the selected row, and on the line under the cursor."""

import asyncio

from stepwatch.errors import StepwatchError
from stepwatch.model.diffs import FileDiff
from stepwatch.model.rows import Step
from stepwatch.model.text import one_line
from stepwatch.model.verdicts import Failure
from stepwatch.rules.failure_classes import for_step
from stepwatch.runs import requests as rq
from stepwatch.ui.actions.action import ENDED, HELD, IN_DIFF, IN_VERIFY, LIVE, REPLAY, action
from stepwatch.ui.actions.copying import copy_text, copyable_texts, show_output
from stepwatch.ui.actions.requirements import needs_recorded_run
from stepwatch.ui.actions.under_cursor import file_of_line, line_under_cursor
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.dialogs.questions import ChooseDialog
from stepwatch.ui.dialogs.tag import TagDialog
from stepwatch.ui.panes.area import Pane
from stepwatch.ui.text.patch import patch_of

GROUP = "The selected row"


@action("open", "enter", "open it, or fold a diff's file")
def open_target(cockpit: Cockpit) -> None:
    if cockpit.panes.active == Pane.STEPS:
        cockpit.panes.activate(Pane.DIFF)
        return
    line = line_under_cursor(cockpit)
    target = line.target if line else None
    if isinstance(target, FileDiff):
        cockpit.diff.toggle_fold(target)
    elif isinstance(target, Failure):
        cockpit.jobs.start(show_output(cockpit, target))
    elif isinstance(target, str):
        cockpit.run_action(target)
    elif line and file_of_line(cockpit, line):
        cockpit.run_action("editor")
    else:
        cockpit.notices.show("This line leads nowhere: it names no file that is here.")


@action(
    "copy",
    "y",
    "copy its command, diff or error",
    bar={LIVE: 140, HELD: 150, ENDED: 100, REPLAY: 130, IN_DIFF: 50, IN_VERIFY: 50},
)
async def copy(cockpit: Cockpit) -> None:
    cockpit.diff.draw()
    cockpit.checks.draw()
    details = cockpit.diff.details
    texts = copyable_texts(cockpit)
    choices = {"d": "the diff"} if details.has_diff else {}
    for key, (name, text) in texts.items():
        choices[key] = f"{name}: {one_line(text, 44)}"
    if not choices:
        raise StepwatchError("This row has nothing to copy", "Select a step or a message")
    chosen = await cockpit.app.push_screen_wait(ChooseDialog("Copy", choices))
    if chosen == "d":
        objects = cockpit.connection.objects
        patch = await asyncio.to_thread(lambda: patch_of(details.read_files(objects)))
        await copy_text(cockpit, "the diff", patch)
    elif chosen:
        await copy_text(cockpit, *texts[chosen])


def _needs_a_journal(cockpit: Cockpit) -> str | None:
    if cockpit.connection.project is None:
        return "Tags are kept only in a run that stepwatch recorded"
    return None


@action("tag", "T", "tag it with a failure class", disabled=_needs_a_journal, bar={REPLAY: 170})
async def tag(cockpit: Cockpit) -> None:
    step = cockpit.selection.item
    if not isinstance(step, Step):
        raise StepwatchError("Select the step to tag first")
    dialog = TagDialog(step.n, step.tag, for_step(cockpit.run, step))
    words = await cockpit.app.push_screen_wait(dialog)
    if words is not None:
        await cockpit.connection.ask(rq.Tag(step.n, words), str)


@action(
    "widen",
    "w",
    "widen its diff: to verified, to start",
    disabled=needs_recorded_run,
    bar={LIVE: 160, HELD: 170, ENDED: 120, REPLAY: 140, IN_DIFF: 80},
)
def widen(cockpit: Cockpit) -> None:
    cockpit.diff.widen()


@action("split", "|", "its diff side by side, or not", bar={IN_DIFF: 60})
def split(cockpit: Cockpit) -> None:
    cockpit.diff.toggle_split()
    form = "side by side" if cockpit.diff.is_split else "in one column"
    cockpit.notices.show(f"Diffs are shown {form}.")
