"""The actions that move the selection: by a step, to a number, or to what is worth a look."""

import asyncio
import re
import time

from stepwatch.errors import StepwatchError
from stepwatch.ui.actions.action import (
    ENDED,
    HELD,
    IN_DIFF,
    LIVE,
    REPLAY,
    action,
    in_every_mode,
)
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.dialogs.questions import AskDialog
from stepwatch.ui.jump_targets import RowTest, failure_test, finding_test, is_change
from stepwatch.ui.panes.area import Pane

GROUP = "Moving"
_NUMBER = re.compile(r"\d{1,12}")
_BURST_SECONDS = 0.002
"""The rules are not for threads, so a long way is gone in bursts that let keys through."""


@action("back", "left", "the step before", bar={REPLAY: 20})
def back(cockpit: Cockpit) -> None:
    cockpit.player.hop(-1)


@action("forth", "right", "the next step", bar={REPLAY: 30})
def forth(cockpit: Cockpit) -> None:
    cockpit.player.hop(1)


@action("jump", "g", "a step, by its number", bar={ENDED: 140, REPLAY: 80})
async def jump(cockpit: Cockpit) -> None:
    last = len(cockpit.run.steps)
    dialog = AskDialog("Jump", f"To which step, 0 to {last}?", "go")
    typed = await cockpit.app.push_screen_wait(dialog)
    if typed is None:
        return
    number = typed.strip()
    if not number:
        return
    if not _NUMBER.fullmatch(number) or int(number) > last:
        raise StepwatchError(f'There is no step "{number}"', f"This run has {last}")
    cockpit.selection.select_step(int(number))


def _latest_label(cockpit: Cockpit) -> str:
    if cockpit.search.current or cockpit.selection.following:
        return ""
    return "follow" if cockpit.connection.is_live else ""


@action(
    "latest", "G", "the newest row, and follow the run", bar=in_every_mode(16), label=_latest_label
)
def latest(cockpit: Cockpit) -> None:
    cockpit.selection.follow_run()


@action("follow", "p", "stay put, or follow the run again")
def follow(cockpit: Cockpit) -> None:
    if not cockpit.connection.is_live:
        key = cockpit.keymap.shown("latest")
        cockpit.notices.show(f"Only a live run can be followed. {key} goes to the end.")
    elif cockpit.selection.following:
        cockpit.selection.select(cockpit.selection.index, follow=False)
    else:
        cockpit.selection.follow_run()


@action(
    "next_change",
    "]",
    "the next change",
    bar={LIVE: 120, HELD: 130, ENDED: 80, REPLAY: 50, IN_DIFF: 30},
    label="change",
)
async def next_change(cockpit: Cockpit) -> None:
    await _go_to_change(cockpit, 1)


@action("previous_change", "[", "the change before")
async def previous_change(cockpit: Cockpit) -> None:
    await _go_to_change(cockpit, -1)


@action(
    "next_failure",
    "}",
    "the next failure",
    bar={LIVE: 130, HELD: 140, ENDED: 90, REPLAY: 60},
    label="failure",
)
async def next_failure(cockpit: Cockpit) -> None:
    await _go_to_row(cockpit, failure_test(cockpit.run), "failure", 1)


@action("previous_failure", "{", "the failure before")
async def previous_failure(cockpit: Cockpit) -> None:
    await _go_to_row(cockpit, failure_test(cockpit.run), "failure", -1)


@action("next_finding", ")", "the next finding", bar={REPLAY: 70}, label="finding")
async def next_finding(cockpit: Cockpit) -> None:
    await _go_to_row(cockpit, finding_test(cockpit.run), "finding", 1)


@action("previous_finding", "(", "the finding before")
async def previous_finding(cockpit: Cockpit) -> None:
    await _go_to_row(cockpit, finding_test(cockpit.run), "finding", -1)


@action("next_file", "J", "the next file of the diff", bar={IN_DIFF: 40}, label="file")
async def next_file(cockpit: Cockpit) -> None:
    await _go_to_file(cockpit, 1)


@action("previous_file", "K", "the file before")
async def previous_file(cockpit: Cockpit) -> None:
    await _go_to_file(cockpit, -1)


async def _go_to_row(cockpit: Cockpit, is_wanted: RowTest, noun: str, direction: int) -> None:
    cockpit.player.stop()
    async with cockpit.jobs.jumping():
        await _select_next(cockpit, is_wanted, noun, direction)


async def _go_to_change(cockpit: Cockpit, direction: int) -> None:
    """Goes to the next change. In the diff, its own come before those of the next step."""
    if cockpit.panes.active != Pane.DIFF:
        await _go_to_row(cockpit, is_change, "change", direction)
        return
    diff = cockpit.diff
    cockpit.player.stop()
    async with cockpit.jobs.jumping():
        await diff.catch_up()
        if diff.view.go_to_next(diff.drawn.changes, direction):
            return
        if await _select_next(cockpit, is_change, "change", direction):
            await diff.catch_up()
            diff.view.go_to_first(diff.drawn.changes, direction)


async def _select_next(cockpit: Cockpit, is_wanted: RowTest, noun: str, direction: int) -> bool:
    """Selects the next wanted row. False if there is none, or the user has moved meanwhile."""
    selection = cockpit.selection
    rows = selection.filter.rows
    start = selection.index
    end = len(rows) if direction > 0 else -1
    rested_at = time.perf_counter()
    for index in range(start + direction, end, direction):
        if index < len(rows) and is_wanted(rows[index]):
            selection.select(index, follow=False)
            return True
        if time.perf_counter() - rested_at > _BURST_SECONDS:
            await asyncio.sleep(_BURST_SECONDS / 2)
            rested_at = time.perf_counter()
            has_moved = selection.index != start and not selection.following
            if has_moved or selection.filter.rows is not rows:
                return False
    if direction > 0:
        words = f"No {noun} after this row. {cockpit.keymap.shown(f'previous_{noun}')}"
    else:
        words = f"No {noun} before this row. {cockpit.keymap.shown(f'next_{noun}')}"
    cockpit.notices.show(f"{words} looks the other way.")
    return False


async def _go_to_file(cockpit: Cockpit, direction: int) -> None:
    """Puts the diff's next file at the top of its pane, and goes round at the end."""
    await cockpit.diff.catch_up()
    view = cockpit.diff.view
    files = cockpit.diff.drawn.files
    if not files:
        hint = f"{cockpit.keymap.shown('next_change')} finds the next"
        raise StepwatchError("This row has no diff", hint)
    if not view.display:
        cockpit.panes.activate(Pane.DIFF)
    if not view.go_to_next(files, direction):
        view.go_to_first(files, direction)
    view.scroll_cursor_to_top()
