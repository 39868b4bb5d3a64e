"""The actions that work in any run: statistics, themes, help, and leaving."""

from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.runs import requests as rq
from stepwatch.ui.actions.action import (
    CORNER,
    ENDED,
    HELD,
    IN_DIFF,
    IN_VERIFY,
    LIVE,
    REPLAY,
    action,
)
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.dialogs.help import HelpDialog
from stepwatch.ui.dialogs.palette import PaletteDialog
from stepwatch.ui.dialogs.questions import ChooseDialog

GROUP = "Always"
_STOP = "s"
_DETACH = "d"


@action("stats", "S", "statistics over past runs")
async def show_stats(cockpit: Cockpit) -> None:
    from stepwatch.ui.dialogs.stats import StatsDialog  # Slow to load.

    await cockpit.app.push_screen_wait(StatsDialog(cockpit.theme, cockpit.connection.project))


@action("theme", "t", "the next theme")
def next_theme(cockpit: Cockpit) -> None:
    cockpit.notices.show(cockpit.app.themes.choose_next())


@action(
    "palette",
    "ctrl+p :",
    "find any action by its name",
    bar={LIVE: 110, HELD: 120, ENDED: 70, REPLAY: 160, IN_DIFF: 110, IN_VERIFY: 100},
    label="commands",
)
async def open_palette(cockpit: Cockpit) -> None:
    themes = cockpit.app.themes
    themes.read_again()
    entry = await cockpit.app.push_screen_wait(PaletteDialog(cockpit.keymap, themes))
    if entry is None:
        return
    if entry.theme:
        cockpit.notices.show(themes.choose(entry.theme))
    else:
        cockpit.run_action(entry.action)


@action("suspend", "ctrl+z", "go to the shell; fg comes back")
def suspend(cockpit: Cockpit) -> None:
    cockpit.app.suspend_job()


@action("help", "?", "list the keys", bar={CORNER: 1}, label="keys")
async def show_help(cockpit: Cockpit) -> None:
    wants_palette = await cockpit.app.push_screen_wait(HelpDialog(cockpit.keymap, cockpit.theme))
    if wants_palette:
        cockpit.run_action("palette")


@action("quit", "q ctrl+c ctrl+q", "stop the run, or leave it held", bar={CORNER: 2})
async def quit_screen(cockpit: Cockpit) -> None:
    connection = cockpit.connection
    if connection.is_live and connection.owns_run:
        choice = await _ask_how_to_quit(cockpit)
        if choice is None:
            return
        if connection.is_live and choice == _STOP:
            connection.stopped_here = True
            cockpit.notices.show("Stopping…")
            await connection.ask(rq.Stop(release=True), str)
        elif connection.is_live:
            await connection.ask(rq.Leave(), str)
    cockpit.app.exit()


async def _ask_how_to_quit(cockpit: Cockpit) -> str | None:
    """Asks whether to stop or to detach, unless there is no real agent to come back to."""
    run = cockpit.run
    only_looks_on = not run.status.in_control and not cockpit.connection.has_terminal
    if run.info.scripted or only_looks_on:
        return _STOP
    return await cockpit.app.push_screen_wait(ChooseDialog("Quit", _ways_to_quit(run)))


def _ways_to_quit(run: Run) -> dict[str, str]:
    detach = "Detach: the agent is held until you return"
    if run.info.mode != Mode.WATCH:
        return {_STOP: "Stop the agent and quit", _DETACH: detach}
    stop = "Stop watching: the agent goes on freely"
    if run.status.pending:
        stop += ", with its held call"
    if run.status.paused:  # Enter takes the first, and must not end a hold.
        return {_DETACH: detach, _STOP: stop}
    return {_STOP: stop, _DETACH: detach}
