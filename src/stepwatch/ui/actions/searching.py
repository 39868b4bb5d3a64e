"""The actions that search the run, and that narrow the step list."""

from functools import partial

from stepwatch.errors import StepwatchError
from stepwatch.model.calls import Outcome
from stepwatch.model.checkpoints import Author
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.model.text import one_line
from stepwatch.rules.culprit import culprit, culprit_at, is_culprit
from stepwatch.rules.related import related_to_step, related_to_verdict
from stepwatch.shell import runs_checks
from stepwatch.ui.actions.action import (
    ENDED,
    HELD,
    IN_DIFF,
    IN_VERIFY,
    LIVE,
    REPLAY,
    SEARCHING,
    action,
    in_every_mode,
)
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.dialogs.filter import FilterDialog
from stepwatch.ui.dialogs.search import SearchLine
from stepwatch.ui.jump_targets import has_failed
from stepwatch.ui.panes.area import Pane
from stepwatch.ui.panes.details import DiffScope
from stepwatch.ui.panes.search import TextSearch, own_verification
from stepwatch.ui.text.cursor_view import CursorView

GROUP = "Searching"


@action(
    "search",
    "/",
    "search steps, outputs and diffs",
    bar={LIVE: 60, HELD: 90, ENDED: 40, REPLAY: 40, IN_DIFF: 70, IN_VERIFY: 80},
)
async def start_search(cockpit: Cockpit) -> None:
    state = cockpit.search
    words = await cockpit.app.push_screen_wait(SearchLine(state.last_words, state.mark))
    if words is None:
        state.mark(state.current.words if state.current else "")
        return
    _end_search(cockpit)
    if words.strip():
        search = TextSearch(cockpit.connection, cockpit.keymap, words)
        state.begin(search)
        await _go_to_match(cockpit, 1)
        await state.scan(partial(search.count, cockpit.run.rows[:]))


def _end_search(cockpit: Cockpit) -> None:
    cockpit.jobs.cancel_jumps()
    cockpit.search.end()


@action("next_match", ". f3", "the next match", bar={SEARCHING: 1}, label="next")
async def next_match(cockpit: Cockpit) -> None:
    await _go_to_match(cockpit, 1)


@action("previous_match", ", shift+f3", "the match before", bar={SEARCHING: 2}, label="previous")
async def previous_match(cockpit: Cockpit) -> None:
    await _go_to_match(cockpit, -1)


async def _go_to_match(cockpit: Cockpit, direction: int) -> None:
    """Goes to the next match in the selected row's panes, or else in another row."""
    search = cockpit.search.current
    if search is None:
        hint = f"{cockpit.keymap.shown('search')} searches"
        raise StepwatchError("Nothing has been searched for", hint)
    cockpit.player.stop()
    async with cockpit.jobs.jumping():
        if not await _go_to_match_in_panes(cockpit, search, direction):
            await _go_to_matching_row(cockpit, search, direction)


async def _go_to_matching_row(cockpit: Cockpit, search: TextSearch, direction: int) -> None:
    """Selects the next row with a match. The selected one comes last, after a turn round."""
    selection = cockpit.selection
    rows = list(selection.filter.rows)
    selected = selection.item
    if direction > 0:
        candidates = rows[selection.index + 1 :] + rows[: selection.index + 1]
    else:
        candidates = (rows[selection.index :] + rows[: selection.index])[::-1]
    row = await cockpit.search.scan(partial(search.first_row, candidates))
    if row is None:
        _end_search(cockpit)
        raise _nothing_found(cockpit, search)
    has_moved = selection.item is not selected and not selection.following
    if not has_moved and row in selection.filter.rows:
        cockpit.diff.scope = DiffScope.STEP
        cockpit.search.match_view = None
        selection.select(selection.filter.rows.index(row), follow=False)
        await _go_to_match_in_panes(cockpit, search, direction)


def _nothing_found(cockpit: Cockpit, search: TextSearch) -> StepwatchError:
    hint = ""
    if cockpit.selection.filter.is_on:
        hint = f"Only the listed rows were searched: {cockpit.keymap.shown('show_all')} shows all"
    return StepwatchError(f'No step, output or diff has "{one_line(search.words, 40)}"', hint)


async def _go_to_match_in_panes(cockpit: Cockpit, search: TextSearch, direction: int) -> bool:
    """Goes on from the last match, through the selected row's panes. False if none is left."""
    await cockpit.diff.catch_up()
    cockpit.checks.draw()
    views = _searched_views(cockpit)[::direction]
    last_view = cockpit.search.match_view
    if last_view in views and last_view.is_placed:
        views = views[views.index(last_view) :]
    else:
        last_view = None
    for view in views:
        lines = view.lines
        indexes = range(len(lines))[::direction]
        if view is last_view:
            indexes = range(view.cursor + direction, indexes.stop, direction)
        index = await cockpit.search.scan(partial(search.first_line, lines, indexes))
        if index is not None and view.lines is lines:
            _show_match(cockpit, view, index)
            return True
    return False


def _searched_views(cockpit: Cockpit) -> list[CursorView]:
    """The diff, and the checks if they are the selected row's own or have the keys."""
    row = cockpit.selection.row
    has_own_checks = row is not None and own_verification(cockpit.run, row) is not None
    if has_own_checks or cockpit.panes.active == Pane.VERIFY:
        return [cockpit.diff.view, cockpit.checks.view]
    return [cockpit.diff.view]


def _show_match(cockpit: Cockpit, view: CursorView, index: int) -> None:
    cockpit.search.match_view = view
    cockpit.selection.stay_put()
    if not view.display or cockpit.panes.active != Pane.STEPS:
        cockpit.panes.activate(Pane(str(view.id)))
    view.go_to_match(index)


@action(
    "filter",
    "F",
    "list only some kinds of step",
    bar={LIVE: 150, HELD: 160, ENDED: 110, REPLAY: 90},
)
async def filter_steps(cockpit: Cockpit) -> None:
    actions = await cockpit.app.push_screen_wait(FilterDialog(cockpit.selection.filter.actions))
    if actions is not None:
        cockpit.selection.show_only(actions)


@action("fold", "O", "list only the steps behind a failure")
def fold(cockpit: Cockpit) -> None:
    selection = cockpit.selection
    item = selection.item
    cockpit.notices.clear()
    cockpit.player.stop()
    if selection.filter.folded_to:
        selection.unfold()
    elif isinstance(item, Step) and _may_have_failed(cockpit.run, item):
        steps = _steps_behind_step(cockpit.run, item)
        selection.fold(f"step {item.n}", steps)
        if len(steps) == 1:
            cockpit.notices.show("No earlier step wrote a file that this one uses or names.")
    else:
        selection.fold("the verdict", _steps_behind_verdict(cockpit))


def _may_have_failed(run: Run, step: Step) -> bool:
    return step.outcome == Outcome.UNKNOWN or has_failed(run, step)


def _steps_behind_step(run: Run, step: Step) -> list[int]:
    """The steps related to a failed one; and if it ran checks, those related to the culprit."""
    steps = set(related_to_step(run, step.n))
    found = culprit_at(run, step.after) or culprit(run)
    if found is None or found.author != Author.STEP:
        return sorted(steps)
    if found.step <= step.n and runs_checks(step.call.command or ""):
        steps.update(related_to_step(run, found.step))
    return sorted(steps)


def _steps_behind_verdict(cockpit: Cockpit) -> list[int]:
    """The steps related to the selected row's bad verdict. Raises if there are none."""
    run = cockpit.run
    selection = cockpit.selection
    shown = cockpit.keymap.shown
    last_step = selection.step_number
    checkpoint = selection.point.checkpoint if selection.point else None
    if selection.following or is_culprit(run, last_step):
        last_step = run.tip
        checkpoint = run.last_judged()
    verdict = run.verdicts.verdict(checkpoint)
    if checkpoint is None or verdict is None or verdict.good:
        hint = f"{shown('previous_failure')} and {shown('next_failure')} go to one"
        raise StepwatchError("Select a failed step, or one with a red verdict, first", hint)
    steps = sorted(set(related_to_verdict(run, checkpoint, last_step)))
    if not steps:
        hint = f"{shown('bisect')} seeks it"
        raise StepwatchError("The failure names no file that a step wrote", hint)
    return steps


def _show_all_label(cockpit: Cockpit) -> str:
    if cockpit.search.current:
        return "end"
    if cockpit.panes.active != Pane.STEPS:
        return "steps"
    return "show all" if cockpit.selection.filter.is_on else ""


@action(
    "show_all",
    "esc",
    "end a search, zoom, fold or filter",
    bar={SEARCHING: 3, **in_every_mode(15)},
    label=_show_all_label,
)
def show_all(cockpit: Cockpit) -> None:
    """Ends one thing at a time, in that order."""
    selection = cockpit.selection
    cockpit.notices.clear()
    if cockpit.search.current:
        _end_search(cockpit)
    elif cockpit.panes.active != Pane.STEPS or cockpit.panes.is_zoomed:
        cockpit.panes.back_to_steps()
    elif selection.filter.folded_to:
        selection.unfold()
    elif selection.filter.actions:
        selection.show_only(frozenset())
