"""The actions that choose a pane."""

from stepwatch.ui.actions.action import ENDED, HELD, IN_DIFF, IN_VERIFY, LIVE, REPLAY, action
from stepwatch.ui.actions.requirements import needs_recorded_run, needs_terminal
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.panes.area import Pane, PaneArea

GROUP = "Panes"


@action("next_pane", "tab", "the next pane", bar={IN_DIFF: 100}, label="pane")
def next_pane(cockpit: Cockpit) -> None:
    _cycle(cockpit.panes, 1)


@action("previous_pane", "shift+tab", "the pane before")
def previous_pane(cockpit: Cockpit) -> None:
    _cycle(cockpit.panes, -1)


def _cycle(panes: PaneArea, direction: int) -> None:
    """Activates the next pane, but never the agent's, which would keep the next Tab."""
    names = [name for name in panes.names if name != Pane.AGENT]
    index = names.index(panes.active) if panes.active in names else -1
    panes.activate(names[(index + direction) % len(names)])


@action("steps_pane", "1", "the steps")
def steps_pane(cockpit: Cockpit) -> None:
    cockpit.panes.activate(Pane.STEPS)


@action("diff_pane", "2", "the diff")
def diff_pane(cockpit: Cockpit) -> None:
    cockpit.panes.activate(Pane.DIFF)


@action("verify_pane", "3", "the checks' results", disabled=needs_recorded_run)
def verify_pane(cockpit: Cockpit) -> None:
    cockpit.panes.activate(Pane.VERIFY)


@action(
    "zoom",
    "z",
    "fill the screen with this pane",
    bar={LIVE: 170, HELD: 180, ENDED: 130, REPLAY: 150, IN_DIFF: 90, IN_VERIFY: 90},
)
def zoom(cockpit: Cockpit) -> None:
    if cockpit.panes.is_zoomed:
        cockpit.panes.unzoom()
    else:
        cockpit.panes.zoom(cockpit.panes.active)


@action("zoom_agent", "Z", "fill it with the agent's pane", disabled=needs_terminal)
def zoom_agent(cockpit: Cockpit) -> None:
    cockpit.panes.zoom(Pane.AGENT)
