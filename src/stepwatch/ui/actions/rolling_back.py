"""The dialogs around a rollback, for all the actions that make one."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Preview
from stepwatch.model.previews import about_ignored, describe, outcome
from stepwatch.model.rows import Step
from stepwatch.runs import requests as rq
from stepwatch.runs.taking_up import orders_to_take_up
from stepwatch.store.diff import preview_diff
from stepwatch.store.objects import Objects
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.dialogs.questions import AskDialog, ChooseDialog
from stepwatch.ui.dialogs.reading import ConfirmDialog, RewindDialog
from stepwatch.ui.selection import Selection
from stepwatch.ui.text.diff_lines import diff_lines
from stepwatch.ui.text.lines import ScreenLine, joined, prose
from stepwatch.ui.themes.theme import Theme


def to_selected_row(selection: Selection) -> rq.RollBack:
    """The request to roll back to the selected row."""
    item = selection.item
    if isinstance(item, Step) and item.after:
        return rq.RollBack(str(item.n))
    return rq.RollBack(selection.require_point())


async def preview_and_roll_back(cockpit: Cockpit, request: rq.RollBack) -> None:
    """Shows what a rollback or an undo would do, and does it if the user agrees.

    The agent is held while the user reads, or the preview would be out of date at once.
    """
    connection = cockpit.connection
    holds_agent = connection.can_pause
    if holds_agent:
        await connection.ask(rq.PauseAgent(for_rollback=True), str)
    done = None
    try:
        done = await _roll_back_if_confirmed(cockpit, request)
    finally:
        if done is None and holds_agent and connection.is_live:
            await connection.ask(rq.Resume(), str)
    if done is None:
        return
    cockpit.selection.follow_run()
    words = outcome(done, undo=request.where is None, undo_key=cockpit.keymap.shown("undo"))
    cockpit.notices.show(words, is_problem=bool(done.failed))
    if done.ignored:  # The notice has one line, and each of them must be named.
        lines = prose(about_ignored(done), cockpit.theme.fg("warn"))
        await cockpit.app.push_screen_wait(ConfirmDialog("Done", "enter close", lines))


async def _roll_back_if_confirmed(cockpit: Cockpit, request: rq.RollBack) -> Preview | None:
    """Returns what was done, or None if the user cancelled."""
    is_undo = request.where is None
    preview = await cockpit.connection.ask(replace(request, dry_run=True), Preview)
    if is_undo:
        confirmed = await _confirm(cockpit, preview, "Undo the rollback", "undo")
    else:
        title = f"Roll back to {preview.target.label}"
        confirmed = await _confirm(cockpit, preview, title, "roll back")
    if confirmed is None:
        return None
    if is_undo:
        confirmed = replace(confirmed, where=None)
    cockpit.notices.show("Rolling back…")
    return await cockpit.connection.ask(confirmed, Preview)


async def _confirm(cockpit: Cockpit, preview: Preview, title: str, verb: str) -> rq.RollBack | None:
    """Shows a preview and each of its hazards. Returns the request that the user agreed to."""
    objects = cockpit.connection.objects
    assert objects
    lines = await asyncio.to_thread(_preview_lines, preview, objects, cockpit.theme)
    if preview.rewinds:
        buttons = f"enter {verb} · f files only · esc cancel"
        with_conversation = await cockpit.app.push_screen_wait(RewindDialog(title, buttons, lines))
    else:
        buttons = f"enter {verb} · esc cancel"
        with_conversation = await cockpit.app.push_screen_wait(ConfirmDialog(title, buttons, lines))
    if with_conversation is None:
        return None
    choices = {"n": "No, leave the files as they are", "f": "Go ahead even so"}
    for hazard in preview.hazards:
        choice = await cockpit.app.push_screen_wait(ChooseDialog("Are you sure?", choices, hazard))
        if choice != "f":
            return None
    return rq.RollBack(
        preview.target,
        preview.paths,
        seen=preview.current,
        force=bool(preview.hazards),
        files_only=not with_conversation,
    )


def _preview_lines(preview: Preview, objects: Objects, theme: Theme) -> Sequence[ScreenLine]:
    lines = []
    for words, is_important in describe(preview):
        lines += prose(words, theme.fg("warn" if is_important else "text"))
    lines += prose("The files as they are now are saved first.\n ", theme.fg("muted"))
    return joined(lines, diff_lines(preview_diff(objects, preview), theme))


async def take_run_up(cockpit: Cockpit) -> None:
    """Goes on with a run that has ended. This screen ends, and the run's own takes its place.

    It starts from the files as they are now, unless the user has picked an earlier step.
    """
    connection = cockpit.connection
    selection = cockpit.selection
    project = connection.project
    assert project
    request = rq.RollBack("now", then=rq.Resume())
    if selection.has_moved and selection.require_point().step != cockpit.run.tip:
        request = replace(to_selected_row(selection), then=rq.Resume())
    # Only to raise, before any dialog, if this run cannot be taken up.
    await asyncio.to_thread(orders_to_take_up, project, connection.journal, rq.Resume())
    preview = await connection.ask(replace(request, dry_run=True), Preview)
    start = "the files as they are now" if request.where == "now" else preview.target.label
    title = f"Take the run up from {start}"
    confirmed = await _confirm(cockpit, preview, title, "go on")
    if confirmed is None:
        return
    question = "A note for the agent, if you like."
    note = await cockpit.app.push_screen_wait(AskDialog(title, question, "start it"))
    if note is None:
        return
    if request.where == "now":  # They may have changed while the dialogs were open.
        confirmed = replace(confirmed, where="now", seen=None)
    done = await connection.ask(replace(confirmed, then=request.then), Preview)
    if done.failed:
        raise StepwatchError(outcome(done, undo=False, undo_key=cockpit.keymap.shown("undo")))
    then = rq.Resume(note)
    orders = orders_to_take_up(project, connection.journal, then, whole=confirmed.files_only)
    connection.taken_up = replace(orders, headless=False)
    cockpit.app.exit()
